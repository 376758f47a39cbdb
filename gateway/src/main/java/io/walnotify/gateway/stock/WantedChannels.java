package io.walnotify.gateway.stock;

import io.walnotify.WalNotifyException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The channels that the shared connection is to listen to. They outlast a break, so that a channel that has once been
 * granted is in force whenever the source is ready. Any thread may use it. It does no I/O.
 */
final class WantedChannels {
    static final int LIMIT = 100_000;

    /** Clients drop channels and take them up again all the time, and one that has been granted needs time to use it. */
    static final Duration KEPT_UNUSED = Duration.ofSeconds(30);

    /** A statement for the server. {@code inForce} is to be completed once it has taken effect. */
    record Change(boolean listen, String channel, CompletableFuture<@Nullable Void> inForce) {}

    private static final class Channel {
        final CompletableFuture<@Nullable Void> inForce = new CompletableFuture<>();
        long lastWanted;
    }

    private final LongSupplier nanoTime;
    private final Map<String, Channel> channels = new HashMap<>();
    private final Deque<Change> unsent = new ArrayDeque<>();

    WantedChannels(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    /** Completes when all are in force. */
    synchronized CompletableFuture<?> want(Collection<String> names) {
        long added = names.stream()
                .distinct()
                .filter(name -> !channels.containsKey(name))
                .count();
        if (channels.size() + added > LIMIT) {
            return CompletableFuture.failedFuture(new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "A gateway hears stock NOTIFY on at most " + LIMIT + " channels, for all its clients together."));
        }
        List<CompletableFuture<?>> awaited = new ArrayList<>();
        // The server will refuse a client's own LISTEN to a name that is none.
        names.stream().filter(name -> !name.isEmpty() && name.indexOf('\0') < 0).forEach(name -> {
            Channel channel = channels.computeIfAbsent(name, this::add);
            channel.lastWanted = nanoTime.getAsLong();
            if (!channel.inForce.isDone()) {
                awaited.add(channel.inForce);
            }
        });
        return CompletableFuture.allOf(awaited.toArray(CompletableFuture<?>[]::new));
    }

    private Channel add(String name) {
        Channel channel = new Channel();
        unsent.add(new Change(true, name, channel.inForce));
        return channel;
    }

    synchronized void dropUnless(Predicate<String> hasListeners) {
        long now = nanoTime.getAsLong();
        channels.entrySet().removeIf(entry -> {
            String name = entry.getKey();
            boolean unused = now - entry.getValue().lastWanted > KEPT_UNUSED.toNanos()
                    && !name.equals(SenderMarkers.CHANNEL)
                    && !hasListeners.test(name);
            if (unused) {
                unsent.add(new Change(false, name, new CompletableFuture<>()));
            }
            return unused;
        });
    }

    /** For a new connection, which listens to nothing. Returns how many changes bring it up to date. */
    synchronized int startOver() {
        unsent.clear();
        channels.forEach((name, channel) -> unsent.add(new Change(true, name, channel.inForce)));
        return unsent.size();
    }

    synchronized @Nullable Change nextUnsent() {
        return unsent.poll();
    }
}
