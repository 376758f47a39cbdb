package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** How long the requests before an {@link Admission} have waited. */
final class Patience {
    private static final Duration LONGEST_PAUSE = Duration.ofMillis(500);

    private final Clocks clocks;
    private Instant firstAsked = Instant.EPOCH;

    /** Since when they have waited for the present kind of thing. */
    private long since;

    private boolean asking;

    Patience(Clocks clocks) {
        this.clocks = clocks;
    }

    void ask() {
        if (!asking) {
            firstAsked = clocks.now();
            restart();
            asking = true;
        }
    }

    void restart() {
        since = clocks.nanoTime();
    }

    void stopAsking() {
        asking = false;
    }

    boolean isAsking() {
        return asking;
    }

    Instant firstAsked() {
        return firstAsked;
    }

    long since() {
        return since;
    }

    /** The pause grows with the wait, unless something says when it is over. It throws past the limit. */
    Admission.Verdict.Wait waitUpTo(Duration limit, @Nullable CompletableFuture<?> done, String otherwise) {
        Duration waited = clocks.since(since);
        if (waited.compareTo(limit) >= 0) {
            throw new Denial(Denial.Reason.NOT_READY, otherwise);
        }
        Duration length = done != null ? LONGEST_PAUSE : Collections.min(List.of(LONGEST_PAUSE, waited.dividedBy(4)));
        return new Admission.Verdict.Wait(length.plusMillis(1), done, otherwise);
    }

    /** Of something that is done. A failure is thrown as a {@link Denial}. */
    static <T> T resultOf(CompletableFuture<T> done) {
        try {
            return done.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof Denial denial
                    ? denial
                    : new Denial(
                            Denial.Reason.NOT_READY,
                            String.valueOf(requireNonNull(e.getCause()).getMessage()));
        }
    }
}
