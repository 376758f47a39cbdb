package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.hub.fanout.CatchUp;
import io.walnotify.hub.fanout.Hub;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One wait of a session until the hub has all that has committed by now, and the client has been sent that. See {@link CatchUp}. */
final class CatchUpWait {
    private static final Duration WHILE_WRITING = Duration.ofMillis(1);

    private final ConnectionPair connection;
    private final CompletableFuture<?> arrived;
    private final long start;
    private boolean paused;

    CatchUpWait(ConnectionPair connection, Hub hub) {
        this.connection = connection;
        start = connection.later().nanoTime();
        arrived = hub.catchUp();
        if (!arrived.isDone()) {
            pause(arrived, CatchUp.LIMIT);
        }
    }

    /** If it is not, the connection is woken when it may be. {@code unsent} is whether the client could still be sent something. */
    boolean isOver(boolean unsent) {
        if (!paused && unsent && connection.later().nanoTime() - start < CatchUp.LIMIT.toNanos()) {
            pause(null, WHILE_WRITING);
        }
        return !paused;
    }

    boolean isPaused() {
        return paused;
    }

    private void pause(@Nullable CompletableFuture<?> until, Duration longest) {
        paused = true;
        connection.later().when(until, longest, () -> paused = false);
    }
}
