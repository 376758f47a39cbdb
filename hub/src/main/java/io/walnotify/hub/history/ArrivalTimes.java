package io.walnotify.hub.history;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gives each of the history's entries a time by which it had committed, and knows since when the history is complete.
 *
 * <p>That is when it has arrived, which is never before its commit. A commit's own time is by another clock, and on a logical subscriber
 * it is the publisher's. So that serves only for what is read again at a start, and only where it can be relied on.
 */
final class ArrivalTimes {
    private Instant completeSince;
    private Instant latest = Instant.MIN;

    /** When the source had read all that was there at its start. */
    private Instant liveSince = Instant.MAX;

    /** Until then, the most by which the clock is ahead of commit times, if that is known. */
    private @Nullable Duration clockAhead;

    ArrivalTimes(Instant completeSince, @Nullable Duration clockAhead) {
        this.completeSince = completeSince;
        this.clockAhead = clockAhead;
    }

    void caughtUp(Instant now) {
        clockAhead = null;
        liveSince = now;
    }

    /** The time of the next entry. {@code committed} is null if that has no commit. */
    Instant next(@Nullable Instant committed, Instant now) {
        Instant by = clockAhead == null || committed == null
                ? now
                : Collections.min(List.of(now, committed.plus(clockAhead)));
        latest = by.isAfter(latest) ? by : latest;
        // A slot reaches back at least to its first entry.
        completeSince = by.isBefore(now) && latest.isBefore(completeSince) ? latest.plusMillis(1) : completeSince;
        return latest;
    }

    void droppedUpTo(Instant time) {
        completeSince = Collections.max(List.of(completeSince, time.plusNanos(1)));
    }

    Instant latest() {
        return latest;
    }

    Instant completeSince() {
        return completeSince;
    }

    Instant liveSince() {
        return liveSince;
    }
}
