package io.walnotify.cli;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Turns SIGTERM and Ctrl-C into an orderly end. Open it first in a try-with-resources: on a signal, {@link #await}
 * returns, the other resources close, and then the process exits with 0 instead of the signal's code.
 */
final class Termination implements AutoCloseable {
    private static final Duration LONGEST_CLEAN_UP = Duration.ofSeconds(30);

    private final CountDownLatch requested = new CountDownLatch(1);
    private final CountDownLatch woken = new CountDownLatch(1);
    private final CountDownLatch cleanedUp = new CountDownLatch(1);
    private final Thread hook = new Thread(this::onSignal, "walnotify-termination");
    private volatile boolean waiting;

    Termination() {
        Runtime.getRuntime().addShutdownHook(hook);
    }

    void await() throws InterruptedException {
        waiting = true;
        woken.await();
    }

    /** Makes {@link #await} return without a signal, for work that has ended by itself. The exit code stays the command's. */
    void wake() {
        woken.countDown();
    }

    /** For work that runs on the caller's thread and looks up now and then. From the first call, a signal waits for it. */
    boolean isRequested() {
        waiting = true;
        return requested.getCount() == 0;
    }

    /** A signal during start-up ends the process at once, since there is nothing to drain. */
    private void onSignal() {
        requested.countDown();
        wake();
        try {
            if (waiting) {
                Runtime.getRuntime().halt(cleanedUp.await(LONGEST_CLEAN_UP.toSeconds(), TimeUnit.SECONDS) ? 0 : 1);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        cleanedUp.countDown();
        waiting = requested.getCount() == 0;
    }
}
