package io.walnotify.hub.stock;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The channels that the shared connection is to listen to. Those in use outlast a break, so that a listener's channel
 * is in force whenever the source is ready. Any thread may use it. It does no I/O.
 */
public final class WantedChannels {
    static final int LIMIT = 100_000;

    /** So many may be kept for the history alone, which must leave room for those that have listeners. */
    static final int MOST_UNUSED = 20_000;

    /** Clients drop channels and take them up again all the time, and one that has been granted needs time to use it. */
    static final Duration KEPT_UNUSED = Duration.ofSeconds(30);

    /** The same after a break, where each that is kept delays all LISTENs. */
    static final Duration KEPT_THROUGH_BREAK = Duration.ofSeconds(5);

    /** A statement for the server. {@code inForce} is to be completed once it has taken effect. */
    public record Change(boolean listen, String channel, CompletableFuture<@Nullable Void> inForce) {
        /** A channel that was in force before a break is no longer. */
        void refuse(WalNotifyException cause) {
            inForce.obtrudeException(new Denial(
                    Denial.Reason.NOT_READY,
                    "The gateway's own role needs walnotify.grant_listen() for the channel too, or REPLICATION. "
                            + cause.getMessage()));
        }
    }

    private static final class Channel {
        final CompletableFuture<@Nullable Void> inForce = new CompletableFuture<>();
        long lastAsked;

        /** With a history, this is also when it last had listeners. */
        long lastWanted;

        /** What commits from here on arrives. */
        volatile @Nullable Lsn from;
    }

    private final LongSupplier nanoTime;
    private final Runnable onChange;
    private final Object lock = new Object();

    /** Changed under the lock alone. */
    private final Map<String, Channel> channels = new ConcurrentHashMap<>();

    @GuardedBy("lock")
    private final Deque<Change> unsent = new ArrayDeque<>();

    private volatile Predicate<String> hasListeners = any -> true;

    /** {@code onChange} tells the source that it has something to send. */
    public WantedChannels(LongSupplier nanoTime, Runnable onChange) {
        this.onChange = onChange;
        this.nanoTime = nanoTime;
    }

    /**
     * Completes once every notification on these channels is either reported or already visible on the clients' server. It fails if
     * there are too many.
     */
    public CompletableFuture<?> want(Collection<String> names) {
        List<CompletableFuture<?>> awaited = new ArrayList<>();
        synchronized (lock) {
            // The server will refuse a client's own LISTEN to a name that is none.
            Set<String> valid = names.stream()
                    .filter(name -> !name.isEmpty() && name.indexOf('\0') < 0)
                    .collect(Collectors.toCollection(LinkedHashSet::new));
            if (channels.size()
                            + valid.stream()
                                    .filter(Predicate.not(channels::containsKey))
                                    .count()
                    > LIMIT) {
                return CompletableFuture.failedFuture(new Denial(
                        Denial.Reason.NOT_READY,
                        "A gateway hears stock NOTIFY on at most " + LIMIT
                                + " channels, for all its clients together."));
            }
            for (String name : valid) {
                Channel channel = channels.get(name);
                if (channel == null || channel.inForce.isCompletedExceptionally()) {
                    channel = new Channel();
                    channels.put(name, channel);
                    unsent.add(new Change(true, name, channel.inForce));
                }
                channel.lastAsked = nanoTime.getAsLong();
                channel.lastWanted = channel.lastAsked;
                if (!channel.inForce.isDone()) {
                    awaited.add(channel.inForce);
                }
            }
        }
        if (!awaited.isEmpty()) {
            onChange.run();
        }
        return CompletableFuture.allOf(awaited.toArray(CompletableFuture<?>[]::new));
    }

    /** Completes once all that the primary has queued by now is in the hub. After a break, it never does. */
    public CompletableFuture<?> ping() {
        Change again = new Change(true, SenderMarkers.CHANNEL, new CompletableFuture<>());
        synchronized (lock) {
            unsent.add(again);
        }
        onChange.run();
        return again.inForce();
    }

    /** Notes that a change has taken effect at or before a place in the WAL, which the clients' server shows. */
    void applied(Change change, Lsn by) {
        Channel channel = channels.get(change.channel());
        if (channel != null && change.listen()) {
            channel.from = by;
        }
    }

    /** Says how to tell that a channel is in use. */
    public void keepWhile(Predicate<String> inUse) {
        hasListeners = inUse;
    }

    /** It takes no lock. */
    public boolean contains(String name) {
        return channels.containsKey(name);
    }

    /** Whether the connection was certain to be listening to a channel when a transaction committed. It takes no lock. */
    public boolean hasHeardAt(String name, Lsn commit) {
        Channel channel = channels.get(name);
        Lsn from = channel == null ? null : channel.from;
        return from != null && !from.isAfter(commit);
    }

    /**
     * Gives up the channels that have had neither listeners nor a {@link #want} for a while, and at least for as long as the history reaches.
     * A LISTEN may still be waiting for one that is not in force.
     */
    public void dropUnused(Duration history) {
        long now = nanoTime.getAsLong();

        synchronized (lock) {
            List<Map.Entry<String, Channel>> unused = new ArrayList<>();
            for (Map.Entry<String, Channel> entry : channels.entrySet()) {
                Channel channel = entry.getValue();
                if (hasListeners.test(entry.getKey())) {
                    channel.lastWanted = history.isZero() ? channel.lastWanted : now;
                } else if (isUnused(entry, KEPT_UNUSED, now) && now - channel.lastWanted > KEPT_UNUSED.toNanos()) {
                    unused.add(entry);
                }
            }
            unused.sort(Comparator.comparingLong(entry -> now - entry.getValue().lastWanted));
            for (int i = 0; i < unused.size(); i++) {
                String name = unused.get(i).getKey();
                if (i >= MOST_UNUSED
                        || now - unused.get(i).getValue().lastWanted
                                > KEPT_UNUSED.plus(history).toNanos()) {
                    unsent.add(new Change(false, name, new CompletableFuture<>()));
                    channels.remove(name);
                }
            }
        }
    }

    /**
     * For a new connection, which listens to nothing. Returns how many changes bring it up to date. The channels of listeners that the
     * break has ended are left until they are asked for again, since before version 19 a LISTEN takes longer with each channel.
     */
    int startOver() {
        long now = nanoTime.getAsLong();
        synchronized (lock) {
            unsent.clear();
            channels.entrySet()
                    .removeIf(entry -> isUnused(entry, KEPT_THROUGH_BREAK, now) && !hasListeners.test(entry.getKey()));
            for (Map.Entry<String, Channel> entry : channels.entrySet()) {
                unsent.add(new Change(true, entry.getKey(), entry.getValue().inForce));
            }
            return unsent.size();
        }
    }

    private static boolean isUnused(Map.Entry<String, Channel> entry, Duration length, long now) {
        return now - entry.getValue().lastAsked > length.toNanos()
                && entry.getValue().inForce.isDone()
                && !entry.getKey().equals(SenderMarkers.CHANNEL);
    }

    @Nullable
    Change nextUnsent() {
        synchronized (lock) {
            return unsent.poll();
        }
    }
}
