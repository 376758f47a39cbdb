package io.walnotify.reader;

import java.time.Duration;

/**
 * Decides how long a reader that is catching up should pause between reads. It does no I/O.
 *
 * <p>A walsender makes one send for each message. If the reader waits on the socket, each send also builds a packet and
 * wakes it, which more than halves the walsender's speed. So while the commits being sent are old, a reader that has
 * emptied the socket sleeps, for a fraction of their age. A walsender that has caught up sends a keepalive after each
 * commit, and then the reader never sleeps, even if a standby's clock makes commits look old.
 *
 * <p>TLS hides how much a socket holds, so "emptied" is judged by time: the last message took no longer to arrive than
 * the quickest did. Only differences count, so the reader's clock need not agree with the server's.
 */
final class ReadPacer {
    private static final long MAX_PAUSE_NANOS = 20_000_000;
    private static final long MIN_PAUSE_NANOS = 1_000_000;
    private static final int AGE_TO_PAUSE_RATIO = 4;
    private static final int MIN_MESSAGES = 1000;
    private static final long TOLERANCE_NANOS = 500_000;

    /** The minimum transit time grows by a thousandth of the elapsed time, so that clock drift cannot make it stale. */
    private static final int TRANSIT_DECAY_RATIO = 1000;

    /** A stream counts as busy if it averages a commit each millisecond over this window. */
    private static final long WINDOW_NANOS = 50_000_000;

    private final long gatherNanos;
    private long windowStart;
    private long commitsInWindow;
    private boolean busy;
    private boolean started;
    private long minTransit;
    private long lastRead;

    /** {@code gather} is the pause of a reader that has caught up with a busy stream, and may be zero. */
    ReadPacer(Duration gather) {
        gatherNanos = gather.toNanos();
    }

    void countCommit() {
        commitsInWindow++;
    }

    /**
     * How long to sleep before the next read, in nanoseconds.
     *
     * @param messagesSinceKeepalive how many messages have come since the last keepalive
     * @param committed when the latest transaction committed, and {@code sent} when the server sent its last message, in µs
     */
    long nextPauseNanos(long messagesSinceKeepalive, long committed, long sent, long nanoTime) {
        long transit = nanoTime - 1000 * sent;
        minTransit = started ? Math.min(transit, minTransit + (nanoTime - lastRead) / TRANSIT_DECAY_RATIO) : transit;
        if (!started || nanoTime - windowStart >= WINDOW_NANOS) {
            busy = started && commitsInWindow * 1_000_000 >= nanoTime - windowStart;
            windowStart = nanoTime;
            commitsInWindow = 0;
        }
        started = true;
        lastRead = nanoTime;
        long pause = Math.min(MAX_PAUSE_NANOS, 1000 * (sent - committed) / AGE_TO_PAUSE_RATIO);
        long catchingUp = messagesSinceKeepalive >= MIN_MESSAGES && pause >= MIN_PAUSE_NANOS ? pause : 0;
        // Far behind, a longer pause would leave the walsender waiting at a full socket.
        long gathering = busy && catchingUp < MAX_PAUSE_NANOS ? gatherNanos : 0;
        return transit - minTransit < TOLERANCE_NANOS ? Math.max(catchingUp, gathering) : 0;
    }
}
