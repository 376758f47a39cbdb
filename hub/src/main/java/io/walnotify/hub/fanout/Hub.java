package io.walnotify.hub.fanout;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.Position;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.channels.Rules;
import io.walnotify.hub.history.History;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.reader.NotifyData;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One database's notifications, and the subscriptions to them. Any thread may use it. */
public final class Hub {
    /** The counts are since the hub started. */
    public record Figures(
            int listeners,
            long notifications,
            long deliveries,
            long rejections,
            long verifiedGaps,
            long unverifiedGaps,
            long queuedBytes,
            long historyBytes,
            Duration historyReach,
            long subscriptionGaps) {}

    /** Says whether a server has been asked since a {@link Clocks#nanoTime}, and showed all up to a position. If not, it is asked soon. */
    @FunctionalInterface
    public interface ServerCheck {
        boolean hasShown(ServerIdentity server, Position position, long since);
    }

    private static final Logger LOG = LoggerFactory.getLogger(Hub.class);

    private static final Duration DEMAND_LASTS = Duration.ofSeconds(30);

    final Clocks clocks;
    final FanOutLimits limits;
    final WantedChannels wanted;
    final ServerCheck serverCheck;

    /** What these hold back had committed before any LISTEN that comes now, and the server may have lost it since. */
    final Set<Feed> feedsHeldForRules = ConcurrentHashMap.newKeySet();

    final LongAdder notifications = new LongAdder();
    final LongAdder deliveries = new LongAdder();
    final AtomicLong rejections = new AtomicLong();
    final AtomicLong verifiedGaps = new AtomicLong();
    final AtomicLong unverifiedGaps = new AtomicLong();
    final AtomicLong promotions = new AtomicLong();
    final Names names;
    final PlaceMaker places;

    /** Parts of the state, for the methods of theirs that need no lock. */
    final NotificationLog log;

    final Availability availability;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private final HubState state;

    private final Optional<Duration> historyLength;

    private final CompletableFuture<@Nullable Void> firstReport = new CompletableFuture<>();
    private final CompletableFuture<@Nullable Void> firstReady = new CompletableFuture<>();
    /** A {@link CatchUp} puts itself here. */
    volatile Supplier<CompletableFuture<?>> catchUp = () -> CompletableFuture.completedFuture(null);

    /** So does a {@link RuleMonitor}. */
    volatile @Nullable RuleMonitor ruleMonitor;

    private volatile Rules rules = Rules.NONE;
    private volatile Runnable onDemand = () -> {};
    private volatile @Nullable Long lastDemand;

    /** {@code wanted} is how the stock source learns of channels, if there is one. */
    public Hub(
            Hear hear,
            FanOutLimits limits,
            @Nullable Histories histories,
            WantedChannels wanted,
            ServerCheck serverCheck,
            Clocks clocks) {
        this.serverCheck = serverCheck;

        this.limits = limits;
        this.wanted = wanted;
        this.clocks = clocks;
        historyLength = Optional.ofNullable(histories).map(kept -> kept.wal().length());
        state = new HubState(hear, limits, histories, wanted::contains, clocks);
        log = state.log;
        places = new PlaceMaker(this, state.queue.id);
        names = new Names(this);
        availability = state.availability;
        wanted.keepWhile(channel -> names.awaits(channel) || get(now -> now.hasPlacesOn(channel)));
    }

    /** One that serves nobody, and gives this cause. */
    public static Hub refusing(String cause, Clocks clocks) {
        Hub hub = new Hub(
                Hear.STOCK,
                new FanOutLimits(0, SharedMemory.alone(0)),
                null,
                new WantedChannels(clocks.nanos(), () -> {}),
                (server, position, since) -> false,
                clocks);
        hub.setRules(Rules.unknown(cause));
        hub.changeAvailability(now ->
                now.report(now.addSource(), new SourceEvent.Unavailable(cause, SourceEvent.Outlook.NEEDS_OPERATOR)));
        return hub;
    }

    /** It has no channel until its {@link Admission} has let one in. */
    public Subscription subscribe(Listener listener) {
        return new Subscription(this, listener);
    }

    <T> T get(Function<HubState, T> query) {
        synchronized (lock) {
            return query.apply(state);
        }
    }

    void update(Consumer<HubState> change) {
        synchronized (lock) {
            change.accept(state);
        }
    }

    /** The sources that it reads now. */
    public Hear hear() {
        return availability.hear();
    }

    /** What a listener is to hear now, if it needs no ids and has no server connection that listens. */
    public Hearing plainHearing() {
        return availability.copiesSuffice() ? Hearing.CAPTURED : hear().stock() ? Hearing.QUEUE : Hearing.COPIES;
    }

    /** Completes when all that has committed on the primary by now is in the log, or when that is not worth waiting for. */
    public CompletableFuture<?> catchUp() {
        return catchUp.get();
    }

    /** The action is run on a listener's thread whenever a LISTEN finds that the hub is not ready. */
    public void onDemand(Runnable action) {
        onDemand = action;
    }

    void noteDemand() {
        lastDemand = clocks.nanoTime();
        if (availability.outage() != null) {
            onDemand.run();
        }
    }

    /** Whether anyone listens, or has asked to a short while ago. */
    public boolean isInDemand() {
        Long last = lastDemand;
        return last != null && (!clocks.hasPassed(DEMAND_LASTS, last) || !get(now -> now.places.isEmpty()));
    }

    Rules rules() {
        return rules;
    }

    /** Whether any channel is closed to some role. */
    public boolean hasRules() {
        return !rules.isEmpty();
    }

    /** Every listener is woken, to see whether it has lost a channel. */
    void setRules(Rules now) {
        if (!now.equals(rules)) {
            rules = now;
            HubState.wake(get(state -> List.copyOf(state.places.listening())));
        }
    }

    /** Why nobody can listen now, if that is so. */
    public Optional<String> outage() {
        return Optional.ofNullable(availability.outage()).map(Availability.Outage::cause);
    }

    /** How long notifications are kept for listeners that resume, if they are. */
    public Optional<Duration> historyLength() {
        return historyLength;
    }

    /** How often the hub has seen a promotion. */
    public long promotions() {
        return promotions.get();
    }

    /** Completes when the hub is ready, or has said what it is waiting for. */
    public CompletableFuture<@Nullable Void> firstReport() {
        return firstReport;
    }

    public CompletableFuture<@Nullable Void> firstReady() {
        return firstReady;
    }

    /** With a cause, nobody may listen until this is called without one. */
    public void setTooStale(@Nullable String cause) {
        changeAvailability(now -> now.setStaleness(cause));
    }

    void changeAvailability(Consumer<Availability> change) {
        boolean recovered = get(now -> {
            boolean wasDown = availability.outage() != null;
            change.accept(availability);
            now.applyAvailability();
            return wasDown && availability.outage() == null;
        });
        if (recovered && !firstReady.complete(null)) {
            LOG.info("The feed is back, and LISTEN is served again");
        }
        if (availability.hasReported()) {
            firstReport.complete(null);
        }
    }

    /** Completes when the sources carry these channels. */
    CompletableFuture<?> want(Collection<String> channels) {
        CompletableFuture<?> inForce = hear().stock() ? wanted.want(channels) : CompletableFuture.completedFuture(null);
        boolean copiesAlone = availability.copiesSuffice() && !availability.isQueueHeard();
        return copiesAlone && !inForce.isDone() ? CompletableFuture.completedFuture(null) : inForce;
    }

    /** Completes when a notification with this sender, channel and payload has come into the log. To cancel it is to stop waiting. */
    CompletableFuture<?> arrivalOf(NotifyData sent, Hearing hearing, Executor executor) {
        AwaitedNotifications.Wait wait = new AwaitedNotifications.Wait(sent, hearing);
        update(state -> state.awaited.add(wait));
        wait.arrival.whenCompleteAsync((result, failure) -> update(state -> state.awaited.remove(wait)), executor);
        return wait.arrival;
    }

    /** Call it several times a second. */
    public void expireHistory() {
        update(now -> {
            now.queue.expire();
            Optional.ofNullable(now.history).ifPresent(History::expire);
        });
    }

    /** Call it now and then. */
    public void dropUnusedChannels() {
        wanted.dropUnused(historyLength.orElse(Duration.ZERO));
    }

    public Names names() {
        return names;
    }

    public Figures figures() {
        return get(now -> new Figures(
                now.places.listening().size(),
                notifications.sum(),
                deliveries.sum(),
                rejections.get(),
                verifiedGaps.get(),
                unverifiedGaps.get(),
                log.unreadBytes(),
                now.history == null ? 0 : now.history.footprint() + log.keptFootprint(),
                now.history == null ? Duration.ZERO : hear().wal() ? now.history.reach() : now.queue.reach(),
                names.gaps.get()));
    }
}
