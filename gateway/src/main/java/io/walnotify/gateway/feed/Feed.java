package io.walnotify.gateway.feed;

import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Rejection;
import io.walnotify.WalNotifyException;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads one temporary slot on a thread of its own, for all listeners.
 *
 * <p>A temporary slot goes with its connection, so after a break nobody knows what was missed. Every listener is then
 * disconnected with the cause, and LISTEN is refused until a new slot delivers (guarantee 5).
 */
public final class Feed implements AutoCloseable {
    /** The feed's figures. The counts are since the gateway started. */
    public record Status(
            StreamStatus stream,
            long breaks,
            int listeners,
            long notifications,
            long deliveries,
            long rejections,
            long queuedBytes) {}

    private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    private final StreamOptions options;
    private final Budget budget;
    private final Map<Executor, Switchboard> boards = new HashMap<>();
    private final Exchange exchange;
    private final Thread thread = new Thread(this::run, "walnotify-feed");
    private final CompletableFuture<@Nullable Void> started = new CompletableFuture<>();
    private final LongAdder notifications = new LongAdder();
    private final LongAdder deliveries = new LongAdder();
    private final AtomicLong rejections = new AtomicLong();
    private final AtomicLong breaks = new AtomicLong();
    private volatile NotificationStream stream;
    private int timeline;

    public Feed(StreamOptions options, Iterable<? extends Executor> loops, long maxLag) {
        this.options = options;
        this.budget = new Budget(maxLag);
        AtomicLong sequence = new AtomicLong();
        loops.forEach(loop -> boards.put(loop, new Switchboard(budget, deliveries, sequence::get)));
        this.exchange = new Exchange(boards, budget, sequence);
        this.stream = NotificationStream.open(options);
    }

    /** Returns once notifications flow. A failure before that is thrown, since it is most likely a wrong setting. */
    public void start() {
        thread.setDaemon(true);
        thread.start();
        try {
            started.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof WalNotifyException failure ? failure : e;
        }
    }

    public Switchboard boardOf(Executor loop) {
        return requireNonNull(boards.get(loop));
    }

    public Status status() {
        int listeners =
                boards.values().stream().mapToInt(Switchboard::listeners).sum();
        return new Status(
                stream.status(),
                breaks.get(),
                listeners,
                notifications.sum(),
                deliveries.sum(),
                rejections.get(),
                budget.used());
    }

    private void run() {
        try {
            while (true) {
                try {
                    while (true) {
                        deliver(stream.poll(Duration.ofMinutes(1)));
                    }
                } catch (RuntimeException e) {
                    if (started.completeExceptionally(e)) {
                        return;
                    }
                    breakDown(e);
                }
                Thread.sleep(RETRY.toMillis());
                stream = NotificationStream.open(options);
            }
        } catch (InterruptedException e) {
            LOG.debug("The feed was closed");
        } finally {
            stream.close();
        }
    }

    private void deliver(List<Event> events) {
        for (Event event : events) {
            if (event.position().timeline() != timeline) {
                follow(event.position().timeline());
            }
            if (event instanceof Notification notification) {
                notifications.increment();
                exchange.add(notification);
            } else if (event instanceof Gap gap) {
                exchange.flush();
                exchange.tell(board -> board.gap(gap));
            } else if (event instanceof Rejection rejection && Long.bitCount(rejections.incrementAndGet()) == 1) {
                // It names no channel that could be trusted, and any role can write one, so no listener is ended for
                // it.
                LOG.warn("Malformed record {} since the start, {}: {}", rejections, rejection.id(), rejection.reason());
            }
            if (!event.position().insideTransaction()) {
                exchange.endTransaction();
            }
        }
        exchange.flush();
    }

    private void follow(int newTimeline) {
        boolean wasDown = timeline == 0;
        timeline = newTimeline;
        exchange.tell(board -> board.follow(newTimeline));
        if (!started.complete(null) && wasDown) {
            LOG.info("The feed is back, and LISTEN is served again");
        }
    }

    private void breakDown(RuntimeException failure) {
        stream.close();
        if (failure instanceof WalNotifyException) {
            LOG.warn("The feed is down: {}", failure.getMessage());
        } else {
            LOG.error("The feed is down", failure);
        }
        exchange.endTransaction();
        if (timeline != 0) {
            timeline = 0;
            breaks.incrementAndGet();
        }
        exchange.tell(board -> board.breakDown(String.valueOf(failure.getMessage())));
    }

    @Override
    public void close() {
        thread.interrupt();
        try {
            thread.join(5000);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        stream.close();
    }
}
