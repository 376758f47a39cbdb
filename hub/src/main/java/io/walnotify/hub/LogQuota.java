package io.walnotify.hub;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;

/** Lets a few lines of one kind into the log each minute, so that no client can flood it. Any thread may use it. */
public final class LogQuota {
    private static final int LINES = 20;
    private static final Duration PERIOD = Duration.ofMinutes(1);

    private final Clocks clocks;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private long periodStart;

    @GuardedBy("lock")
    private int used;

    public LogQuota(Clocks clocks) {
        this.clocks = clocks;
    }

    /** Counts a line if it may be written. */
    public boolean hasRoom() {
        synchronized (lock) {
            if (used == 0 || clocks.hasPassed(PERIOD, periodStart)) {
                periodStart = clocks.nanoTime();
                used = 0;
            }
            used = Math.min(used + 1, LINES + 1);
            return used <= LINES;
        }
    }
}
