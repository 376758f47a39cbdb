package io.walnotify.cli;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Turns SIGTERM and Ctrl-C into an orderly end. Open it first in a try-with-resources: on a signal, {@link #await}
 * returns, the other resources close, and then the process exits with the command's code, not the signal's.
 */
final class Termination implements AutoCloseable {
    private static final Duration LONGEST_CLEAN_UP = Duration.ofSeconds(30);
    private static final CompletableFuture<Integer> EXIT_CODE = new CompletableFuture<>();

    private final CountDownLatch requested = new CountDownLatch(1);
    private final CountDownLatch woken = new CountDownLatch(1);

    private final Thread hook = new Thread(this::onSignal, "walnotify-termination");
    private volatile boolean waiting;

    private final Duration longestEnd;

    Termination() {
        this(Duration.ZERO);
    }

    /** For a command that goes on working for up to this long after a signal. */
    Termination(Duration drain) {
        longestEnd = LONGEST_CLEAN_UP.plus(drain);
        Runtime.getRuntime().addShutdownHook(hook);
    }

    /** An interrupt counts as a signal. It is not raised again, since the resources need to wait while they close. */
    void await() {
        waiting = true;
        try {
            woken.await();
        } catch (InterruptedException e) {
            requested.countDown();
        }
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
        if (waiting) {
            Runtime.getRuntime()
                    .halt(EXIT_CODE
                            .completeOnTimeout(1, longestEnd.toSeconds(), TimeUnit.SECONDS)
                            .join());
        }
    }

    /** Ends the process with this code, also if a signal is being handled. */
    static void exit(int code) {
        EXIT_CODE.complete(code);
        System.exit(code);
    }

    @Override
    public void close() {

        try {
            Runtime.getRuntime().removeShutdownHook(hook);
        } catch (IllegalStateException shuttingDown) {
            // A signal has come, and the hook is waiting for the exit code.
        }
    }
}
