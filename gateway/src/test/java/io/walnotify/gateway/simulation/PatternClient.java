package io.walnotify.gateway.simulation;

import io.walnotify.hub.Hear;
import java.util.List;
import java.util.function.Predicate;

/** Listens to every channel by a pattern, and resumes if it can. It adds and drops more names, which must change nothing that it hears. */
final class PatternClient extends Client {
    private static final List<String> MORE_NAMES = List.of("\"*\"", "\"a*\"", "\"\\b\"", "a", "b");

    private String lastId = "";
    private boolean listening;
    private boolean refused;

    PatternClient(String name, SimulatedGateway gateway) {
        super(name, gateway, Permissions.TWO);
        usesIds = mode.hear().wal() && cluster.installed && world.random.nextBoolean();
    }

    @Override
    void act() {
        if (!isConnected() || !listening || !connection.isIdle()) {
            settle();
        } else if (world.oneIn(4)) {
            hangUp();
        } else {
            String sql = (world.oneIn(3) ? "UNLISTEN " : "LISTEN ")
                    + MORE_NAMES.get(world.random.nextInt(MORE_NAMES.size()));
            connection.query(sql, error -> {});
        }
    }

    @Override
    boolean settle() {
        setSlow(false);
        if (!isConnected() && connect()) {
            listen();
        }
        return isConnected() && (listening || refused);
    }

    private void listen() {
        listening = false;
        refused = false;
        boolean afresh = lastId.isEmpty();
        checker = afresh ? new Checker(name, cluster, mode.hear()) : checker;
        CHANNELS.forEach(checker::asksFor);
        String ids = usesIds ? "SET walnotify.payload = 'envelope'; SET walnotify.since = '" + lastId + "'; " : "";
        connection.query(ids + "SET walnotify.match = 'pattern'; LISTEN \"?\"", error -> {
            listening = error == null;
            if (listening && afresh) {
                // Only --hear wal excuses it from a stock notification that has no copy.
                Predicate<Commit.Note> owed = newNotes()
                        .and(note -> note.way() != Commit.Way.STOCK || mode.hear() != Hear.WAL)
                        .and(note -> cluster.permissions.hasAlwaysAllowed(note, role));
                CHANNELS.forEach(channel -> checker.owe(channel, owed));
            } else if (!listening) {
                Checker.Guarantee.SERVED_AGAIN.check(
                        !error.equals("0A000") || mode.hear() != Hear.WAL, () -> name + " was refused its pattern");
                refused = true;
                lastId = "";
                checker = new Checker(name, cluster, mode.hear());
            }
        });
    }

    @Override
    public void ended(String sqlState) {
        super.ended(sqlState);
        lastId = "WN002".equals(sqlState) ? "" : lastId;
    }

    @Override
    boolean listens() {
        return listening;
    }

    @Override
    boolean mayTurnToCopies() {
        return false;
    }

    @Override
    void heardId(String id, Commit.Note note) {
        lastId = mode.hasHistory() ? id : "";
    }

    /** A protection also takes channels from its patterns on which nothing is sent. */
    @Override
    boolean mayHaveLostAChannel() {
        return cluster.permissions.hasEverRefused(0);
    }
}
