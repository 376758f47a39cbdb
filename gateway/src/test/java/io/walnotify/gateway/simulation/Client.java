package io.walnotify.gateway.simulation;

import io.walnotify.hub.fanout.CatchUp;
import io.walnotify.hub.fanout.Hearing;
import io.walnotify.hub.fanout.Subscription;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** What every simulated listener does: it connects, hands what it hears to its checker, and is sometimes slow. */
abstract class Client implements Connection.Handler {
    static final List<String> CHANNELS = List.of("a", "b", "c");
    private static final Pattern ENVELOPE =
            Pattern.compile("\\{\"id\":\"([^\"]*)\",\"channel\":\"([^\"]*)\",\"payload\":\"([^\"]*)\".*");

    final String name;
    final long role;
    final SimulatedGateway gateway;
    final World world;
    final Cluster cluster;
    final Mode mode;
    Connection connection;
    Checker checker;

    /** Whether it has come to rely on ids, or may have. */
    boolean usesIds;

    private boolean hasBeenSlow;
    private boolean onCopies;
    private boolean inTime;
    private long askedAt;

    Client(String name, SimulatedGateway gateway, long role) {
        this.role = role;
        this.name = name;
        this.gateway = gateway;
        world = gateway.world;
        cluster = gateway.cluster;
        mode = gateway.mode;
        checker = new Checker(name, cluster, mode.hear());
    }

    /** Does something at random. */
    abstract void act();

    /** Does what it takes to be listening, and idle. True once it is. */
    abstract boolean settle();

    /** Takes what its checker has passed. */
    void heard(Commit.Note note) {}

    boolean lacks(Predicate<Commit.Note> due) {
        return checker.lacks(due);
    }

    void requireHeard(Predicate<Commit.Note> due) {
        checker.requireHeard(due);
    }

    /** Takes the id of what it has heard. */
    abstract void heardId(String id, Commit.Note note);

    final boolean isConnected() {
        return connection != null && connection.isOpen();
    }

    /** False if its server is down. */
    final boolean connect() {
        return connect(gateway);
    }

    final boolean connect(SimulatedGateway to) {
        if ((mode.front() == Mode.Front.POOLER ? cluster.primary : cluster.server).isUp()) {
            connection = new Connection(name, role, SimulatedIo.APP, to, this);
        }
        return isConnected();
    }

    final void setSlow(boolean slow) {
        if (isConnected() && connection.socket.isFull() != slow) {
            world.log(name, slow ? "stops reading" : "reads again");
            connection.socket.setFull(slow);
            hasBeenSlow = true;
        }
    }

    final void step(Duration time) {
        if (isConnected()) {
            // Copies stand in for the backend's own notifications until it listens, and the client is warned of the
            // seam.
            if (listensOnServer() && (usesIds || !gateway.startedOnPrimary)) {
                checker.stopChecking(Commit.Way.COPIED);
                checker.stopChecking(Commit.Way.STOCK);
            }
            if (mode.hearsBoth()
                    && mayTurnToCopies()
                    && ((usesIds && !connection.isIdle()) || (cluster.capturesAll && !onCopies))) {
                checker.turnsToCopies();
            }
            if (inTime && !connection.isIdle()) {
                inTime = gateway.keepsUp();
            }
            connection.step(time);
            onCopies = gateway.hub().plainHearing() == Hearing.CAPTURED;
        }
    }

    /** For a request whose order to others' commits is to be checked. */
    final void startTiming() {
        inTime = gateway.keepsUp();
        askedAt = world.nanoTime();
    }

    /** Whether nothing has kept the gateway from waiting for the feed as long as it had to. */
    final boolean wasInTime() {
        boolean was = inTime && !gateway.hasBeenDisturbed && world.nanoTime() - askedAt < CatchUp.LIMIT.toNanos();
        inTime = false;
        return was;
    }

    /** Whether its LISTEN has committed. */
    abstract boolean listens();

    boolean mayHaveLostAChannel() {
        return cluster.permissions.hasEverRefused(role);
    }

    /** Whether it has listened without ids. */
    abstract boolean mayTurnToCopies();

    private boolean listensOnServer() {
        return !mode.hear().stock() && mode.hasOwnBackend() && !connection.server.standby;
    }

    /** What a LISTEN that is answered now must hear: all that its server has yet to show, in the ways that the gateway serves. */
    final Predicate<Commit.Note> newNotes() {
        Server server = mode.front() == Mode.Front.POOLER ? cluster.primary : cluster.server;
        Set<Commit> old = cluster.ledger.stream()
                .filter(commit -> server.hasShown(commit, 0))
                .collect(Collectors.toSet());
        boolean stock = mode.hear().stock() || listensOnServer();
        return note -> !old.contains(note.commit())
                && switch (note.way()) {
                    case WAL -> mode.hear().wal();
                    case STOCK -> stock;
                    case COPIED -> true;
                    case GAP_MARKER -> false;
                };
    }

    static boolean isInQueue(Commit.Note note) {
        return note.way() == Commit.Way.STOCK || note.way() == Commit.Way.COPIED;
    }

    static boolean isInWal(Commit.Note note) {
        return note.way() == Commit.Way.WAL || note.way() == Commit.Way.COPIED;
    }

    @Override
    public final void notified(String arrivedUnder, String text) {
        Matcher envelope = ENVELOPE.matcher(text);
        String channel = envelope.matches() ? envelope.group(2) : arrivedUnder;
        String payload = envelope.matches() ? envelope.group(3) : text;
        world.log(name, "hears " + payload + (envelope.matches() ? " as " + envelope.group(1) : ""));
        if (!channel.equals(Subscription.POSITION_CHANNEL)) {
            // Behind a pooler, the feed's standby shows it before any server that replaces the session's.
            checker.heard(
                    channel,
                    payload,
                    mode.front() == Mode.Front.POOLER ? cluster.server : connection.server,
                    shownSince());
            requirePermitted(cluster.notes.get(payload));
            heard(cluster.notes.get(payload));
        }
        if (envelope.matches()) {
            heardId(envelope.group(1), cluster.notes.get(payload));
        }
    }

    /** A session's own backend delivers stock notifications at once, whatever the gateway has read. */
    private void requirePermitted(Commit.Note note) {
        Checker.Guarantee.PERMITTED.check(
                cluster.permissions.hasAllowedSince(note, role) || (listensOnServer() && note.way() != Commit.Way.WAL),
                () -> name + " heard " + note + " without a grant");
    }

    /** A session that has no backend on the feed's server is not ended when that goes back, and a slow one reads late. */
    private long shownSince() {
        return mode.front() == Mode.Front.POOLER ? 0 : connection.madeAt;
    }

    @Override
    public void warned(String text) {
        world.log(name, "is warned: " + text);
    }

    @Override
    public void ended(String sqlState) {
        boolean hasCause = switch (String.valueOf(sqlState)) {
            case "58000", "08006", "08007", "0A000" -> mode.faults();
            case "55000" -> mode.faults() || connection.cancelled;
            case "53000", "null" -> mode.faults() || hasBeenSlow || connection.status != 'I' || gateway.hasHadBurst;
            case "WN002" -> usesIds;
            case "42501" -> mayHaveLostAChannel();
            case "57P01" -> connection.isDraining && connection.status == 'I';
            case "WN004" -> cluster.hasLostHistory;
            case "57014" -> mode.listenOnly();
            default -> false;
        };
        Checker.Guarantee.SERVED_AGAIN.check(hasCause, () -> name + " was ended with " + sqlState + " without a cause");
    }

    void hangUp() {
        if (isConnected()) {
            world.log(name, "hangs up");
            connection.hangUp();
        }
    }
}
