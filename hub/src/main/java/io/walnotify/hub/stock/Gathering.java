package io.walnotify.hub.stock;

/**
 * Decides when to let notifications gather, so that one query and one write to each socket serve many. That costs a
 * little latency, so it is done only above 1,000 arrivals a second. It does no I/O.
 */
final class Gathering {
    private static final long PAUSE_NANOS = 5_000_000;
    private static final long WINDOW_NANOS = 50_000_000;
    private static final long NANOS_PER_ARRIVAL = 1_000_000;

    /** With this many at once, nothing is gained by waiting for more. */
    private static final int ENOUGH = 1000;

    private long windowStart;
    private long arrivals;
    private boolean busy;
    private long nextRound;

    Gathering(long nanoTime) {
        windowStart = nanoTime;
        nextRound = nanoTime;
    }

    void arrived(int count, long nanoTime) {
        arrivals += count;
        if (nanoTime - windowStart >= WINDOW_NANOS) {
            busy = arrivals * NANOS_PER_ARRIVAL > nanoTime - windowStart;
            windowStart = nanoTime;
            arrivals = 0;
        }
        nextRound = busy && count > 0 && count < ENOUGH ? nanoTime + PAUSE_NANOS : nanoTime;
    }

    /** How long to wait before taking the next arrivals. */
    long pauseNanos(long nanoTime) {
        return Math.max(0, nextRound - nanoTime);
    }
}
