package io.walnotify.replay;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Carries events from the reading thread to the consumer, bounded in bytes, and confirmations back. */
final class EventQueue implements EventSink {
    private static final int CAPACITY_BYTES = 8 << 20;

    private List<Event> events = new ArrayList<>();
    private long bytes;
    private @Nullable Position lastOffered;
    private @Nullable Position lastTaken;
    private @Nullable WalNotifyException failure;
    private volatile Lsn confirmed = Lsn.ZERO;
    private volatile boolean closed;

    EventQueue(@Nullable Position resumeAfter) {
        lastOffered = resumeAfter;
        lastTaken = resumeAfter;
    }

    @Override
    public synchronized boolean offer(List<Event> batch, Duration timeout) throws InterruptedException {
        if (!await(() -> bytes < CAPACITY_BYTES, timeout)) {
            return false;
        }
        for (Event event : batch) {
            events.add(event);
            bytes += event.footprint();
            lastOffered = event.position();
        }
        notifyAll();
        return true;
    }

    /** Takes what is there. A failure is thrown only when every event before it has been taken. */
    synchronized List<Event> take(Duration timeout) throws InterruptedException {
        if (!await(() -> !events.isEmpty() || failure != null, timeout)) {
            return List.of();
        }
        if (events.isEmpty() && failure != null) {
            throw new WalNotifyException(failure.kind(), failure.getMessage(), failure.getCause());
        }
        List<Event> taken = events;
        events = new ArrayList<>();
        bytes = 0;
        lastTaken = lastOffered;
        notifyAll();
        return taken;
    }

    /** Ignores a position that has not been taken yet, since the server would accept it and could not undo that. */
    synchronized void confirm(Position stored) {
        if (lastTaken != null
                && stored.sharesDatabaseWith(lastTaken)
                && !stored.lsn().isAfter(lastTaken.lsn())) {
            confirmed = confirmed.max(stored.lsn());
        }
    }

    @Override
    public Lsn confirmed() {
        return confirmed;
    }

    @Override
    public synchronized @Nullable Position lastOffered() {
        return lastOffered;
    }

    synchronized @Nullable Position lastTaken() {
        return lastTaken;
    }

    synchronized @Nullable Instant oldestCommit() {
        for (Event event : events) {
            if (event instanceof Notification notification) {
                return notification.time();
            }
        }
        return null;
    }

    synchronized void fail(WalNotifyException cause) {
        failure = cause;
        notifyAll();
    }

    /** Waits for this long, or until the queue is closed. */
    synchronized void pause(Duration length) throws InterruptedException {
        await(() -> false, length);
    }

    synchronized void close() {
        closed = true;
        notifyAll();
    }

    @Override
    public boolean isClosed() {
        return closed;
    }

    private boolean await(BooleanSupplier condition, Duration timeout) throws InterruptedException {
        long start = System.nanoTime();
        long nanos = TimeUnit.NANOSECONDS.convert(timeout);
        while (!closed && !condition.getAsBoolean()) {
            long left = nanos - (System.nanoTime() - start);
            if (left <= 0) {
                return false;
            }
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
        return !closed;
    }
}
