package io.walnotify.hub.wiring;

import io.walnotify.hub.source.Pause;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/**
 * A step machine that needs a thread of its own.
 *
 * @param news released when a {@link Pause.ForNews} is to end
 */
public record Job(String name, Step step, Semaphore news) {
    /** It waits for I/O up to the timeout at most. */
    @FunctionalInterface
    public interface Step {
        Pause run(Duration timeout) throws InterruptedException;
    }

    /** One that repeats a check. */
    public static Job every(Duration interval, String name, Runnable check) {
        Step step = timeout -> {
            check.run();
            return new Pause.For(interval);
        };
        return new Job(name, step, new Semaphore(0));
    }
}
