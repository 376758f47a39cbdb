package io.walnotify.gateway.simulation;

import io.walnotify.WalNotifyException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Has a named subscription, and listens to its channels one at a time, on either of two gateways. It must hear everything since each channel's
 * first LISTEN unless it is told of a gap, and nothing twice unless a connection has ended in doubt.
 */
final class SubscribedClient extends Client {
    /** {@code after} is the last commit before its first LISTEN was answered, with which its first place is lost. */
    private record Owed(Predicate<Commit.Note> notes, Commit after) {}

    /** A connection that the client has given up on, or is about to, and how often its gateway had connected to the tables by then. */
    private record Abandoned(Connection connection, SimulatedGateway on, int keeperConnections) {}

    private final List<String> channels;
    private final boolean envelopes;
    private final Map<String, Owed> owed = new TreeMap<>();
    private final Set<Commit.Note> heard = new HashSet<>();
    private final Set<Commit.Note> excused = new HashSet<>();
    private final Set<Commit.Note> mayRepeat = new HashSet<>();
    private final List<Abandoned> abandoned = new ArrayList<>();
    private SimulatedGateway second;
    private SimulatedGateway on;
    private int listened;
    private boolean hasMoved;
    private boolean wasSlowToEnd;

    SubscribedClient(String name, SimulatedGateway gateway) {
        super(name, gateway, Permissions.TRUSTED);
        channels = CHANNELS.subList(0, 1 + world.random.nextInt(CHANNELS.size()));
        envelopes = world.oneIn(4);
        second = world.oneIn(3) ? null : gateway.second();
        usesIds = true;
        Stream.of(Commit.Way.values()).forEach(checker::stopChecking);
        channels.forEach(checker::asksFor);
    }

    @Override
    void act() {
        if (!isConnected() || listened < channels.size()) {
            settle();
            return;
        }
        switch (world.random.nextInt(12)) {
            case 0 -> hangUp();
            case 1, 2 -> {
                world.log(name, "is drained");
                connection.drain();
            }
            case 3 -> {
                world.log(name, "has a half-open link");
                connection.isHalfOpen = true;
                abandoned.add(new Abandoned(connection, on, on.io.places.connections));
                connection = null;
                endedInDoubt();
            }
            case 4 -> killSecond();
            case 5 -> on.io.places.losesAnswer = mode.faults();
            case 6 -> {
                if (connection.isIdle()) {
                    connection.query("SELECT 1", error -> {});
                }
            }
            default -> resetAbandoned();
        }
    }

    private void killSecond() {
        if (second != null
                && second.hasStarted()
                && cluster.server.isUp()
                && cluster.primary.isUp()
                && !mode.faults()) {
            world.log("fault:", "the second gateway is killed");
            second.io.cutAll();
            if (on == second) {
                hangUp();
            }
            second = gateway.second();
            hasMoved = true;
        }
    }

    /** A balancer has to give up on a dead link within a third of the history. */
    private void resetAbandoned() {
        for (Abandoned each : abandoned) {
            if (!mode.smallHistory() && each.connection.isOpen()) {
                world.log(name, "has a half-open link reset");
                each.connection.reset();
            }
        }
    }

    /** A channel counts as new if its place is lost while no session has it. */
    void afterLossOfCommits() {
        if (!isConnectedAndListening()) {
            owed.keySet().retainAll(PlaceTables.on(cluster.primary).channels());
        }
    }

    private void endedInDoubt() {
        mayRepeat.addAll(heard);
    }

    /** Lets time pass for the second gateway, and for the connections that nobody reads. */
    void stepOthers(Duration time) throws InterruptedException {
        wasSlowToEnd |= isConnected() && connection.isDraining && connection.socket.isFull();
        if (second != null) {
            try {
                second.step();
            } catch (WalNotifyException cannotStart) {
                world.log("--", "the second gateway cannot start");
                second.io.cutAll();
                second = gateway.second();
            }
        }
        for (Abandoned each : abandoned) {
            if (each.connection.isOpen()) {
                each.connection.step(time);
            }
            // Only the gateway that has the link knows how little of what it wrote may have arrived.
            if (!each.on.io.places.isStillConnected(each.keeperConnections) && !isConnectedAndListening()) {
                excuseAllSoFar();
            }
        }
    }

    private boolean isConnectedAndListening() {
        return isConnected() && listened > 0;
    }

    @Override
    boolean settle() {
        setSlow(false);
        if (!isConnected()) {
            on = second != null && second.hasStarted() && world.random.nextBoolean() ? second : gateway;
            hasMoved |= on == second;
            if (connect(on)) {
                listened = 0;
                wasSlowToEnd = false;
                connection.query(
                        "SET walnotify.subscription = 'one'"
                                + (envelopes ? "; SET walnotify.payload = 'envelope'" : ""),
                        error -> listenToNext());
            }
        }
        return isConnected() && listened == channels.size();
    }

    private void listenToNext() {
        String channel = channels.get(listened);

        connection.query("LISTEN " + channel, error -> {
            if (error != null) {
                told(error);
                owed.remove(channel);
            } else {
                Commit last = cluster.ledger.get(cluster.ledger.size() - 1);
                owed.computeIfPresent(channel, (same, before) -> before.after.erased ? null : before);
                owed.putIfAbsent(
                        channel, new Owed(newNotes().and(note -> mode.hear().stock() || isInWal(note)), last));
                abandoned.forEach(each -> each.connection.close());
                abandoned.clear();
                listened++;
            }
            if (listened < channels.size()) {
                listenToNext();
            }
        });
    }

    @Override
    public void warned(String text) {
        super.warned(text);
        if (text.contains("may have missed")) {
            Checker.Guarantee.NEVER_A_SILENT_GAP.check(
                    !envelopes, () -> name + " takes envelopes, and was only warned");
            told(text);
        }
    }

    private void told(String gap) {
        boolean needsQueue = mode.hear().stock();
        boolean mayLack = cluster.hasLostHistory
                || mode.database() == Mode.Database.ON_DEMAND
                || (mode.smallHistory() && (needsQueue || mode.feed() != Mode.Feed.KAFKA))
                || ((mode.faults() || hasMoved)
                        && ((needsQueue && (mode.faults() || !cluster.capturesAll))
                                || mode.feed() == Mode.Feed.TEMPORARY_SLOT_WITH_HISTORY));
        Checker.Guarantee.SERVED_AGAIN.check(
                mayLack, () -> name + " got " + gap + ", though the history has all that it needs");
        excuseAllSoFar();
        endedInDoubt();
    }

    private void excuseAllSoFar() {
        excused.addAll(cluster.notes.values());
    }

    @Override
    void heard(Commit.Note note) {
        Checker.Guarantee.FOLDING.check(
                heard.add(note)
                        || mayRepeat.contains(note)
                        || (note.way() == Commit.Way.STOCK && cluster.takenApart.contains(note.payload())),
                () -> name + " heard " + note + " twice");
        Optional<Commit.Note> passed = firstMissing(other ->
                other.channel().equals(note.channel()) && other.way() == note.way() && other.order() < note.order());
        Checker.Guarantee.NEVER_A_SILENT_GAP.check(
                passed.isEmpty(), () -> name + " heard " + note + " without " + passed.orElseThrow());
    }

    private Optional<Commit.Note> firstMissing(Predicate<Commit.Note> among) {
        return cluster.ledger.stream()
                .filter(commit -> !commit.erased)
                .flatMap(commit -> commit.notes.stream())
                .filter(note -> among.test(note) && !heard.contains(note) && !excused.contains(note))
                .filter(note -> owed.containsKey(note.channel())
                        && !owed.get(note.channel()).after.erased
                        && owed.get(note.channel()).notes.test(note))
                .findFirst();
    }

    @Override
    boolean lacks(Predicate<Commit.Note> due) {
        return firstMissing(due).isPresent();
    }

    @Override
    void requireHeard(Predicate<Commit.Note> due) {
        Optional<Commit.Note> missing = firstMissing(due);
        Checker.Guarantee.NEVER_A_SILENT_GAP.check(
                missing.isEmpty(), () -> name + " is connected, and has not heard " + missing.orElseThrow());
    }

    @Override
    public void ended(String sqlState) {
        super.ended(sqlState);
        Checker.Guarantee.SERVED_AGAIN.check(
                envelopes || !"WN002".equals(sqlState), () -> name + " was refused, and takes no envelopes");
        if ("WN002".equals(sqlState)) {
            told(sqlState);
            owed.clear();
        }
        if (!"57P01".equals(sqlState) || wasSlowToEnd || mode.faults() || mode.smallHistory()) {
            endedInDoubt();
        }
    }

    @Override
    void hangUp() {
        super.hangUp();
        endedInDoubt();
    }

    @Override
    boolean listens() {
        return listened > 0;
    }

    @Override
    boolean mayTurnToCopies() {
        return false;
    }

    @Override
    void heardId(String id, Commit.Note note) {}
}
