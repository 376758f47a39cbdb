package io.walnotify.hub.keeper;

import static java.util.Objects.requireNonNull;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import io.walnotify.hub.LogQuota;
import io.walnotify.hub.keeper.PlaceStore.Row;
import io.walnotify.hub.keeper.PlaceStore.Stored;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.SubscriptionName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The names that a hub's sessions have or wait for, and how each passes from one holder to the next. For the keeper's thread. */
final class Holdings {
    private static final Logger LOG = LoggerFactory.getLogger(Holdings.class);

    /** A holder that has not given a name up in this time is frozen, or cut off from the primary. Only it knows of a dead link, so it gets long. */
    private static final Duration LONGEST_HANDOVER = Duration.ofSeconds(10);

    private static final int MOST_GRANTS = 2000;

    /** A claim, and since when it has waited for which holder. */
    private record Waiting(Claim claim, long holder, long since) {}

    /** What one transaction does with the names, as far as that is not in the tables until its end. */
    private static final class Batch {
        final Map<SubscriptionName, Row> assigned = new LinkedHashMap<>();
        final Map<SubscriptionName, Row> added = new LinkedHashMap<>();
        final List<Stored> places = new ArrayList<>();
        final List<Stored> ifMissing = new ArrayList<>();
        final List<Stored> forgotten = new ArrayList<>();
        final List<Runnable> afterCommit = new ArrayList<>();
    }

    private final PlaceStore store;
    private final SubscriptionLimits limits;
    private final Clocks clocks;
    private final LogQuota logged;
    private final Map<SubscriptionName, Claim> held = new LinkedHashMap<>();

    /** For each name that is held, its {@link Row#taken}. */
    private final Map<SubscriptionName, Long> takenAt = new HashMap<>();

    private final Map<SubscriptionName, Waiting> waiting = new LinkedHashMap<>();

    Holdings(PlaceStore store, SubscriptionLimits limits, Clocks clocks) {
        this.store = store;
        this.limits = limits;
        this.clocks = clocks;
        logged = new LogQuota(clocks);
    }

    Collection<Claim> held() {
        return held.values();
    }

    boolean holds(Claim claim) {
        return claim.equals(held.get(claim.name()));
    }

    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Takes a claim that it does not hold. */
    void ask(Claim claim) {
        Waiting earlier = waiting.get(claim.name());
        if (claim.isReleased() || claim.answer().isDone()) {
            waiting.remove(claim.name(), earlier != null && earlier.claim().equals(claim) ? earlier : null);
        } else if (earlier == null || !earlier.claim().equals(claim)) {
            oust(earlier == null ? held.get(claim.name()) : earlier.claim());
            waiting.put(claim.name(), new Waiting(claim, PlaceStore.NOBODY, 0));
        }
    }

    /** For names that other holders want. */
    void oust(Set<SubscriptionName> contested) {
        contested.forEach(name -> oust(held.get(name)));
    }

    private void oust(@Nullable Claim claim) {
        if (claim != null) {
            claim.ousted()
                    .complete(new Denial(
                            Denial.Reason.TAKEN_OVER,
                            "a newer connection has taken over subscription "
                                    + Printable.quote(claim.name().name())
                                    + ". Each process that listens needs a name of its own."));
        }
    }

    /** Tells those that wait why no place can be kept. */
    void refuseWaiting(String cause) {
        waiting.values().forEach(each -> each.claim().answer().complete(new Claim.Answer.Unkept(cause)));
        waiting.clear();
    }

    /**
     * Begins a transaction, in which it stores the changes and hands names over.
     *
     * @param doubted more names whose rows are to be looked at
     * @param mayBeLost whether a row may be missing or be an earlier one because of a failover, and not because it was dropped
     * @return what is to be done once that has committed
     */
    Runnable exchange(
            Holder holder, Map<Claim, Claim.Changes> changes, Set<SubscriptionName> doubted, boolean mayBeLost) {
        List<Waiting> next = waiting.values().stream()
                .filter(each -> !held.containsKey(each.claim().name()))
                .limit(MOST_GRANTS)
                .toList();
        Set<SubscriptionName> names = new LinkedHashSet<>(doubted);
        changes.keySet().forEach(claim -> names.add(claim.name()));
        Set<SubscriptionName> all = new LinkedHashSet<>(names);
        next.forEach(each -> all.add(each.claim().name()));
        if (all.isEmpty()) {
            return () -> {};
        }
        Map<SubscriptionName, Row> rows = new HashMap<>(store.lock(all));
        Batch batch = new Batch();
        for (SubscriptionName name : names) {
            Claim claim = held.get(name);
            keep(holder, name, rows.get(name), claim == null ? null : changes.get(claim), mayBeLost, batch);
        }
        if (!store.add(batch.added).containsAll(batch.added.keySet())) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.UNAVAILABLE, "Another gateway has added a subscription at the same time.");
        }
        rows.putAll(batch.assigned);
        Map<SubscriptionName, Row> taken = take(holder, next, rows, batch);
        store.assign(batch.assigned);
        store.forget(batch.forgotten);
        store.store(batch.places);
        store.storeIfMissing(batch.ifMissing);
        Map<SubscriptionName, Map<String, String>> places = placesOf(taken.keySet());
        return () -> {
            batch.afterCommit.forEach(Runnable::run);
            places.forEach((name, stored) -> grant(name, requireNonNull(taken.get(name)), stored));
        };
    }

    /** For a name that it holds, or that the table says it does. */
    private void keep(
            Holder holder,
            SubscriptionName name,
            @Nullable Row row,
            Claim.@Nullable Changes changes,
            boolean mayBeLost,
            Batch batch) {
        Claim claim = held.get(name);
        long taken = takenAt.getOrDefault(name, row == null ? 0 : row.taken());
        boolean isOwn = claim == null ? row != null && holder.isOwn(row.holder()) : isLatest(taken, row, mayBeLost);
        boolean isOver = claim == null || !isOwn || (changes != null && changes.last());
        boolean contested = row != null && holder.isOwn(row.contested());
        Row own = new Row(holder.id(), contested ? holder.id() : PlaceStore.NOBODY, taken);
        Row next = isOwn
                ? isOver ? own.released() : own
                : contested ? requireNonNull(row).withContested(PlaceStore.NOBODY) : row;
        if (next != null && !next.equals(row)) {
            batch.assigned.put(name, next);
            if (row == null) {
                batch.added.put(name, next);
            }
        }
        if (changes != null && isOwn) {
            changes.places()
                    .forEach((channel, place) ->
                            batch.places.add(new Stored(name, channel, place.equals(Claim.FOLLOWS) ? null : place)));
            changes.ifMissing().forEach((channel, place) -> batch.ifMissing.add(new Stored(name, channel, place)));
            changes.forgotten().forEach(channel -> batch.forgotten.add(new Stored(name, channel, null)));
            batch.afterCommit.add(() -> changes.stored().complete(null));
        }
        if (claim != null && isOver) {
            batch.afterCommit.add(() -> end(claim, row == null && !isOwn));
        }
    }

    /** Whether no other session has had the name since it was taken, even while this keeper had no connection. */
    private static boolean isLatest(long taken, @Nullable Row row, boolean mayBeLost) {
        return (row == null || row.taken() < taken) ? mayBeLost : row.taken() == taken;
    }

    private void end(Claim claim, boolean dropped) {
        held.remove(claim.name());
        takenAt.remove(claim.name());
        if (dropped) {
            claim.ousted()
                    .complete(new Denial(
                            Denial.Reason.TAKEN_OVER,
                            "subscription " + Printable.quote(claim.name().name()) + " has been dropped"));
        } else if (!claim.isReleased()) {
            oust(claim);
        }
    }

    /** Returns the rows that are this holder's from now on. */
    private Map<SubscriptionName, Row> take(
            Holder holder, List<Waiting> claims, Map<SubscriptionName, Row> rows, Batch batch) {
        Map<SubscriptionName, Row> taken = new LinkedHashMap<>();
        Map<SubscriptionName, Row> fresh = new LinkedHashMap<>();
        Map<Long, Integer> counts = new HashMap<>();
        Map<Long, Boolean> connected = new HashMap<>();
        long now = clocks.now().toEpochMilli();
        for (Waiting each : claims) {
            SubscriptionName name = each.claim().name();
            Row row = rows.get(name);
            Row own = new Row(holder.id(), PlaceStore.NOBODY, Math.max(now, row == null ? 0 : row.taken() + 1));
            if (row == null) {
                int count = counts.computeIfAbsent(name.role(), store::countOf);
                counts.put(name.role(), count + 1);
                if (count < limits.perRole()) {
                    fresh.put(name, own);
                } else {
                    refuse(each.claim());
                }
            } else if (row.holder() == PlaceStore.NOBODY || holder.isOwn(row.holder())) {
                taken.put(name, own);
            } else if (!connected.computeIfAbsent(row.holder(), store::isConnected) || hasWaitedInVain(each, row)) {
                taken.put(name, own.withContested(row.holder()));
            } else if (each.holder() != row.holder() || row.contested() != row.holder()) {
                batch.assigned.put(name, row.withContested(row.holder()));
                waiting.put(name, new Waiting(each.claim(), row.holder(), clocks.nanoTime()));
            }
        }
        batch.assigned.putAll(taken);
        fresh.keySet().retainAll(store.add(fresh));
        taken.putAll(fresh);
        return taken;
    }

    private boolean hasWaitedInVain(Waiting claim, Row row) {
        boolean inVain = claim.holder() == row.holder() && clocks.hasPassed(LONGEST_HANDOVER, claim.since());
        if (inVain && logged.hasRoom()) {
            LOG.warn(
                    "Taking subscription {} from a gateway that has not handed it over",
                    Printable.quote(claim.claim().name().name()));
        }
        return inVain;
    }

    private void refuse(Claim claim) {
        waiting.remove(claim.name());
        claim.answer()
                .completeExceptionally(
                        new Denial(
                                Denial.Reason.TOO_MANY_SUBSCRIPTIONS,
                                "Role " + Printable.quote(claim.role()) + " has " + limits.perRole()
                                        + " subscriptions, which is --max-subscriptions. Give each process a name that it keeps across restarts."));
    }

    /** Those that are not read now are taken again in the next round. */
    private Map<SubscriptionName, Map<String, String>> placesOf(Set<SubscriptionName> names) {
        return names.isEmpty() ? Map.of() : store.places(names);
    }

    private void grant(SubscriptionName name, Row row, Map<String, String> places) {
        Claim claim = requireNonNull(waiting.remove(name)).claim();
        held.put(name, claim);
        takenAt.put(name, row.taken());
        claim.grant(places);
    }
}
