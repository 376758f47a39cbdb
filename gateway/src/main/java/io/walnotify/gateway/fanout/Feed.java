package io.walnotify.gateway.fanout;

import io.walnotify.WalNotifyException;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.source.Hear;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The thread that carries a source's notifications to all listeners. */
public final class Feed implements AutoCloseable {
    /** The feed's figures. The counts are since the gateway started. */
    public record Status(
            StreamStatus stream,
            int listeners,
            long notifications,
            long deliveries,
            long rejections,
            long verifiedGaps,
            long unverifiedGaps,
            long queuedBytes,
            long historyBytes,
            Duration historyReach) {}

    private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(250);
    private static final Duration SWEEP_INTERVAL = Duration.ofSeconds(10);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(5);

    private final NotificationSource source;
    private final SubscriberRegistry registry;
    private final Dispatcher dispatcher;
    private final Thread thread = new Thread(this::run, "walnotify-feed");
    private final CompletableFuture<@Nullable Void> firstReport = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Void> firstReady = new CompletableFuture<>();
    private final Consumer<Throwable> onFailure;

    /** {@code onFailure} is told whatever ends the thread, after which no listener would hear anything. */
    public Feed(
            NotificationSource source,
            FanOutLimits limits,
            Hear hear,
            @Nullable History history,
            Consumer<Throwable> onFailure) {
        this.source = source;
        this.onFailure = onFailure;
        registry = new SubscriberRegistry(limits, hear, history, System::nanoTime, source::subscribe);
        dispatcher = new Dispatcher(registry, limits, InstantSource.system());
    }

    public SubscriberRegistry registry() {
        return registry;
    }

    /**
     * Returns once the source is ready, or has said what it is waiting for. The result completes when it is ready.
     *
     * @throws WalNotifyException if the source fails before either
     */
    public CompletableFuture<@Nullable Void> start() throws InterruptedException {
        thread.setDaemon(true);
        thread.start();
        try {
            firstReport.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof WalNotifyException failure ? failure : new CompletionException(e.getCause());
        }
        return firstReady;
    }

    public Status status() {
        return new Status(
                source.status(),
                registry.listeners(),
                dispatcher.notifications(),
                registry.deliveries.sum(),
                dispatcher.rejections(),
                dispatcher.gaps(true),
                dispatcher.gaps(false),
                registry.unreadBytes(),
                registry.ofHistory(History::footprint, 0L),
                registry.ofHistory(History::reach, Duration.ZERO));
    }

    private void run() {
        try {
            for (long lastSweep = System.nanoTime(), lastExpiry = lastSweep; ; ) {
                dispatch(source.poll(POLL_TIMEOUT));
                if (System.nanoTime() - lastExpiry > POLL_TIMEOUT.toNanos()) {
                    registry.withHistory(History::expire);
                    lastExpiry = System.nanoTime();
                }
                if (System.nanoTime() - lastSweep > SWEEP_INTERVAL.toNanos()) {
                    source.unsubscribeUnless(registry::hasSubscribers);
                    lastSweep = System.nanoTime();
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("The feed was closed");
        } catch (RuntimeException | Error e) {
            if (!firstReport.completeExceptionally(e)) {
                onFailure.accept(e);
            }
        }
    }

    private void dispatch(List<SourceEvent> events) throws InterruptedException {
        boolean wasDown = registry.outage(false) != null;
        dispatcher.dispatch(events);
        if (wasDown && registry.outage(false) == null && !firstReady.complete(null)) {
            LOG.info("The feed is back, and LISTEN is served again");
        }
        if (!firstReport.isDone() && events.stream().anyMatch(SourceEvent::isState)) {
            firstReport.complete(null);
        }
    }

    @Override
    public void close() {
        thread.interrupt();
        try {
            thread.join(CLOSE_TIMEOUT.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        source.close();
    }
}
