package io.walnotify.gateway.stock;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The notifications of the primary's own queue. That queue keeps nothing for a connection that is gone, so after a break
 * nobody knows what was missed: the source says that it is unavailable, and is ready again when it listens again.
 */
public final class StockSource implements NotificationSource {
    private static final Logger LOG = LoggerFactory.getLogger(StockSource.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** A standby that takes longer than this to reach the start is said to be the cause of the wait. */
    private static final Duration ORDINARY_START = Duration.ofSeconds(2);

    private final Supplier<DatabaseUrl> server;
    private DatabaseUrl connectedTo;
    private final @Nullable DatabaseUrl primary;
    private final WantedChannels wanted = new WantedChannels(System::nanoTime);
    private final Semaphore news = new Semaphore(0);
    private volatile StreamStatus status = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);
    private volatile @Nullable StockSession session;
    private boolean everConnected;
    private long breaks;

    /** {@code primary} is used only while {@code server} is a standby. */
    public StockSource(Supplier<DatabaseUrl> server, @Nullable DatabaseUrl primary) {
        this.connectedTo = server.get();
        this.server = server;
        this.primary = primary;
    }

    @Override
    public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        try {
            StockSession open = session;
            open = open == null ? connect() : open;
            if (!server.get().equals(connectedTo)) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.UNAVAILABLE, "The gateway has moved to " + server.get() + ".");
            }
            List<SourceEvent> events = open.poll(timeout);
            ReplayWait wait = open.replayWait();
            status = new StreamStatus(open.isReady(), breaks, wait.lagBytes(), wait.lag(), wait.stall());
            if (events.isEmpty() && !open.isReady() && wait.stall().compareTo(ORDINARY_START) > 0) {
                return List.of(new SourceEvent.Unavailable(
                        Cause.FEED_BROKEN,
                        connectedTo + " has yet to replay the primary's WAL up to where the gateway began to listen."));
            }
            return events;
        } catch (WalNotifyException e) {
            closeSession();
            if (!everConnected) {
                throw e;
            }
            LOG.warn("Stock NOTIFY is not heard: {}", e.getMessage());
            breaks += status.connected() ? 1 : 0;
            status = new StreamStatus(false, breaks, 0, Duration.ZERO, Duration.ZERO);
            return List.of(new SourceEvent.Unavailable(Cause.FEED_BROKEN, e.getMessage()));
        } catch (InterruptedException e) {
            closeSession();
            throw e;
        }
    }

    private StockSession connect() throws InterruptedException {
        if (everConnected) {
            Thread.sleep(RETRY.toMillis());
        }
        connectedTo = server.get();
        ServerPair servers = ServerPair.connect(connectedTo, primary);
        ListeningConnection connection = null;
        StockSession opened;
        try {
            connection = new ListeningConnection(servers.primaryUrl(), news::release);
            opened = new StockSession(servers, connection, wanted, news);
        } catch (RuntimeException e) {
            if (connection != null) {
                connection.close();
            }
            servers.close();
            throw e;
        }
        session = opened;
        opened.start();
        everConnected = true;
        LOG.info("Listening for stock NOTIFY on {}", servers.primaryUrl());
        return opened;
    }

    @Override
    public CompletableFuture<?> subscribe(Collection<String> channels) {
        CompletableFuture<?> inForce = wanted.want(channels);
        if (!inForce.isDone()) {
            news.release();
        }
        return inForce;
    }

    @Override
    public void unsubscribeUnless(Predicate<String> hasListeners) {
        wanted.dropUnless(hasListeners);
    }

    @Override
    public StreamStatus status() {
        return status;
    }

    private void closeSession() {
        StockSession open = session;
        session = null;
        if (open != null) {
            open.close();
        }
    }

    @Override
    public void close() {
        closeSession();
    }
}
