package io.walnotify.replay;

import io.walnotify.Lsn;
import java.time.Duration;

/**
 * Decides when to report WAL that has nothing to deliver. A consumer that stores its position in the same cluster moves the WAL with
 * each report, and would keep an idle server committing for ever. So while it confirms them and the WAL barely moves, reports
 * come further and further apart.
 */
final class ProgressPace {
    static final Duration SHORTEST = Duration.ofMillis(200);

    /** More than storing a position writes, even with the whole pages that follow a checkpoint. */
    private static final long FEW_BYTES = 64 * 1024;

    private static final int GROWTH = 4;

    private final long longestNanos;
    private final Ticker ticker;
    private long pauseNanos = SHORTEST.toNanos();
    private long lastNanos;
    private Lsn reported = Lsn.ZERO;

    ProgressPace(Duration longest, Ticker ticker) {
        this.longestNanos = longest.toNanos();
        this.ticker = ticker;
        lastNanos = ticker.nanoTime() - pauseNanos;
    }

    /** Whether to report now that the WAL has reached this place. {@code confirmed} is what the consumer has stored. */
    boolean tryReport(Lsn reached, Lsn confirmed) {
        boolean mayBeConsumers = confirmed.isAfter(Lsn.ZERO) && reached.bytesAfter(reported) < FEW_BYTES;
        long now = ticker.nanoTime();
        if (now - lastNanos < (mayBeConsumers ? pauseNanos : SHORTEST.toNanos())) {
            return false;
        }
        pauseNanos = mayBeConsumers ? Math.min(pauseNanos * GROWTH, longestNanos) : SHORTEST.toNanos();
        lastNanos = now;
        reported = reached;
        return true;
    }
}
