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

/** All that the reading thread and the consumer share: events one way, bounded in bytes, and confirmations the other. */
final class Mailbox {
    private static final int CAPACITY_BYTES = 8 << 20;

    private List<Event> events = new ArrayList<>();
    private long bytes;
    private @Nullable Position offered;
    private @Nullable Position handedOver;
    private @Nullable WalNotifyException failure;
    private volatile Lsn confirmed = Lsn.ZERO;
    private volatile boolean closed;

    Mailbox(@Nullable Position resumeAfter) {
        offered = resumeAfter;
        handedOver = resumeAfter;
    }

    /** Adds all of a batch, or none of it if there is no room within the timeout. */
    synchronized boolean offer(List<Event> batch, Duration timeout) throws InterruptedException {
        if (!await(() -> bytes < CAPACITY_BYTES, timeout)) {
            return false;
        }
        for (Event event : batch) {
            events.add(event);
            bytes += event.footprint();
            offered = event.position();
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
        handedOver = offered;
        notifyAll();
        return taken;
    }

    /** The server would accept a position from the future, and could not take it back. */
    synchronized void confirm(Position stored) {
        if (handedOver != null
                && stored.systemId() == handedOver.systemId()
                && !stored.lsn().isAfter(handedOver.lsn())) {
            confirmed = confirmed.max(stored.lsn());
        }
    }

    Lsn confirmed() {
        return confirmed;
    }

    /** The position of the last event added, from which a new connection goes on. */
    synchronized @Nullable Position offered() {
        return offered;
    }

    synchronized @Nullable Position handedOver() {
        return handedOver;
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

    /** Waits, unless or until the mailbox is closed. */
    synchronized void pause(Duration length) throws InterruptedException {
        await(() -> false, length);
    }

    synchronized void close() {
        closed = true;
        notifyAll();
    }

    boolean isClosed() {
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
