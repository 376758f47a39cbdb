package io.walnotify.reader;

import java.time.Duration;

/**
 * Says when a reader that is catching up should leave its socket alone. It does no I/O.
 *
 * <p>A walsender makes one send for each message. If the reader waits on the socket, each send also builds a packet and
 * wakes it, which more than halves the walsender's speed. So while the commits being sent are old, a reader that has
 * emptied the socket sleeps, for a fraction of their age. A walsender that has caught up sends a keepalive after each commit, and then the reader never sleeps, even if a standby's clock makes commits look old.
 *
 * <p>TLS hides how much a socket holds, so "emptied" is judged by time: the last message took no longer to arrive than
 * the quickest did. Only differences count, so the reader's clock need not agree with the server's.
 */
final class Naps {
    private static final long LONGEST_NANOS = 20_000_000;
    private static final long SHORTEST_NANOS = 1_000_000;
    private static final int AGE_PER_NAP = 4;
    private static final int FEWEST_MESSAGES = 1000;
    private static final long TOLERANCE_NANOS = 500_000;

    /** The quickest transit is forgotten at a thousandth of the passing time, which is faster than clocks drift. */
    private static final int FORGETTING = 1000;

    /** A stream is busy from a commit a millisecond, over this long. */
    private static final long WINDOW_NANOS = 50_000_000;

    private final long gatherNanos;
    private long windowStart;
    private long commitsInWindow;
    private boolean busy;
    private boolean started;
    private long quickestTransit;
    private long lastRead;

    /** {@code gather} is the nap of a reader that has caught up with a busy stream, and may be zero. */
    Naps(Duration gather) {
        gatherNanos = gather.toNanos();
    }

    void countCommit() {
        commitsInWindow++;
    }

    /**
     * How long to sleep before the next read, in nanoseconds.
     *
     * @param unbroken how many messages have come since the last keepalive
     * @param committed when the latest transaction committed, and {@code sent} when the server sent its last message, in µs
     */
    long after(long unbroken, long committed, long sent, long nanoTime) {
        long transit = nanoTime - 1000 * sent;
        quickestTransit = started ? Math.min(transit, quickestTransit + (nanoTime - lastRead) / FORGETTING) : transit;
        if (!started || nanoTime - windowStart >= WINDOW_NANOS) {
            busy = started && commitsInWindow * 1_000_000 >= nanoTime - windowStart;
            windowStart = nanoTime;
            commitsInWindow = 0;
        }
        started = true;
        lastRead = nanoTime;
        long nap = Math.min(LONGEST_NANOS, 1000 * (sent - committed) / AGE_PER_NAP);
        long catchingUp = unbroken >= FEWEST_MESSAGES && nap >= SHORTEST_NANOS ? nap : 0;
        return transit - quickestTransit < TOLERANCE_NANOS ? Math.max(catchingUp, busy ? gatherNanos : 0) : 0;
    }
}
