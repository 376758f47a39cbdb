package io.walnotify.hub.wiring;

import io.walnotify.hub.source.Pause;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Runs each job on a thread of its own. A scheduled executor would drop one that throws without a word, and it would seem to pass for good. */
public final class JobThreads implements AutoCloseable {
    private static final Duration TIMEOUT = Duration.ofMillis(250);
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(2);

    /** Each with what completes when it has ended. */
    private final Map<Thread, CompletableFuture<?>> threads = new ConcurrentHashMap<>();

    private final Consumer<Throwable> onFailure;
    private volatile boolean closed;

    /** {@code onFailure} is told whatever ends a job. */
    public JobThreads(Consumer<Throwable> onFailure) {
        this.onFailure = onFailure;
    }

    public void start(Job job) {
        CompletableFuture<?> ended = new CompletableFuture<>();
        Thread thread = DaemonThreads.named("walnotify-" + job.name()).newThread(() -> {
            try {
                repeat(job);
            } finally {
                ended.complete(null);
            }
        });
        thread.setUncaughtExceptionHandler((dead, failure) -> {
            if (!closed) {
                onFailure.accept(failure);
            }
        });
        threads.put(thread, ended);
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

    /** Does not wait. The result completes when every job has ended, after which none opens a connection. */
    public CompletableFuture<?> stop() {
        closed = true;
        threads.keySet().forEach(Thread::interrupt);
        return CompletableFuture.allOf(threads.values().toArray(CompletableFuture<?>[]::new));
    }

    /** Waits a little for the jobs to end, so that their I/O can be closed. */
    @Override
    public void close() {
        stop().completeOnTimeout(null, CLOSE_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS)
                .join();
    }
}
