package io.walnotify.gateway.simulation;

import io.walnotify.hub.fanout.Subscription;
import java.util.List;

/** Listens as the manual's clients do. All its connections count as one until it is refused, and then it starts afresh. */
final class ResumingClient extends Client {
    private final List<String> channels;
    private String lastId = "";
    private boolean listening;

    ResumingClient(String name, SimulatedGateway gateway) {
        super(name, gateway, Permissions.TRUSTED);
        channels = CHANNELS.subList(0, 1 + world.random.nextInt(CHANNELS.size()));
        usesIds = true;
    }

    @Override
    void act() {
        if (isConnected() && world.oneIn(3)) {
            hangUp();
        } else {
            settle();
        }
    }

    @Override
    boolean settle() {
        if (!isConnected() && connect()) {
            listen();
        }
        return isConnected() && listening;
    }

    private void listen() {
        listening = false;
        if (lastId.isEmpty()) {
            checker = new Checker(name, cluster, mode.hear());
        }
        if (!hearsQueue()) {
            checker.waive(any -> true, note -> note.way() == Commit.Way.STOCK);
        }
        channels.forEach(checker::asksFor);
        boolean afresh = lastId.isEmpty();
        String sql = "SET walnotify.payload = 'envelope'; SET walnotify.since = '" + lastId + "'; LISTEN "
                + String.join("; LISTEN ", channels) + "; LISTEN " + Subscription.POSITION_CHANNEL;
        connection.query(sql, error -> {
            listening = error == null;
            if (listening) {
                channels.forEach(channel ->
                        checker.owe(channel, newNotes().and(note -> afresh || note.way() == Commit.Way.STOCK)));
            } else {
                hangUp();
                startAfreshIf(error);
            }
        });
    }

    @Override
    public void ended(String sqlState) {
        super.ended(sqlState);
        startAfreshIf(sqlState);
    }

    /** Whether its id says that it has been hearing stock notifications. Otherwise it is only warned of those that are missing. */
    private boolean hearsQueue() {
        return lastId.contains("q-");
    }

    private void startAfreshIf(String sqlState) {
        if ("WN002".equals(sqlState)) {
            boolean mayLack = cluster.hasLostHistory
                    || (hearsQueue() && (mode.faults() || mode.smallHistory() || gateway.hasBeenDisturbed))
                    || (mode.feed() != Mode.Feed.KAFKA && mode.smallHistory())
                    || (mode.feed() == Mode.Feed.TEMPORARY_SLOT_WITH_HISTORY && mode.faults());
            Checker.Guarantee.SERVED_AGAIN.check(
                    mayLack, () -> name + " was refused, though the history has all that it needs");
            lastId = "";
        }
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
        lastId = id;
    }
}
