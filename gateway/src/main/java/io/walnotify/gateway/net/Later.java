package io.walnotify.gateway.net;

import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Has a connection do something later, as its own work. For its event loop alone. */
public final class Later {
    private final ConnectionPair pair;
    private final EventLoop loop;
    private boolean wakeScheduled;

    Later(ConnectionPair pair, EventLoop loop) {
        this.pair = pair;
        this.loop = loop;
    }

    /** The event loop's own clock. */
    public long nanoTime() {
        return loop.ticker().nanoTime();
    }

    /** Scheduled, since an event loop runs all its ordinary tasks before it looks at its sockets again. */
    public void wake() {
        if (!wakeScheduled) {
            wakeScheduled = true;
            loop.schedule(this::wakeAsScheduled, 0, TimeUnit.MILLISECONDS);
        }
    }

    private void wakeAsScheduled() {
        wakeScheduled = false;
        pair.wake();
    }

    /** Does {@link ConnectionPair#run} when the event loop has time to spare, in turn with other connections or else before them. */
    public void inTurn(Runnable action, boolean first) {
        Turns.add(loop, () -> pair.run(action), first);
    }

    /** Does {@link ConnectionPair#run} after a delay. */
    public Future<?> after(Duration delay, Runnable action) {
        return loop.schedule(() -> pair.run(action), delay.toMillis(), TimeUnit.MILLISECONDS);
    }

    /** Does {@link ConnectionPair#run} once: when something is done, or else after a time. */
    public void when(@Nullable CompletableFuture<?> done, Duration longest, Runnable action) {
        Future<?> timer = after(longest, action);
        if (done != null) {
            done.whenCompleteAsync(
                    (result, failure) -> {
                        if (timer.cancel(false)) {
                            pair.run(action);
                        }
                    },
                    loop);
        }
    }
}
