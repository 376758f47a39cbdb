package io.walnotify.replay;

import java.time.Duration;

/** Paces a chore in a loop that runs more often than the chore should. */
final class Every {
    private final long intervalNanos;
    private long due = System.nanoTime();

    Every(Duration interval) {
        intervalNanos = interval.toNanos();
    }

    /** True at the first call, and then once in each interval. */
    boolean now() {
        long now = System.nanoTime();
        if (now - due < 0) {
            return false;
        }
        due = now + intervalNanos;
        return true;
    }
}
