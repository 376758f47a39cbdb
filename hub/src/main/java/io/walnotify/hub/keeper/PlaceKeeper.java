package io.walnotify.hub.keeper;

import static java.util.Objects.requireNonNull;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.Progress;
import io.walnotify.hub.named.SubscriptionName;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.Topology;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stores the places of one hub's named subscriptions, in rounds of one transaction each. For one thread, unless a method says otherwise. */
public final class PlaceKeeper implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(PlaceKeeper.class);

    /** How often every subscription's progress is stored, and how often the tables are asked for names that others want. */
    private static final Duration ROUND = Duration.ofSeconds(1);

    private static final Duration WHILE_HOLDING = Duration.ofMillis(250);
    private static final Duration WHILE_WAITING = Duration.ofMillis(50);

    /** A LISTEN waits for its round, so the next one follows soon. With many at once, they gather for longer. */
    private static final Duration PAUSE_FOR_EACH = Duration.ofMillis(10);

    private static final Duration COUNTING = Duration.ofSeconds(5);
    private static final Duration SWEEPING = Duration.ofMinutes(1);
    /** In a switchover, the server is a standby without a primary for a moment. */
    private static final Duration LONGEST_WITHOUT_PRIMARY = Duration.ofSeconds(3);

    private static final Duration AFTER_OBSTACLE = Duration.ofSeconds(30);

    private final Hub hub;
    private final Catalog catalog;
    private final PlaceStore store;
    private final SubscriptionLimits limits;
    private final Clocks clocks;
    private final Runnable onNews;
    private final BooleanSupplier standsBy;
    private final long seed;
    private final Holdings holdings;
    private final CommonPlace common;
    private final OtherHubs others;
    private final Queue<Claim> news = new ConcurrentLinkedQueue<>();
    private final Set<Claim> urgent = new LinkedHashSet<>();
    private final Map<Claim, Claim.Changes> uncommitted = new LinkedHashMap<>();
    private final CompletableFuture<?> finished = new CompletableFuture<>();

    /** The present connection, and the last that has stored all its names. */
    private @Nullable Holder holder;

    private @Nullable Holder established;
    private boolean connected;
    private long lastRound;
    private long lastCount;
    private long lastSweep;
    private long lastWithoutObstacle;
    private String logged = "";
    private volatile boolean finishing;
    private volatile boolean inUse;
    private volatile int held;
    private final AtomicLong failures = new AtomicLong();

    /**
     * @param standsBy whether it is to be ready for other hubs' subscriptions while it has none of its own
     * @param onNews ends a pause of {@link #step}
     */
    public PlaceKeeper(
            Hub hub,
            Catalog catalog,
            PlaceStore store,
            SubscriptionLimits limits,
            BooleanSupplier standsBy,
            Clocks clocks,
            Runnable onNews) {
        this.hub = hub;
        this.catalog = catalog;
        this.store = store;
        this.limits = limits;
        this.standsBy = standsBy;
        this.clocks = clocks;
        this.onNews = onNews;
        seed = ((clocks.nanoTime() * 0x9E3779B97F4A7C15L) >>> 20) + clocks.now().toEpochMilli();
        holdings = new Holdings(store, limits, clocks);
        common = new CommonPlace(clocks);
        others = new OtherHubs(hub, clocks);
        lastRound = clocks.nanoTime();
        lastCount = lastRound;
        lastSweep = lastRound;
        lastWithoutObstacle = lastRound;
        hub.names().onClaim(claim -> {
            news.add(claim);
            onNews.run();
        });
    }

    public Pause step(Duration timeout) {
        for (Claim claim = news.poll(); claim != null; claim = news.poll()) {
            if (holdings.holds(claim)) {
                urgent.add(claim);
            } else {
                holdings.ask(claim);
            }
        }
        if (finishing) {
            holdings.held()
                    .forEach(claim -> claim.ousted()
                            .complete(
                                    new Denial(Denial.Reason.NOT_READY, "the gateway no longer serves this database")));
        }
        boolean isNeeded = holdings.hasWaiting() || !holdings.held().isEmpty();
        if (!isNeeded && (finishing || !standsBy.getAsBoolean())) {
            disconnect();
            others.skipPreparing();
            if (finishing) {
                finished.complete(null);
            }
            return new Pause.ForNews(Duration.ofHours(1));
        }
        try {
            Pause pause = work();
            logged = "";
            lastWithoutObstacle = clocks.nanoTime();
            return pause;
        } catch (WalNotifyException e) {
            return failed(e, isNeeded);
        } finally {
            held = holdings.held().size();
        }
    }

    private Pause work() {
        Holder now = connected ? requireStillPrimary(requireNonNull(holder)) : connect();
        if (!store.exists()) {
            others.skipPreparing();
            if (!holdings.hasWaiting() && holdings.held().isEmpty()) {
                return new Pause.ForNews(ROUND);
            }
            store.create();
        }
        PlaceStore.News seen = store.news();
        inUse = seen.inUse();
        if (others.follow(seen, store)) {
            common.moveSoon();
        }
        holdings.oust(seen.contested());
        hub.names().end().filter(end -> !now.hasLost(end.place().wal())).ifPresent(common::see);
        int hurried = urgent.size();
        exchange(now, seen.contested());
        if (inUse && clocks.hasPassed(Collections.min(List.of(SWEEPING, limits.expiry())), lastSweep)) {
            lastSweep = clocks.nanoTime();
            store.sweep(limits.expiry());
        }
        if (hurried > 0) {
            return new Pause.For(Collections.min(List.of(WHILE_HOLDING, PAUSE_FOR_EACH.multipliedBy(hurried))));
        }
        return holdings.hasWaiting()
                ? new Pause.For(WHILE_WAITING)
                : new Pause.ForNews(holdings.held().isEmpty() ? ROUND : WHILE_HOLDING);
    }

    /** A primary that has been replaced can go on answering. */
    private Holder requireStillPrimary(Holder present) {
        if (catalog.topology()
                .primaryUnlessSilent()
                .filter(primary -> !primary.identity().equals(present.primary().identity()))
                .isPresent()) {
            throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, "Another server has become the primary.");
        }
        return present;
    }

    /** Each connection is another holder, so a common place no longer moves for rows of which nobody knows whether they were changed. */
    private Holder connect() {
        Topology.Primary primary = catalog.topology().primary();
        Holder next = new Holder(Holder.idAfter(holder, seed), primary.monitor().ask());
        holder = next;
        store.connect(catalog.reach(primary.monitor(), primary.url()), next.id());
        connected = true;
        return next;
    }

    private void exchange(Holder now, Set<SubscriptionName> contested) {
        boolean isNew = !now.equals(established);
        boolean ofAll = isNew || clocks.hasPassed(ROUND, lastRound);
        Progress.Point before = common.get();
        boolean moved = ofAll && common.move(holdings.held());
        Progress.Point point = common.get();
        for (Claim claim : ofAll ? holdings.held() : urgent) {
            Claim.Changes changes = claim.takeChanges(
                    point, now::hasLost, before == null ? null : before.place().id());
            if (changes != null) {
                uncommitted.put(claim, changes);
            }
        }
        if (uncommitted.values().stream().anyMatch(Claim.Changes::begins)) {
            others.announce();
        }
        Set<SubscriptionName> doubted = new LinkedHashSet<>(contested);
        if (isNew || isMiscounted()) {
            holdings.held().forEach(claim -> doubted.add(claim.name()));
        }
        boolean onNewPrimary = established != null
                && !established.primary().identity().equals(now.primary().identity());
        Runnable afterCommit = holdings.exchange(now, uncommitted, doubted, onNewPrimary);
        if (others.takeAnnouncement() || moved) {
            store.storeHolder(point == null ? null : point.place().id(), others.announcements());
        }
        store.commit();
        uncommitted.clear();
        urgent.clear();
        afterCommit.run();

        established = now;
        lastRound = ofAll ? clocks.nanoTime() : lastRound;
    }

    /** Nothing else shows that a name has been dropped. */
    private boolean isMiscounted() {
        if (holdings.held().isEmpty() || !clocks.hasPassed(COUNTING, lastCount)) {
            return false;
        }
        lastCount = clocks.nanoTime();
        return store.countHeld() < holdings.held().size();
    }

    private Pause failed(WalNotifyException cause, boolean wasNeeded) {
        disconnect();
        catalog.topology().doubt();
        others.skipPreparing();
        holdings.held().forEach(claim -> claim.storeAllAgain(uncommitted.get(claim)));
        uncommitted.clear();
        String why = String.valueOf(cause.getMessage());
        if (wasNeeded) {
            failures.incrementAndGet();
            if (!why.equals(logged)) {
                LOG.warn("{}The places of subscriptions cannot be stored. {}", catalog.subject(), why);
            }
            logged = why;
        }
        lastWithoutObstacle =
                cause.kind() == WalNotifyException.Kind.UNAVAILABLE ? clocks.nanoTime() : lastWithoutObstacle;
        if (cause.kind() == WalNotifyException.Kind.UNAVAILABLE
                || (cause.kind() == WalNotifyException.Kind.SERVER
                        && !clocks.hasPassed(LONGEST_WITHOUT_PRIMARY, lastWithoutObstacle))) {
            return new Pause.For(WHILE_HOLDING);
        }
        holdings.refuseWaiting(why);
        return wasNeeded ? new Pause.For(WHILE_HOLDING) : new Pause.ForNews(AFTER_OBSTACLE);
    }

    private void disconnect() {
        store.close();
        connected = false;
        common.forget();
    }

    /** Ends the sessions that still have a name. The result completes when their last places are stored. Any thread may call this and all below. */
    public CompletableFuture<?> finish() {
        finishing = true;
        onNews.run();
        return held == 0 && news.isEmpty() ? CompletableFuture.completedFuture(null) : finished;
    }

    /** How much WAL a durable slot has to keep beyond the history, since the places of an idle database do not move with its WAL. */
    public long slotMargin() {
        return inUse ? 2 * CommonPlace.WAL_BYTES : 0;
    }

    /** See {@link OtherHubs#isPreparing}. */
    public boolean isPreparing() {
        return others.isPreparing();
    }

    /** How many names its sessions have. */
    public int held() {
        return held;
    }

    /** How many rounds have failed while it had something to store. */
    public long failures() {
        return failures.get();
    }

    /** Call it when its thread has ended. */
    @Override
    public void close() {
        store.close();
    }
}
