package io.walnotify.gateway.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.history.Refusals;
import io.walnotify.gateway.history.Since;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Content;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.source.Hear;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.ServerIdentity;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Holds the log, knows its subscribers, and ends those that cannot be served. Its monitor guards them all. */
public final class SubscriberRegistry {
    /** A subscriber that has not {@linkplain Subscriber#hasProgressed progressed} in this time has stopped reading. */
    private static final Duration STOPPED = Duration.ofSeconds(10);

    /** The feed waits only for subscribers that have progressed in this time, since everyone else waits with it. */
    private static final Duration WORTH_WAITING = Duration.ofSeconds(2);

    private static final class Availability {
        /** Nothing has been left out after this sequence number. */
        long completeAfter = Subscriber.NEVER;

        volatile @Nullable String outage = "It has not started yet.";
    }

    final NotificationLog log = new NotificationLog();
    final LongAdder deliveries = new LongAdder();
    final LongSupplier nanoTime;
    final Hear hear;
    final @Nullable History history;
    private final FanOutLimits limits;
    private final Function<Collection<String>, CompletableFuture<?>> subscribe;

    /** Those with a subscription, and those among them whose LISTEN has committed. */
    private final Set<Subscriber> subscribed = new HashSet<>();

    private final Set<Subscriber> listening = new HashSet<>();

    /** Those that have been ended, until their connections have learned it. */
    private final Map<Subscriber, Refusal> ended = new HashMap<>();

    /** For the subscribers that hear all that the gateway does, and for those that hear the WAL alone. */
    private final Availability forAll = new Availability();

    private final Availability forWal = new Availability();
    private volatile long promotions;
    private volatile boolean stockBypassed;
    private volatile @Nullable ServerIdentity server;

    /** {@code subscribe} is the source's {@link NotificationSource#subscribe}. */
    public SubscriberRegistry(
            FanOutLimits limits,
            Hear hear,
            @Nullable History history,
            LongSupplier nanoTime,
            Function<Collection<String>, CompletableFuture<?>> subscribe) {
        this.subscribe = subscribe;
        this.limits = limits;
        this.hear = hear;
        this.history = history;
        this.nanoTime = nanoTime;
    }

    /** Why LISTEN cannot be served just now, or null if it can. */
    public @Nullable String outage(boolean walOnly) {
        return (walOnly ? forWal : forAll).outage;
    }

    public Hear hear() {
        return hear;
    }

    /** Whether the gateway hears only the stock queue, and the module keeps notifications from that. */
    public boolean isStockBypassed() {
        return stockBypassed;
    }

    public void setStockBypassed(boolean bypassed) {
        stockBypassed = bypassed;
    }

    /** How long notifications are kept for listeners that resume, if they are. */
    public Optional<Duration> historyLength() {
        return Optional.ofNullable(history).map(History::length);
    }

    /** See {@link History#find}.  */
    public synchronized CompletableFuture<Optional<Position>> findStart(String since, long askedAt) {
        try {
            Since parsed = Since.parse(since);
            if (history == null) {
                throw Refusals.because(
                        "This gateway keeps no history, so it cannot resume. Start it with --history or --kafka.");
            }
            return history.find(parsed, askedAt);
        } catch (Refusal refusal) {
            return CompletableFuture.failedFuture(refusal);
        }
    }

    /** See {@link History#gapAfter}. */
    public synchronized Optional<String> gapAfter(Position start, Collection<String> channels) {
        return channels.stream()
                .flatMap(channel -> requireNonNull(history).gapAfter(start, channel).stream())
                .findFirst();
    }

    /** Does something with the history, if there is one. */
    synchronized void withHistory(Consumer<History> action) {
        if (history != null) {
            action.accept(history);
        }
    }

    synchronized <T> T ofHistory(Function<History, T> figure, T otherwise) {
        return history == null ? otherwise : figure.apply(history);
    }

    /** The server on which the log's transactions are visible. Null until the feed is ready. */
    public @Nullable ServerIdentity server() {
        return server;
    }

    /** Completes when the source carries these channels. A LISTEN must not commit before then. */
    public CompletableFuture<?> subscribe(Collection<String> channels) {
        return subscribe.apply(channels);
    }

    synchronized boolean hasSubscribers(String channel) {
        ChannelLog found = log.find(channel);
        return found != null && !found.subscribers().isEmpty();
    }

    /** How often the feed has seen a promotion. */
    public long promotions() {
        return promotions;
    }

    synchronized int listeners() {
        return listening.size();
    }

    synchronized long unreadBytes() {
        return log.unreadBytes();
    }

    synchronized void register(Subscriber subscriber, boolean subscribes, boolean listens) {
        requireNotEnded(subscriber);
        setMember(subscribed, subscriber, subscribes);
        setMember(listening, subscriber, listens);
    }

    synchronized void unregister(Subscriber subscriber) {
        subscriber.stop();
        subscribed.remove(subscriber);
        listening.remove(subscriber);
        ended.remove(subscriber);
    }

    /** An ended subscriber has a hole behind it, so it must read nothing more. */
    synchronized void requireNotEnded(Subscriber subscriber) {
        Refusal refusal = ended.get(subscriber);
        if (refusal != null) {
            throw refusal;
        }
    }

    synchronized boolean isCompleteAfter(long sequence, boolean walOnly) {
        return sequence >= (walOnly ? forWal : forAll).completeAfter;
    }

    /** Appends an entry, and adds those who must be woken for it to {@code caughtUp}. */
    synchronized void append(
            Content content, boolean startsTransaction, boolean inBurst, Collection<Subscriber> caughtUp) {
        if (history != null && !content.isStock()) {
            history.add(content);
        }
        Entry entry = log.append(content.channel(), content, startsTransaction, inBurst);
        long now = nanoTime.getAsLong();
        for (Subscriber subscriber : entry.channel.subscribers()) {
            if (subscriber.offer(entry, now)) {
                caughtUp.add(subscriber);
            }
        }
    }

    /** Returns those who must be woken, to see whether they are still on the feed's server. */
    synchronized List<Subscriber> ready(ServerIdentity identity) {
        restore(forAll);
        return walReady(identity);
    }

    /** The same, for the WAL alone. */
    synchronized List<Subscriber> walReady(ServerIdentity identity) {
        server = identity;
        restore(forWal);
        return List.copyOf(listening);
    }

    private void restore(Availability availability) {
        if (availability.outage != null) {
            availability.completeAfter = log.skipNumber();
            availability.outage = null;
        }
    }

    /** Ends the listeners, or with {@code stockOnly} those that hear stock notifications. */
    synchronized void unavailable(Cause cause, String reason, boolean stockOnly) {
        for (Availability lost : stockOnly ? List.of(forAll) : List.of(forAll, forWal)) {
            lost.outage = reason;
            lost.completeAfter = Subscriber.NEVER;
        }
        String consequence = cause == Cause.STALE
                ? "the feed is stale, so notifications are not arriving. "
                : "the feed broke, so notifications may be missed. ";
        Refusal refusal = new Refusal(cause, consequence + reason);
        listening.stream()
                .filter(subscriber -> !stockOnly || !subscriber.walOnly)
                .toList()
                .forEach(subscriber -> end(subscriber, refusal));
    }

    /** Returns those who must be woken to learn of it. */
    synchronized List<Subscriber> promoted() {
        promotions = promotions + 1;
        return List.copyOf(listening);
    }

    /** Ends those past the lag limit. What came in a burst is not held against one that keeps reading. */
    synchronized void endLagging() {
        if (log.unreadBytes() <= limits.maxLag()) {
            return;
        }
        long now = nanoTime.getAsLong();
        subscribed.stream()
                .filter(subscriber -> subscriber.lag() > limits.maxLag())
                .filter(subscriber ->
                        subscriber.lagOutsideBursts() > limits.maxLag() || !subscriber.hasProgressed(STOPPED, now))
                .toList()
                .forEach(subscriber -> endSlow(subscriber, "the limit is " + limits.maxLag(), "raise --max-lag"));
    }

    /**
     * Ends those furthest behind until the log is within its capacity.
     *
     * @param spareReaders whether to stop at those that keep reading
     * @return false if it stopped there, so that the feed has to wait for them
     */
    synchronized boolean makeRoom(boolean spareReaders) {
        long now = nanoTime.getAsLong();
        while (log.footprint() > limits.capacity() && log.unreadBytes() > 0) {
            long furthest = subscribed.stream().mapToLong(Subscriber::lag).max().orElseThrow();
            List<Subscriber> behind = subscribed.stream()
                    .filter(subscriber -> subscriber.lag() >= furthest - furthest / 8)
                    .filter(subscriber -> !spareReaders || !subscriber.hasProgressed(WORTH_WAITING, now))
                    .toList();
            if (behind.isEmpty()) {
                return false;
            }
            String limit = "the furthest when all listeners together passed " + limits.capacity();
            behind.forEach(subscriber -> endSlow(subscriber, limit, "give the gateway a larger heap"));
        }
        return true;
    }

    synchronized boolean isHalfFull() {
        return log.footprint() > limits.capacity() / 2;
    }

    private void endSlow(Subscriber subscriber, String limit, String remedy) {
        end(
                subscriber,
                new Refusal(
                        Cause.SLOW_LISTENER,
                        "this listener is " + subscriber.lag() + " bytes of notifications behind, " + limit
                                + ". Read faster, keep transactions short, or " + remedy + "."));
    }

    private void end(Subscriber subscriber, Refusal refusal) {
        unregister(subscriber);
        ended.put(subscriber, refusal);
        subscriber
                .connection
                .loop()
                .execute(() -> subscriber.connection.disconnect().accept(refusal));
    }

    private static void setMember(Set<Subscriber> set, Subscriber subscriber, boolean member) {
        if (member) {
            set.add(subscriber);
        } else {
            set.remove(subscriber);
        }
    }
}
