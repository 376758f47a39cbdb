package io.walnotify.hub;

import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.function.LongSupplier;

/** The time that is handed to all logic. Waits go by {@link #nanoTime}, and only what is compared with a commit by {@link #now}. */
public record Clocks(LongSupplier nanos, InstantSource wall) {
    public static final Clocks SYSTEM = new Clocks(System::nanoTime, InstantSource.system());

    public long nanoTime() {
        return nanos.getAsLong();
    }

    public Instant now() {
        return wall.instant();
    }

    public Duration since(long nanoTime) {
        return Duration.ofNanos(nanoTime() - nanoTime);
    }

    public boolean hasPassed(Duration length, long sinceNanoTime) {
        return nanoTime() - sinceNanoTime >= length.toNanos();
    }
}
