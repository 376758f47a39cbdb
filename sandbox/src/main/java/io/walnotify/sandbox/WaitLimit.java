package io.walnotify.sandbox;

import java.time.Duration;
import java.util.concurrent.Callable;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionTimeoutException;

/** How long to wait for a condition. It is polled on the calling thread, so that many threads can wait at once. */
public record WaitLimit(Duration limit) {
    /** Enough for a JVM to start on a busy machine. */
    static final WaitLimit SERVER = new WaitLimit(Duration.ofMinutes(3));

    /** Enough for a process to act on a signal. */
    static final WaitLimit SIGNAL = new WaitLimit(Duration.ofSeconds(10));

    /** Returns whether the condition came true in time. */
    public boolean until(Callable<Boolean> condition) {
        try {
            Awaitility.await()
                    .dontCatchUncaughtExceptions()
                    .pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(25))
                    .atMost(limit)
                    .until(condition);
            return true;
        } catch (ConditionTimeoutException e) {
            return false;
        }
    }
}
