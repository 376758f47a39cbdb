package io.walnotify.gateway.source;

import java.time.Duration;
import java.util.function.Consumer;

/**
 * Repeats a check on a thread of its own. A scheduled executor would drop a task that throws without a word, and the
 * check would then seem to pass for good.
 */
public final class Periodic implements AutoCloseable {
    private final Thread thread;
    private volatile boolean closed;

    /** {@code onFailure} is told whatever the check throws, after which it is not run again. */
    public Periodic(String threadName, Duration interval, Runnable check, Consumer<Throwable> onFailure) {
        thread = new Thread(() -> repeat(interval, check), threadName);
        thread.setDaemon(true);
        thread.setUncaughtExceptionHandler((dead, failure) -> onFailure.accept(failure));
    }

    public void start() {
        thread.start();
    }

    private void repeat(Duration interval, Runnable check) {
        try {
            while (!closed) {
                check.run();
                Thread.sleep(interval.toMillis());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
    }
}
