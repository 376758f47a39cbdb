package io.walnotify.gateway.fanout;

import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.gateway.protocol.Content;
import io.walnotify.gateway.source.SourceEvent;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Appends a source's events to the log, and wakes the listeners. For the feed's thread alone.
 *
 * <p>It works in slices, and waits for the event loops to have written each, but not for any socket: a listener that
 * cannot be written to falls behind alone. Only when the log is full does it wait for listeners, as {@link BurstWait}
 * allows.
 */
public final class Dispatcher {
    private static final Logger LOG = LoggerFactory.getLogger(Dispatcher.class);
    private static final int SLICE_ENTRIES = 1024;
    private static final int SLICE_BYTES = 512 * 1024;
    private static final long FULL_LOG_PAUSE_MILLIS = 2;

    /** A transaction that arrives this long after its commit shows that the feed is catching up. */
    private static final Duration CATCHING_UP = Duration.ofSeconds(1);

    private final SubscriberRegistry registry;
    private final InstantSource clock;
    private final long largeTransaction;
    private final BurstWait burst = new BurstWait();
    private final List<Subscriber> toWake = new ArrayList<>();
    private final AtomicLong notifications = new AtomicLong();
    private final AtomicLong rejections = new AtomicLong();
    private final AtomicLong verifiedGaps = new AtomicLong();
    private final AtomicLong unverifiedGaps = new AtomicLong();
    private int sliceEntries;
    private int sliceBytes;
    private long transactionBytes;
    private boolean late;

    public Dispatcher(SubscriberRegistry registry, FanOutLimits limits, InstantSource clock) {
        this.registry = registry;
        this.clock = clock;
        this.largeTransaction = limits.maxLag() / 16;
    }

    long notifications() {
        return notifications.get();
    }

    long rejections() {
        return rejections.get();
    }

    long gaps(boolean verified) {
        return (verified ? verifiedGaps : unverifiedGaps).get();
    }

    /** Call it with no events too, now and then, so that listeners that have stopped reading are noticed. */
    public void dispatch(List<SourceEvent> events) throws InterruptedException {
        for (SourceEvent event : events) {
            accept(event);
            if (sliceEntries == SLICE_ENTRIES || sliceBytes >= SLICE_BYTES) {
                endSlice();
            }
        }
        endSlice();
        if (events.isEmpty() || !registry.isHalfFull()) {
            burst.burstEnded();
        }
    }

    private void accept(SourceEvent event) throws InterruptedException {
        if (event instanceof SourceEvent.Notified notified) {
            Notification notification = notified.notification();
            // A copy of what is heard from the stock queue too is not another notification.
            notifications.addAndGet(notification.relayed() && registry.hear.stock() ? 0 : 1);
            append(Content.Encoded.of(notification), notification.ordered() ? notification.time() : null);
        } else if (event instanceof SourceEvent.StockNotified stock) {
            notifications.incrementAndGet();
            append(Content.Encoded.stock(stock.pid(), stock.channel(), stock.payload(), stock.position()), null);
        } else if (event instanceof SourceEvent.TransactionEnded ended) {
            transactionBytes = 0;
            Position reached = ended.reached();
            if (reached != null && registry.history != null) {
                registry.withHistory(history -> history.extendTo(reached));
            }
        } else if (event instanceof SourceEvent.HistoryStarted started) {
            registry.withHistory(history -> history.restart(started.start(), started.completeSince()));
        } else if (event instanceof SourceEvent.GapMarked marked) {
            mark(marked.gap(), marked.trust());
        } else if (event instanceof SourceEvent.Rejected rejected) {
            reject(rejected.rejection());
        } else if (event instanceof SourceEvent.Promoted) {
            toWake.addAll(registry.promoted());
        } else if (event instanceof SourceEvent.Ready ready) {
            toWake.addAll(registry.ready(ready.server()));
        } else if (event instanceof SourceEvent.Unavailable unavailable) {
            endSlice();
            registry.unavailable(unavailable.cause(), unavailable.reason(), false);
        } else if (event instanceof SourceEvent.StockUnavailable partly) {
            endSlice();
            registry.unavailable(partly.stock().cause(), partly.stock().reason(), true);
            if (registry.outage(true) != null || !partly.wal().server().equals(registry.server())) {
                toWake.addAll(registry.walReady(partly.wal().server()));
            }
        }
    }

    /** {@code commitTime} is null for an unordered or a stock notification. */
    private void append(Content content, @Nullable Instant commitTime) {
        boolean startsTransaction = transactionBytes == 0;
        if (commitTime == null) {
            late = false;
            burst.unorderedArrived(clock.instant());
        } else if (startsTransaction) {
            Instant now = clock.instant();
            late = commitTime.plus(CATCHING_UP).isBefore(now);
            burst.transactionStarted(commitTime, now);
        }
        sliceEntries++;
        sliceBytes += content.length();
        transactionBytes += content.length();
        registry.append(content, startsTransaction, late || transactionBytes > largeTransaction, toWake);
    }

    /** Any role can write a marker that is not verified, so only the 1st, 2nd, 4th and so on are logged. */
    private void mark(Gap gap, Content.GapMarker.Trust trust) {
        Content.GapMarker marker = Content.GapMarker.of(gap, trust);
        boolean verified = trust == Content.GapMarker.Trust.VERIFIED;
        long count = (verified ? verifiedGaps : unverifiedGaps).incrementAndGet();
        if (verified) {
            LOG.warn("A relay says that {}", marker.text());
        } else if (Long.bitCount(count) == 1) {
            LOG.warn(
                    "Unverified gap marker {} since the start: {}. Listeners get a WARNING and stay connected. To have a relay's "
                            + "markers end them, give the relay and the gateway the same --gap-key.",
                    count,
                    marker.text());
        }
        append(marker, gap.time());
    }

    /** It names no channel that could be trusted, and any role can write one, so no listener is ended for it. */
    private void reject(Rejection rejection) {
        if (Long.bitCount(rejections.incrementAndGet()) == 1) {
            LOG.warn("Malformed record {} since the start, {}: {}", rejections, rejection.id(), rejection.reason());
        }
    }

    private void endSlice() throws InterruptedException {
        sliceEntries = 0;
        sliceBytes = 0;
        wakeListeners();
        registry.endLagging();
        while (!registry.makeRoom(burst.mayWait())) {
            burst.waiting(clock.instant());
            Thread.sleep(FULL_LOG_PAUSE_MILLIS);
        }
    }

    private void wakeListeners() throws InterruptedException {
        Map<Executor, List<Runnable>> byLoop = new HashMap<>();
        for (Subscriber subscriber : toWake) {
            byLoop.computeIfAbsent(subscriber.connection.loop(), loop -> new ArrayList<>())
                    .add(subscriber.connection.wake());
        }
        toWake.clear();
        List<Future<?>> writing = new ArrayList<>();
        byLoop.forEach(
                (loop, wakes) -> writing.add(CompletableFuture.runAsync(() -> wakes.forEach(Runnable::run), loop)));
        try {
            for (Future<?> written : writing) {
                written.get();
            }
        } catch (ExecutionException e) {
            throw new IllegalStateException("An event loop could not wake its listeners", e.getCause());
        }
    }
}
