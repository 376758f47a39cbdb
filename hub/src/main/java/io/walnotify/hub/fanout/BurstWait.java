package io.walnotify.hub.fanout;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether the feed may wait for listeners that keep reading while the log is full. It does no I/O.
 *
 * <p>Waiting is right for a burst, since the burst ends. It is wrong for a listener that is slower than the writers,
 * since everyone would fall further behind for good. The two differ in what is committed after the waiting began: the
 * feed goes on waiting for as long as those transactions are no later than the first of them was.
 */
final class BurstWait {
    private static final Duration TOLERANCE = Duration.ofSeconds(1);

    /** Unordered notifications have no commit time to go by, so a burst of nothing else is waited for this long. */
    private static final Duration LONGEST_UNORDERED = Duration.ofSeconds(10);

    /** What committed up to this time is the burst. Null while there is none. */
    private @Nullable Instant burstEnd;

    private @Nullable Duration firstDelay;
    private Instant committed = Instant.MIN;
    private Instant lastTransaction = Instant.MIN;
    private boolean fallingBehind;

    void transactionStarted(Instant commitTime, Instant now) {
        committed = commitTime;
        lastTransaction = now;
        if (burstEnd != null && commitTime.isAfter(burstEnd)) {
            Duration delay = Duration.between(commitTime, now);
            firstDelay = firstDelay == null ? delay : firstDelay;
            fallingBehind = delay.compareTo(firstDelay.plus(TOLERANCE)) > 0;
        }
    }

    void unorderedArrived(Instant now) {
        Instant since = now.minus(LONGEST_UNORDERED);
        fallingBehind |= burstEnd != null && burstEnd.isBefore(since) && lastTransaction.isBefore(since);
    }

    boolean mayWait() {
        return !fallingBehind;
    }

    /** The present transaction is part of the burst even if the server's clock is ahead. */
    void waiting(Instant now) {
        if (burstEnd == null) {
            burstEnd = committed.isAfter(now) ? committed : now;
        }
    }

    void burstEnded() {
        burstEnd = null;
        firstDelay = null;
        fallingBehind = false;
    }
}
