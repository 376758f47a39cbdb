package io.walnotify.hub.fanout;

import io.walnotify.hub.LogQuota;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.Progress;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Where a hub's named subscriptions meet the keeper of their places. Any thread may use it. */
public final class Names {
    final AtomicLong gaps = new AtomicLong();

    /** Is told of a new claim, and of its news. */
    volatile Consumer<Claim> keeper = claim -> claim.answer().complete(new Claim.Answer.Unkept(Starts.NO_HISTORY));

    private final Hub hub;
    private final LogQuota logQuota;

    /** The channels of subscriptions that may come to this hub. */
    private volatile Set<String> awaitedChannels = Set.of();

    Names(Hub hub) {
        this.hub = hub;
        logQuota = new LogQuota(hub.clocks);
    }

    boolean awaits(String channel) {
        return awaitedChannels.contains(channel);
    }

    /** The action is told of each claim to a subscription's name, and again when that has news. It may be under the hub's lock. */
    public void onClaim(Consumer<Claim> action) {
        keeper = action;
    }

    /** For lines about single subscriptions. */
    public LogQuota logQuota() {
        return logQuota;
    }

    /** Where a listener stands that has had everything. Empty while nobody can listen. */
    public Optional<Progress.Point> end() {
        return hub.get(now -> hub.availability.outage() == null
                ? Optional.of(new Progress.Point(now.log.end(), hub.places.atEnd(now, null)))
                : Optional.empty());
    }

    /** It changes whenever the hub can no longer vouch for what lies before. */
    public long restarts() {
        return hub.get(now -> now.restarts);
    }

    /** Whether some notifications come only through the primary's queue. */
    public boolean needsQueue() {
        return hub.hear().stock() && !hub.availability.copiesSuffice();
    }

    /** Has the queue heard on these channels although nobody listens here, in place of the last such ones. Completes when it is. */
    public CompletableFuture<?> await(Set<String> channels) {
        awaitedChannels = channels;
        return hub.wanted.want(channels);
    }
}
