package io.walnotify.gateway.stock;

import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.source.ServerIdentity;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.reader.NotifyData;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/** What a {@link StockSource} does from connecting until a break. For the polling thread alone. */
final class StockSession implements AutoCloseable {
    private static final Duration CHECK_INTERVAL = Duration.ofMillis(500);
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(10);

    /** A connection that does not read keeps the server from freeing its queue, until every NOTIFY there fails. */
    private static final Duration LONGEST_UNREAD = Duration.ofSeconds(30);

    private final ServerPair servers;
    private final ListeningConnection connection;
    private final WantedChannels wanted;
    private final Semaphore news;
    private final ReplayWait wait;
    private final SenderMarkers markers = new SenderMarkers();
    private final Gathering gathering = new Gathering(System.nanoTime());
    private long lastCheck = System.nanoTime();

    /** The changes that must take effect before the source is ready. It is negative afterwards. */
    private int changesUntilReady = -1;

    /** {@code news} is released whenever there may be something to do. */
    StockSession(ServerPair servers, ListeningConnection connection, WantedChannels wanted, Semaphore news) {
        this.servers = servers;
        this.connection = connection;
        this.wanted = wanted;
        this.news = news;
        this.wait = new ReplayWait(servers);
    }

    /** Listens, and shows that a NOTIFY arrives. Through a pooler in transaction mode, LISTEN succeeds and none does. */
    void start() throws InterruptedException {
        connection.start();
        Queue<WantedChannels.Change> probe = new ArrayDeque<>(
                List.of(new WantedChannels.Change(true, SenderMarkers.CHANNEL, new CompletableFuture<>())));
        connection.send(probe::poll);
        boolean heard = !awaitArrivals(arrivals -> !arrivals.applied().isEmpty())
                .notifications()
                .isEmpty();
        if (!heard) {
            servers.primary().row("notify on", "SELECT pg_notify('" + SenderMarkers.CHANNEL + "', '')", row -> true);
            awaitArrivals(arrivals -> !arrivals.notifications().isEmpty());
        }
        changesUntilReady = wanted.startOver();
        wait.hold(new ListeningConnection.Arrivals(List.of(), List.of(), 0));
    }

    private ListeningConnection.Arrivals awaitArrivals(Predicate<ListeningConnection.Arrivals> awaited)
            throws InterruptedException {
        long deadline = System.nanoTime() + PROBE_TIMEOUT.toNanos();
        do {
            ListeningConnection.Arrivals arrivals = connection.take();
            connection.release(arrivals);
            if (awaited.test(arrivals)) {
                return arrivals;
            }
        } while (news.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS));
        throw new WalNotifyException(
                WalNotifyException.Kind.SERVER,
                "A NOTIFY on " + servers.primaryUrl() + " did not reach the gateway's LISTEN there within "
                        + PROBE_TIMEOUT.toSeconds() + " s. If that is a pooler, give the server's own address, and the "
                        + "pooler's with --server.");
    }

    List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        long deadline = System.nanoTime() + timeout.toNanos();
        List<SourceEvent> events = new ArrayList<>();
        while (true) {
            TimeUnit.NANOSECONDS.sleep(gathering.pauseNanos(System.nanoTime()));
            ListeningConnection.Arrivals arrivals = connection.take();
            gathering.arrived(arrivals.notifications().size(), System.nanoTime());
            connection.send(wanted::nextUnsent);
            if (!arrivals.isEmpty()) {
                wait.hold(arrivals);
            }
            wait.takeVisible().forEach(visible -> report(visible, events));
            checkIfDue();
            long left = deadline - System.nanoTime();
            if (!events.isEmpty() || left <= 0) {
                return events;
            }
            if (news.tryAcquire(Math.min(left, wait.pauseNanos()), TimeUnit.NANOSECONDS)) {
                news.drainPermits();
            }
        }
    }

    /**
     * The server does not say where a transaction ends. All that is reported together was visible before any of it, so it
     * may as well count as one.
     */
    private void report(ReplayWait.Held visible, List<SourceEvent> events) {
        ServerIdentity server = servers.serverAtStart().identity();
        Position position = new Position(server.systemId(), servers.timeline(), visible.lsn(), 0);
        for (NotifyData heard : visible.arrivals().notifications()) {
            markers.senderOf(heard)
                    .ifPresent(pid ->
                            events.add(new SourceEvent.StockNotified(pid, heard.channel(), heard.payload(), position)));
        }
        if (!visible.arrivals().notifications().isEmpty()) {
            events.add(new SourceEvent.TransactionEnded());
        }
        connection.release(visible.arrivals());
        List<WantedChannels.Change> applied = visible.arrivals().applied();
        applied.forEach(change -> change.inForce().complete(null));
        if (changesUntilReady > applied.size()) {
            changesUntilReady -= applied.size();
        } else if (changesUntilReady >= 0) {
            changesUntilReady = -1;
            events.add(new SourceEvent.Ready(server));
        }
    }

    private void checkIfDue() {
        if (System.nanoTime() - lastCheck < CHECK_INTERVAL.toNanos()) {
            return;
        }
        connection.ping();
        servers.verify();
        lastCheck = System.nanoTime();
        if (connection.isFull() && wait.stall().compareTo(LONGEST_UNREAD) > 0) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.UNAVAILABLE,
                    "The standby has shown nothing new for " + LONGEST_UNREAD.toSeconds()
                            + " s, and the gateway can hold no more stock notifications for it.");
        }
    }

    boolean isReady() {
        return changesUntilReady < 0;
    }

    ReplayWait replayWait() {
        return wait;
    }

    @Override
    public void close() {
        connection.close();
        servers.close();
    }
}
