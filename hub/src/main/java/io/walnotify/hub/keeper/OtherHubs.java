package io.walnotify.hub.keeper;

import io.walnotify.hub.Clocks;
import io.walnotify.hub.fanout.Hub;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a hub able to take over the other hubs' subscriptions. It can vouch for stock notifications only on channels that it has listened
 * to, so it listens to theirs. It can vouch for nothing from before its start, so it announces that, and they store newer places.
 */
final class OtherHubs {
    private static final int MOST_CHANNELS = 10_000;
    private static final Duration SHORTEST_INTERVAL = Duration.ofSeconds(1);
    private static final Duration LONGEST_INTERVAL = Duration.ofMinutes(1);

    /** A place that is stored now can say no more about the primary's queue than was known this long ago. */
    private static final Duration UNTIL_VOUCHING = Duration.ofSeconds(4);

    private final Hub hub;
    private final Clocks clocks;
    private Set<String> channels = Set.of();
    private @Nullable CompletableFuture<?> listening;
    private long others;
    private boolean outdated = true;
    private long lastRead;
    private long restarts;
    private long announcements;
    private boolean announcing;
    private volatile boolean preparing = true;
    private @Nullable Long listeningSince;

    OtherHubs(Hub hub, Clocks clocks) {
        this.hub = hub;
        this.clocks = clocks;
        lastRead = clocks.nanoTime() - SHORTEST_INTERVAL.toNanos();
    }

    /** Returns whether another hub has announced something. */
    boolean follow(PlaceStore.News news, PlaceStore store) {
        boolean announced = news.others() != others;
        others = news.others();
        outdated |= announced || clocks.hasPassed(LONGEST_INTERVAL, lastRead);
        if (outdated
                && clocks.hasPassed(SHORTEST_INTERVAL, lastRead)
                && hub.outage().isEmpty()) {
            // Before the query, so that one which fails does not fail every round.
            outdated = false;
            lastRead = clocks.nanoTime();
            listenTo(news.inUse() && hub.names().needsQueue() ? store.channels(MOST_CHANNELS) : Set.of());
        }
        long now = hub.names().restarts();
        boolean listens = listening != null && listening.isDone();
        if (listens) {
            listening = null;
            listeningSince = listeningSince == null ? clocks.nanoTime() : listeningSince;
        }
        announcing |= others != 0 && (listens || now != restarts);
        restarts = now;
        preparing &= outdated
                || (!channels.isEmpty()
                        && (listeningSince == null || !clocks.hasPassed(UNTIL_VOUCHING, listeningSince)));
        return announced;
    }

    private void listenTo(Set<String> now) {
        CompletableFuture<?> inForce = hub.names().await(now);
        listening = channels.containsAll(now) ? listening : inForce;
        channels = now;
    }

    /** For when there is nothing to take over, or no way to find out. */
    void skipPreparing() {
        preparing = false;
    }

    /** Whether a subscription that came to the hub now would be told of a gap, although it need not be in a moment. Any thread may ask. */
    boolean isPreparing() {
        return preparing;
    }

    /** For a new channel, to which the others are to listen too. */
    void announce() {
        announcing = true;
    }

    /** Whether the holder's row has to be stored for an announcement. */
    boolean takeAnnouncement() {
        boolean was = announcing;
        announcements += was ? 1 : 0;
        announcing = false;
        return was;
    }

    long announcements() {
        return announcements;
    }
}
