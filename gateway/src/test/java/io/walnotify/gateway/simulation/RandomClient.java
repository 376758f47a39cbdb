package io.walnotify.gateway.simulation;

import io.walnotify.hub.fanout.Subscription;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

/** Listens, unlistens, resets, changes its settings and notifies at random, in and out of transactions. */
final class RandomClient extends Client {
    /** What it has heard with a WAL notification's id. */
    private record Known(String id, Commit.Note note) {}

    private final List<Known> known = new ArrayList<>();
    private final Set<String> listened = new TreeSet<>();
    private final List<Runnable> onCommit = new ArrayList<>();
    private final List<String> uncommitted = new ArrayList<>();

    /** What a LISTEN is owed from the history, under the present value of walnotify.since. */
    private Predicate<Commit.Note> since = note -> false;

    private int sent;
    private boolean listenedWithoutIds;
    private boolean envelopes;

    RandomClient(String name, SimulatedGateway gateway) {
        super(name, gateway);
    }

    @Override
    void act() {
        if (!isReady()) {
            return;
        }
        String channel = CHANNELS.get(world.random.nextInt(CHANNELS.size()));
        boolean inTransaction = connection.status != 'I';
        switch (world.random.nextInt(inTransaction ? 8 : 19)) {
            case 0, 1, 8, 9 -> listen(channel);
            case 2 -> unlisten("UNLISTEN " + channel, channel::equals);
            case 3 -> sendNotify(channel);
            case 4, 5 -> run(inTransaction ? "COMMIT" : "BEGIN", () -> {});
            case 6, 7 -> run(inTransaction ? "ROLLBACK" : "SELECT 1", () -> {});
            case 10 -> unlisten("UNLISTEN *", any -> true);
            case 11 -> discardAll();
            case 12 -> useIds("SET walnotify.payload = 'envelope'", () -> envelopes = true);
            case 13 -> useIds("LISTEN " + Subscription.POSITION_CHANNEL, () -> {});
            case 14, 15 -> setSince();
            default -> resumeSlowly(channel);
        }
    }

    private boolean isReady() {
        if (!isConnected() && connect()) {
            checker = new Checker(name, cluster, mode.hear());
            listened.clear();
            known.removeIf(each -> each.note().commit().erased);
            onCommit.clear();
            uncommitted.clear();
            since = note -> false;
            usesIds = false;
            listenedWithoutIds = false;
            envelopes = false;
            if (world.oneIn(3)) {
                useIds("SET walnotify.payload = 'envelope'", () -> envelopes = true);
            }
        }
        return isConnected() && connection.isIdle();
    }

    private void listen(String channel) {
        checker.asksFor(channel);
        Predicate<Commit.Note> past = since;
        listenedWithoutIds |= !envelopes;
        run("LISTEN " + channel, () -> {
            if (listened.add(channel)) {
                checker.owe(channel, newNotes().or(past));
            }
        });
    }

    /** What has yet to be delivered is dropped, and so is all that a rollback would have left it owed until then. */
    private void unlisten(String sql, Predicate<String> channels) {
        checker.waive(channels, any -> true);
        if (connection.status == 'I') {
            run(sql, () -> {
                listened.removeIf(channels);
                checker.channels().removeIf(channels);
            });
        } else {
            run(sql + "; COMMIT", () -> {
                listened.removeIf(channels);
                checker.channels().removeIf(channels);
            });
        }
    }

    private void discardAll() {
        unlisten("DISCARD ALL", any -> true);
        envelopes = false;
        since = note -> false;
    }

    private void sendNotify(String channel) {
        if (mode.forwards()) {
            String payload = name + "-" + ++sent;
            uncommitted.add(payload);
            run(
                    "NOTIFY " + channel + ", '" + payload + "'",
                    () -> Checker.Guarantee.TRANSACTIONAL.check(
                            cluster.notes.containsKey(payload),
                            () -> payload + " was acknowledged, and has not committed"));
        }
    }

    private void useIds(String sql, Runnable effect) {
        if (mode.hear().wal()) {
            usesIds = true;
            run(sql, effect);
        }
    }

    /** Adds a channel from an old id, and reads too slowly to catch up at once. */
    private void resumeSlowly(String channel) {
        if (known.isEmpty() || !mode.hasHistory() || listened.contains(channel)) {
            listen(channel);
            return;
        }
        Known from = known.get(world.random.nextInt(1 + known.size() / 4));
        checker.asksFor(channel);
        useIds("SET walnotify.since = '" + from.id() + "'; LISTEN " + channel, () -> {
            since = note -> isInWal(note) && note.order() > from.note().order();
            listened.add(channel);
            checker.owe(channel, newNotes().or(since));
            setSlow(true);
        });
    }

    private void setSince() {
        if (!known.isEmpty() && world.random.nextBoolean()) {
            Known from = known.get(world.random.nextInt(known.size()));
            useIds(
                    "SET walnotify.since = '" + from.id() + "'",
                    () -> since =
                            note -> isInWal(note) && note.order() > from.note().order());
        } else {
            // A duration goes by the gateway's clock, and counts from some time before its LISTEN is answered.
            useIds("SET walnotify.since = '5s'", () -> since = note -> false);
        }
    }

    /** {@code effect} takes place when the statement has committed. */
    private void run(String sql, Runnable effect) {
        boolean failedBefore = connection.status == 'E';
        connection.query(sql, error -> {
            onCommit.add(effect);
            if (connection.status != 'I') {
                return;
            }
            if (error == null && !failedBefore && !sql.equals("ROLLBACK")) {
                onCommit.forEach(Runnable::run);
            } else if (!"08007".equals(error)) {
                Checker.Guarantee.TRANSACTIONAL.check(
                        uncommitted.stream().noneMatch(cluster.notes::containsKey),
                        () -> uncommitted + " was rolled back, and has committed");
            }
            checker.channels().retainAll(listened);
            onCommit.clear();
            uncommitted.clear();
        });
    }

    @Override
    boolean settle() {
        setSlow(false);
        if (!isReady()) {
            return false;
        }
        if (connection.status != 'I') {
            run("COMMIT", () -> {});
        } else if (listened.isEmpty()) {
            since = note -> false;
            checker.asksFor("a");
            listenedWithoutIds |= !envelopes;
            run("RESET walnotify.since; LISTEN a", () -> {
                listened.add("a");
                checker.owe("a", newNotes());
            });
        }
        return connection.isIdle();
    }

    @Override
    boolean mayTurnToCopies() {
        return listenedWithoutIds;
    }

    @Override
    void heardId(String id, Commit.Note note) {
        if (id.startsWith("t-")) {
            known.add(new Known(id, note));
        }
    }
}
