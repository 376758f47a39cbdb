package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThatCode;

import io.walnotify.it.fixture.Wait;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Repeats a step on a thread of its own. If the step throws, the loop ends and {@link #check} throws that. */
final class Loop implements AutoCloseable {
    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private final Future<?> steps;

    Loop(Duration pause, Runnable step) {
        steps = thread.scheduleWithFixedDelay(step, 0, pause.toNanos(), TimeUnit.NANOSECONDS);
    }

    void check() {
        if (steps.isDone() && !steps.isCancelled()) {
            assertThatCode(steps::get).doesNotThrowAnyException();
        }
    }

    /** Waits for the current step, after which the caller sees all that the steps wrote. */
    @Override
    public void close() {
        thread.shutdown();
        Wait.withinLimit().until(() -> thread.awaitTermination(1, TimeUnit.SECONDS));
        check();
    }
}
