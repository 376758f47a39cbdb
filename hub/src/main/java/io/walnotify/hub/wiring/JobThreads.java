package io.walnotify.hub.wiring;

import io.walnotify.hub.source.Pause;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Runs each job on a thread of its own. A scheduled executor would drop one that throws without a word, and it would seem to pass for good. */
public final class JobThreads implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMillis(250);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    private final List<Thread> threads = new CopyOnWriteArrayList<>();
    private final Consumer<Throwable> onFailure;
    private volatile boolean closed;

    /** {@code onFailure} is told whatever ends a job. */
    public JobThreads(Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
    }

    public void start(Job job) {
        Thread thread = DaemonThreads.named("walnotify-" + job.name()).newThread(() -> repeat(job));
        thread.setUncaughtExceptionHandler((dead, failure) -> onFailure.accept(failure));
        threads.add(thread);
        thread.start();
    }

    private void repeat(Job job) {
        try {
            while (!closed) {
                Pause pause = job.step().run(TIMEOUT);
                if (pause instanceof Pause.For fixed) {
                    TimeUnit.NANOSECONDS.sleep(fixed.length().toNanos());
                } else if (pause instanceof Pause.Until until) {
                    until.done().get();
                } else if (job.news()
                        .tryAcquire(((Pause.ForNews) pause).longest().toNanos(), TimeUnit.NANOSECONDS)) {
                    job.news().drainPermits();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (ExecutionException e) {
            throw new IllegalStateException("What the " + job.name() + " waited for has failed", e.getCause());
        }
    }

    /** Waits a little for the jobs to end, so that their I/O can be closed. */
    @Override
    public void close() {
        closed = true;
        threads.forEach(Thread::interrupt);
        long deadline = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
        try {
            for (Thread thread : threads) {
                TimeUnit.NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
