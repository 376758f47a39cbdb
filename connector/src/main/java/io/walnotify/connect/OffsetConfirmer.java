package io.walnotify.connect;

import io.walnotify.Position;
import io.walnotify.replay.NotificationStream;
import io.walnotify.threads.DaemonThreads;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Confirms to the slot what Connect has stored, and nothing else.
 *
 * <p>Neither {@code commit()} nor {@code commitRecord()} proves that an offset is stored, so it is read back. That
 * read can block for as long as Kafka is away, so it has a thread of its own.
 */
final class OffsetConfirmer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(OffsetConfirmer.class);

    private final AtomicBoolean stale = new AtomicBoolean(true);
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(DaemonThreads.named("walnotify-confirmer"));
    private final Supplier<@Nullable Position> stored;
    private final NotificationStream stream;

    @SuppressWarnings("FutureReturnValueIgnored") // The job handles its own failures.
    OffsetConfirmer(Supplier<@Nullable Position> stored, NotificationStream stream) {
        this.stored = stored;
        this.stream = stream;
        thread.scheduleWithFixedDelay(this::confirm, 1, 1, TimeUnit.SECONDS);
    }

    void offsetsMayHaveMoved() {
        stale.set(true);
    }

    private void confirm() {
        if (!stale.getAndSet(false)) {
            return;
        }
        try {
            Position position = stored.get();
            if (position != null) {
                stream.confirm(position);
            }
        } catch (RuntimeException | Error e) {
            // Whatever escaped would cancel the job without a word.
            stale.set(true);
            if (!thread.isShutdown()) {
                LOG.warn("The stored offset cannot be read, so the slot keeps its WAL for now", e);
            }
        }
    }

    /** Does not interrupt a read: Connect would log that as an error, and cancels the read itself. */
    @Override
    public void close() {
        thread.shutdown();
    }
}
