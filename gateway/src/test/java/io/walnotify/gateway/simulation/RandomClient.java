package io.walnotify.gateway.simulation;

import io.walnotify.hub.fanout.Subscription;
import java.time.Instant;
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
    private boolean sinceDuration;
    private boolean hasResumed;

    RandomClient(String name, SimulatedGateway gateway, long role) {
        super(name, gateway, role);
    }

    @Override
    void act() {
        if (!isReady()) {
            if (isConnected() && world.oneIn(8)) {
                connection.cancel();
            }
            return;
        }
        String channel = CHANNELS.get(world.random.nextInt(CHANNELS.size()));
        boolean inTransaction = connection.status != 'I';
        switch (world.random.nextInt(inTransaction ? 8 : 22)) {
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
            case 19 -> listenInFunction(channel);
            case 20 -> run(world.oneIn(2) ? "SELECT lock()" : "SELECT 1", () -> {});
            case 21 -> setSinceInFunction();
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
            sinceDuration = false;
            hasResumed = false;
            envelopes = false;
            if (world.oneIn(3)) {
                useIds("SET walnotify.payload = 'envelope'", () -> envelopes = true);
            }
        }
        return isConnected() && connection.isIdle();
    }

    private void listen(String channel) {
        listen("LISTEN " + channel, channel);
    }

    private void listen(String sql, String channel) {
        boolean fresh = sql.startsWith("LISTEN")
                && !checker.channels().contains(channel)
                && connection.status == 'I'
                && !hasResumed;
        int firstNew = cluster.notes.size();
        checker.asksFor(channel);
        Predicate<Commit.Note> past = since;
        boolean byDuration = sinceDuration;
        listenedWithoutIds |= !envelopes;
        startTiming();
        run(sql, () -> {
            if (listened.add(channel)) {
                checker.owe(channel, newNotes().or(byDuration ? lastFiveSeconds() : past));
            }
            if (wasInTime() && fresh) {
                checker.startsAt(channel, firstNew);
            }
        });
    }

    /** A standby refuses it. */
    private void listenInFunction(String channel) {
        if (mode.hear().stock() || !mode.hasOwnBackend()) {
            listen("SELECT subscribe_" + channel + "()", channel);
        }
    }

    private Predicate<Commit.Note> lastFiveSeconds() {
        Instant start = world.now().minusSeconds(5);
        return note -> (mode.hear().wal() ? isInWal(note) : isInQueue(note))
                && note.commit().time.isAfter(start);
    }

    /** What commits from now on is dropped, and so is all that a rollback would have left it owed until then. */
    private void unlisten(String sql, Predicate<String> channels) {
        List<Commit.Note> due = connection.status == 'I' && !hasResumed ? checker.missing(channels) : List.of();
        checker.waive(channels, any -> true);
        startTiming();
        run(connection.status == 'I' ? sql : sql + "; COMMIT", () -> {
            checker.requireHeardByNow(wasInTime() ? due : List.of(), sql);
            listened.removeIf(channels);
            checker.channels().removeIf(channels);
        });
    }

    private void discardAll() {
        unlisten("DISCARD ALL", any -> true);
        envelopes = false;
        sinceDuration = false;
        since = note -> false;
    }

    private void sendNotify(String channel) {
        boolean direct = !mode.listenOnly() && !connection.server.standby;
        if (!mode.forwards() && !direct) {
            return;
        }
        String payload = name + "-" + ++sent;
        uncommitted.add(payload);
        boolean checked = direct
                && connection.status == 'I'
                && !hasResumed
                && (mode.hear().stock() || !mode.hasOwnBackend());
        startTiming();
        run("NOTIFY " + channel + ", '" + payload + "'", () -> {
            Commit.Note own = cluster.notes.get(payload);
            Checker.Guarantee.TRANSACTIONAL.check(
                    own != null, () -> payload + " was acknowledged, and has not committed");
            Checker.Guarantee.NEVER_A_SILENT_GAP.check(
                    !mode.forwards() || mode.hear().stock() || own.way() == Commit.Way.WAL,
                    () -> own + " went where the gateway does not hear it");
            if (wasInTime() && checked && checker.missing(channel::equals).contains(own)) {
                checker.requireHeardByNow(List.of(own), "its NOTIFY");
            }
        });
    }

    private void useIds(String sql, Runnable effect) {
        usesIds = true;
        run(sql, effect);
    }

    /** Adds a channel from an old id, and reads too slowly to catch up at once. */
    private void resumeSlowly(String channel) {
        if (known.isEmpty() || !mode.hasHistory() || listened.contains(channel)) {
            listen(channel);
            return;
        }
        Known from = known.get(world.random.nextInt(1 + known.size() / 4));
        checker.asksFor(channel);
        hasResumed = true;
        useIds("SET walnotify.since = '" + from.id() + "'; LISTEN " + channel, () -> {
            since = note -> isInWal(note) && note.order() > from.note().order();
            sinceDuration = false;
            listened.add(channel);
            checker.owe(channel, newNotes().or(since));
            setSlow(true);
        });
    }

    private void setSince() {
        hasResumed = true;
        if (!known.isEmpty() && world.random.nextBoolean()) {
            Known from = known.get(world.random.nextInt(known.size()));
            useIds("SET walnotify.since = '" + from.id() + "'", () -> {
                since = note -> isInWal(note) && note.order() > from.note().order();
                sinceDuration = false;
            });
        } else {
            useIds("SET walnotify.since = '5s'", () -> sinceDuration = true);
        }
    }

    private void setSinceInFunction() {
        if (mode.front() != Mode.Front.POOLER) {
            hasResumed = true;
            useIds("SELECT since_five_seconds()", () -> sinceDuration = true);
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
            sinceDuration = false;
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
    boolean listens() {
        return !listened.isEmpty();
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
