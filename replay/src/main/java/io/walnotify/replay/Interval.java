package io.walnotify.replay;

import java.time.Duration;

/** Limits how often a periodic task runs in a loop that turns more often than that. */
final class Interval {
    private final long lengthNanos;
    private final Ticker ticker;
    private long due;

    Interval(Duration length, Ticker ticker) {
        this.lengthNanos = length.toNanos();
        this.ticker = ticker;
        this.due = ticker.nanoTime();
    }

    /** Starts the next interval if the last one has passed, and says whether it did. The first call always does. */
    boolean tryStart() {
        long now = ticker.nanoTime();
        if (now - due < 0) {
            return false;
        }
        due = now + lengthNanos;
        return true;
    }
}
