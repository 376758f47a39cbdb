package io.walnotify.gateway.session;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.walnotify.gateway.wire.Cause;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** Counts connections, and those that the gateway has ended. Any thread may use it. */
public final class Census {
    private final AtomicInteger open = new AtomicInteger();
    private final AtomicInteger admitted = new AtomicInteger();
    private final Map<Cause, LongAdder> ended = new EnumMap<>(Cause.class);

    public Census() {
        for (Cause cause : Cause.values()) {
            ended.put(cause, new LongAdder());
        }
    }

    /** The clients that have been let as far as the server's login, and are still connected. */
    public int connections() {
        return admitted.get();
    }

    public long ended(Cause cause) {
        return requireNonNull(ended.get(cause)).sum();
    }

    void countEnded(Cause cause) {
        requireNonNull(ended.get(cause)).increment();
    }

    /** Counts a socket until it closes, and returns how many there are. */
    int opened(Channel client) {
        return count(open, client);
    }

    /** Counts a client until it leaves, if there is room for it. */
    boolean admit(Channel client, int limit) {
        if (admitted.getAndUpdate(count -> Math.min(limit, count + 1)) == limit) {
            return false;
        }
        client.closeFuture().addListener(closed -> admitted.decrementAndGet());
        return true;
    }

    private static int count(AtomicInteger counter, Channel client) {
        int count = counter.incrementAndGet();
        client.closeFuture().addListener(closed -> counter.decrementAndGet());
        return count;
    }
}
