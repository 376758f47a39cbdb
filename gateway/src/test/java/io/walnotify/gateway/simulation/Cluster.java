package io.walnotify.gateway.simulation;

import io.walnotify.Lsn;
import io.walnotify.hub.stock.SenderMarkers;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.reader.Timelines;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The servers, what commits on them, and what can happen to them. */
final class Cluster {
    /** All that has ever committed, in order. */
    final List<Commit> ledger = new ArrayList<>();

    final Map<String, Commit.Note> notes = new HashMap<>();

    final Permissions permissions = new Permissions();
    final List<PlaceTables> placeKeepers = new ArrayList<>();

    /** The stock notifications that one gateway has taken from the queue so long after another that it may repeat them. */
    final Set<String> takenApart = new HashSet<>();

    private final Map<String, Instant> firstTaken = new HashMap<>();

    /** The gateway's --db. */
    final Server server;

    Server primary;

    /** Whether anything has happened after which a listener may be refused a resume. */
    boolean hasLostHistory;

    /** How many failovers and restores have lost commits. */
    int erasures;

    /** How the database is set up, which the operator may change. */
    boolean installed = true;

    boolean capturesAll;

    /** Whether something has been done after which no listener can be served, and each must be told. */
    boolean bypassesQueue;

    boolean poolerLeadsElsewhere;

    /** Whether some commits have an earlier time than their own, as on a logical subscriber. */
    boolean subscribes;

    private final World world;

    Cluster(Mode.Front front, World world) {
        this.world = world;
        primary = new Server("primary", false, world);
        server = front == Mode.Front.PRIMARY ? primary : new Server("standby", true, world);
    }

    /** A notification that has yet to commit. */
    record Sent(Commit.Way way, String channel, String payload, int pid) {}

    void commit(List<Sent> sent) {
        Commit commit = new Commit(primary.end(), world.now(), subscribes && world.oneIn(2), 100 + primary.wal.size());
        commit.permissions = permissions.now();
        for (Sent each : sent) {
            Commit.Note note = new Commit.Note(
                    commit, notes.size(), wayOf(each.way()), each.channel(), each.payload(), each.pid());
            commit.notes.add(note);
            notes.put(note.payload(), note);
            hasLostHistory |= note.way() == Commit.Way.GAP_MARKER;
        }
        ledger.add(commit);
        primary.show(commit);
        if (!sent.isEmpty()) {
            world.log("commit", commit);
        }
        for (Commit.Note note : commit.notes) {
            if (note.way() == Commit.Way.STOCK || note.way() == Commit.Way.COPIED) {
                primary.listeners.forEach((listener, channels) -> {
                    if (channels.contains(note.channel())) {
                        listener.accept(note);
                    }
                });
            }
        }
    }

    void taken(String payload) {
        Instant now = world.peek();
        if (firstTaken.computeIfAbsent(payload, first -> now).plusSeconds(2).isBefore(now)) {
            takenApart.add(payload);
        }
    }

    void placesWritten(PlaceTables.Content content) {
        world.log("places", content);
    }

    void notifyNeighbour(String channel) {
        primary.neighbours.forEach((listener, channels) -> {
            if (channels.contains(channel)) {
                listener.accept(new Commit.Note(null, 0, Commit.Way.STOCK, channel, Neighbour.PAYLOAD, 7));
            }
        });
    }

    void changeRules() {
        if (installed && primary.isUp()) {
            commit(List.of());
            Commit commit = ledger.get(ledger.size() - 1);
            commit.rules = Permissions.pick(world.random);
            permissions.become(commit.rules);
            world.log(
                    "rules",
                    commit.rules.protections().isEmpty()
                            ? "open"
                            : new TreeSet<>(commit.rules.memberships().keySet()));
            primary.listeners.forEach((listener, channels) -> {
                if (channels.contains(SenderMarkers.CHANNEL)) {
                    listener.accept(new Commit.Note(commit, 0, Commit.Way.STOCK, SenderMarkers.CHANNEL, "rules", 7));
                }
            });
        }
    }

    private Commit.Way wayOf(Commit.Way sent) {
        return !installed ? Commit.Way.STOCK : capturesAll && sent == Commit.Way.STOCK ? Commit.Way.COPIED : sent;
    }

    NotifyPaths paths() {
        return new NotifyPaths(installed, capturesAll, bypassesQueue ? "the shadow" : null);
    }

    /** Has the standby replay up to so many commits. */
    void replay(int most) {
        if (server.standby && server.isUp() && !server.paused && primary.isUp()) {
            server.timelines = primary.timelines;
            for (int left = most; left > 0 && server.wal.size() < primary.wal.size(); left--) {
                server.show(primary.wal.get(server.wal.size()));
            }
        }
    }

    void restartPrimary(Duration downtime) {
        primary.restart(downtime);
        server.receiver++;
    }

    /** A backend of the standby crashes. Its start time stays, and its replay goes back. */
    void crashStandby(Duration downtime) {
        if (server.standby) {
            server.crash(downtime);
            server.paused = world.random.nextBoolean();
            // Never past a fork, which a restart point follows.
            int forked = (int) server.wal.stream()
                    .filter(commit -> server.timelines.timelineOf(commit.lsn, true) < server.timelines.current())
                    .count();
            server.keepOnly(
                    Math.max(Math.min(server.wal.size(), forked + 1), server.wal.size() - 1 - world.random.nextInt(5)));
        }
    }

    /** The standby becomes the primary, and what it has not replayed is lost. */
    void promote() {
        if (server.standby && server.isUp()) {
            replacePrimary(server);
        }
    }

    /** A third server becomes the primary, with at least what the standby has. */
    void failOver() {
        if (server.standby) {
            Server successor = new Server("successor", true, world);
            int kept = world.random.nextInt(server.wal.size(), primary.wal.size() + 1);
            primary.wal.subList(0, kept).forEach(successor::show);
            server.receiver++;
            replacePrimary(successor);
        }
    }

    private void replacePrimary(Server successor) {
        erase(successor.wal.size());
        primary.crash(Duration.ofDays(1));
        primary.slots.forEach((slot, confirmed) ->
                successor.slots.putIfAbsent(slot, confirmed.isAfter(successor.end()) ? successor.end() : confirmed));
        List<Timelines.Ancestor> ancestors = new ArrayList<>();
        for (int timeline = 1; timeline <= primary.timelines.current(); timeline++) {
            Lsn end = primary.timelines.endOf(timeline).orElse(successor.end());
            ancestors.add(new Timelines.Ancestor(timeline, end.isAfter(successor.end()) ? successor.end() : end));
        }
        successor.timelines = new Timelines(primary.timelines.current() + 1, ancestors);
        successor.standby = false;
        successor.paused = false;
        primary = successor;
        commit(List.of());
    }

    /** Every server goes back by a few commits, on the same timeline. */
    void restore(Duration downtime) {
        int kept = Math.max(0, primary.wal.size() - 1 - world.random.nextInt(4));
        Lsn fork = primary.timelines.endOf(primary.timelines.current() - 1).orElse(Lsn.ZERO);
        if (kept < primary.wal.size() && primary.wal.get(kept).lsn.isAfter(fork)) {
            erase(kept);
            for (Server each : List.of(primary, server)) {
                each.restart(downtime);
                each.keepOnly(kept);
                each.slots.replaceAll((slot, confirmed) -> confirmed.isAfter(each.end()) ? each.end() : confirmed);
            }
        }
    }

    private void erase(int kept) {
        List<Commit> lost = primary.wal.subList(kept, primary.wal.size());
        lost.forEach(commit -> commit.erased = true);
        hasLostHistory |= !lost.isEmpty();
        erasures += lost.isEmpty() ? 0 : 1;
        permissions.become(Server.rulesOf(primary.wal.subList(0, kept)));
    }
}
