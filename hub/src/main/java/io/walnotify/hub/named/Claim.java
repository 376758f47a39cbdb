package io.walnotify.hub.named;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.history.Place;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One session's hold on a subscription's name, and what has yet to be stored of its places. Any thread may use it.
 *
 * <p>A channel on which the client keeps up <em>follows</em>: its row has no place, and stands for the one that is stored for all of its hub's
 * subscriptions together. So nothing is written for it, however many notifications it gets.
 */
public final class Claim {
    /** The keeper's answer. */
    public sealed interface Answer {
        /** The session has the name. */
        record Granted() implements Answer {}

        /** No place can be kept in this database. {@code cause} is whole sentences. */
        record Unkept(String cause) implements Answer {}
    }

    /**
     * What is to be stored.
     *
     * @param places by channel, with {@link #FOLLOWS} for one that follows
     * @param ifMissing places that the primary has lost. They stand in only for a row that it has lost too, so that a gap is reported
     * @param begins whether some channel may be new
     * @param stored to be completed once it has committed
     */
    public record Changes(
            Map<String, String> places,
            Map<String, String> ifMissing,
            Set<String> forgotten,
            boolean begins,
            boolean last,
            CompletableFuture<?> stored) {}

    public static final String FOLLOWS = "";

    private static final class Channel {
        final Place start;

        /** Progress counts for it from this sequence number on. */
        final long since;

        @Nullable
        String stored;

        Channel(Place start, long since) {
            this.start = start;
            this.since = since;
        }

        void store(String name, String place, Map<String, String> changes) {
            if (!place.equals(stored)) {
                stored = place;
                changes.put(name, place);
            }
        }
    }

    private final SubscriptionName name;
    private final String role;
    private final Consumer<Claim> onNews;
    private final CompletableFuture<Answer> answer = new CompletableFuture<>();
    private final CompletableFuture<Denial> ousted = new CompletableFuture<>();
    private final Object lock = new Object();

    @GuardedBy("lock")
    private final Map<String, Channel> channels = new HashMap<>(2);

    /** The stored places of the other channels, which it has yet to listen to. */
    @GuardedBy("lock")
    private final Map<String, String> unused = new HashMap<>(0);

    /** A failover may have brought back what a dead link had acknowledged on those. */
    @GuardedBy("lock")
    private boolean unusedInDoubt;

    @GuardedBy("lock")
    private Set<String> forgotten = Set.of();

    @GuardedBy("lock")
    private @Nullable CompletableFuture<?> awaited;

    @GuardedBy("lock")
    private boolean allFollow;

    private volatile @Nullable Progress received;
    private volatile boolean released;

    /** {@code onNews} tells the keeper that something cannot wait for its next round. */
    public Claim(SubscriptionName name, String role, Consumer<Claim> onNews) {
        this.name = name;
        this.role = role;
        this.onNews = onNews;
    }

    public SubscriptionName name() {
        return name;
    }

    /** The role's name. */
    public String role() {
        return role;
    }

    /** It fails with a {@link Denial} if there are too many subscriptions. */
    public CompletableFuture<Answer> answer() {
        return answer;
    }

    /** Completes when the session has to give the name up. */
    public CompletableFuture<Denial> ousted() {
        return ousted;
    }

    /** Gives the session the name, with the places that are stored under it. */
    public void grant(Map<String, String> places) {
        synchronized (lock) {
            unused.putAll(places);
        }
        answer.complete(new Answer.Granted());
    }

    /** The stored place of a channel that the session has yet to listen to. */
    public Optional<String> unusedPlace(String channel) {
        synchronized (lock) {
            return Optional.ofNullable(unused.get(channel));
        }
    }

    /** Has this session treat a channel as new. Its place stays for the next. */
    public void ignorePlace(String channel) {
        synchronized (lock) {
            unused.remove(channel);
        }
    }

    /** How many channels have a place. */
    public int size() {
        synchronized (lock) {
            return channels.size() + unused.size();
        }
    }

    /** Gives a channel its first place. The result completes when that is stored. */
    public CompletableFuture<?> begin(String channel, Place start) {
        CompletableFuture<?> stored;
        synchronized (lock) {
            put(channel, new Channel(start, Long.MAX_VALUE));
            stored = awaited == null ? new CompletableFuture<>() : awaited;
            awaited = stored;
        }
        onNews.accept(this);
        return stored;
    }

    /** Notes that a channel's LISTEN has committed, at a point of the log that no earlier progress has reached. */
    public void listens(String channel, Progress.Point start) {
        synchronized (lock) {
            put(channel, new Channel(start.place(), start.sequence()));
        }
    }

    @GuardedBy("lock")
    private void put(String name, Channel channel) {
        channels.put(name, channel);
        unused.remove(name);
        allFollow = false;
        if (forgotten.contains(name)) {
            forgotten.remove(name);
        }
    }

    public void forget(String channel) {
        synchronized (lock) {
            channels.remove(channel);
            unused.remove(channel);
            forgotten = forgotten.isEmpty() ? new HashSet<>() : forgotten;
            forgotten.add(channel);
        }
        onNews.accept(this);
    }

    /** Notes how far the client has received its channels. */
    public void setReceived(@Nullable Progress progress) {
        received = progress;
    }

    /** Gives the name up. With null, each channel is left where it started. */
    public void release(@Nullable Progress last) {
        synchronized (lock) {
            received = last;
            released = true;
        }
        onNews.accept(this);
    }

    public boolean isReleased() {
        return released;
    }

    /** The sequence number up to which the client has received every channel, or a negative one. */
    public long receivedUpTo() {
        Progress progress = received;
        return progress == null ? -1 : progress.least();
    }

    /** For after a failure, when nobody knows what has been stored. */
    public void storeAllAgain(@Nullable Changes lost) {
        synchronized (lock) {
            channels.values().forEach(channel -> channel.stored = null);
            allFollow = false;
            unusedInDoubt = true;
            if (lost != null) {
                Set<String> again = new HashSet<>(lost.forgotten());
                again.removeAll(channels.keySet());
                again.addAll(forgotten);
                forgotten = again;

                CompletableFuture<?> earlier = lost.stored();
                if (awaited != null) {
                    CompletableFuture<?> later = awaited;
                    earlier.thenRun(() -> later.complete(null));
                }
                awaited = lost.begins() || awaited != null ? earlier : null;
            }
        }
    }

    /**
     * Takes what has to be stored, if anything.
     *
     * @param common what a channel that follows is about to stand for, if any place
     * @param isLost says of a position that the primary does not have its WAL. The stored place then stays, which that WAL does have
     * @param fallback the place for which a channel that follows has stood so far
     */
    public @Nullable Changes takeChanges(
            Progress.@Nullable Point common, Predicate<Position> isLost, @Nullable String fallback) {
        synchronized (lock) {
            Progress progress = received;
            Map<String, String> places = new HashMap<>(0);
            Map<String, String> ifMissing = new HashMap<>(0);
            if (released || !allFollow || common == null || progress == null || progress.least() < common.sequence()) {
                allFollow = true;
                for (Map.Entry<String, Channel> each : channels.entrySet()) {
                    Channel channel = each.getValue();
                    Progress.Point point = progress == null || progress.end().sequence() < channel.since
                            ? null
                            : progress.of(each.getKey());
                    Place own = point == null ? channel.start : point.place();
                    boolean follows = !released
                            && point != null
                            && common != null
                            && channel.since <= common.sequence()
                            && point.sequence() >= common.sequence();
                    allFollow &= follows;
                    if (follows) {
                        channel.store(each.getKey(), FOLLOWS, places);
                    } else if (own.wal() == null || !isLost.test(own.wal())) {
                        channel.store(each.getKey(), own.id(), places);
                    } else if (channel.stored == null) {
                        channel.store(each.getKey(), own.id(), ifMissing);
                    } else if (channel.stored.equals(FOLLOWS) && fallback != null) {
                        channel.store(each.getKey(), fallback, places);
                    }
                }
            }
            if (unusedInDoubt) {
                unusedInDoubt = false;
                unused.forEach((channel, id) ->
                        (Place.walOf(id).filter(isLost).isPresent() ? ifMissing : places).put(channel, id));
            }
            if (places.isEmpty() && ifMissing.isEmpty() && forgotten.isEmpty() && awaited == null && !released) {
                return null;
            }
            Changes changes = new Changes(
                    places,
                    ifMissing,
                    forgotten,
                    awaited != null,
                    released,
                    awaited == null ? new CompletableFuture<>() : awaited);
            forgotten = Set.of();
            awaited = null;
            return changes;
        }
    }
}
