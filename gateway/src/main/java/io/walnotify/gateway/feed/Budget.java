package io.walnotify.gateway.feed;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The memory that queued notifications take, over all listeners. A notification counts once however many have it
 * queued, plus a reference for each.
 */
final class Budget {
    private static final int REFERENCE = 8;

    /** The most that one listener may have queued. */
    final long maxLag;

    private final AtomicLong used = new AtomicLong();

    Budget(long maxLag) {
        this.maxLag = maxLag;
    }

    void hold(Entry entry, int listeners) {
        boolean first = entry.holders.getAndAdd(listeners) == 0;
        used.addAndGet((long) listeners * REFERENCE + (first ? entry.weight() : 0));
    }

    /** Returns the bytes that this frees, for the caller to add up and {@link #free}. */
    static int release(Entry entry) {
        return REFERENCE + (entry.holders.decrementAndGet() == 0 ? entry.weight() : 0);
    }

    void free(long bytes) {
        used.addAndGet(-bytes);
    }

    long used() {
        return used.get();
    }

    /** All listeners together may have twice as much queued as one. */
    boolean isExceeded() {
        return used() > 2 * maxLag;
    }
}
