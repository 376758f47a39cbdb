package io.walnotify.hub.fanout;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.History;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.source.Supervisor;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries one source's events into the hub, and wakes the listeners. For one thread.
 *
 * <p>It works in slices, and waits for the listeners' executors to have written each, but not for any socket: a listener that cannot be
 * written to falls behind alone. Only when the log is full does it wait for listeners, as {@link BurstWait} allows.
 */
public final class Feed {
    private static final Logger LOG = LoggerFactory.getLogger(Feed.class);
    private static final int SLICE_ENTRIES = 1024;
    private static final int SLICE_BYTES = 512 * 1024;
    private static final Pause WHILE_LOG_IS_FULL = new Pause.For(Duration.ofMillis(2));

    private static final Pause WHILE_RULES_ARE_UNREAD = new Pause.For(Duration.ofMillis(100));

    /** A transaction that arrives this long after its commit shows that the feed is catching up. */
    private static final Duration CATCHING_UP = Duration.ofSeconds(1);

    private final Hub hub;
    private final Supervisor source;
    private final int number;
    private final BurstWait burst = new BurstWait();
    private final List<SourceEvent> events = new ArrayList<>();
    private final List<LogPlace> toWake = new ArrayList<>();
    private int next;

    /** What the source has asked for, and when, until its events are in. */
    private @Nullable Pause owed;

    private long owedSince;

    /** Whether the rules have to be read before those events go in. */
    private boolean needsRules;

    private CompletableFuture<?> writing = CompletableFuture.completedFuture(null);
    private int sliceBytes;

    /** The number of the present transaction, or zero between two. */
    private long transaction;

    private long transactionBytes;
    private boolean late;

    /** Whether the source has started a history, and has not been ready since. */
    private boolean rereading;

    public Feed(Hub hub, Supervisor source) {
        this.hub = hub;
        this.source = source;
        number = hub.get(state -> state.availability.addSource());
    }

    /** Does the next piece of work. It throws what keeps the source from starting. */
    public Pause step(Duration timeout) throws InterruptedException {
        if (!writing.isDone()) {
            return new Pause.Until(writing);
        }
        writing.join();
        if (owed == null) {
            events.clear();
            next = 0;
            owed = source.step(timeout, events);
            owedSince = hub.clocks.nanoTime();
            needsRules = events.stream().anyMatch(Feed::mayFollowNewRules);
        } else if (!makeRoom()) {
            burst.waiting(hub.clocks.now());
            return WHILE_LOG_IS_FULL;
        } else if (next == events.size()) {
            Pause pause = owed;
            owed = null;
            return pause;
        }
        if (!readRulesIfNeeded()) {
            return WHILE_RULES_ARE_UNREAD;
        }
        appendSlice();
        if (next == events.size()) {
            hub.feedsHeldForRules.remove(this);
        }
        wakeListeners();
        return Pause.NONE;
    }

    /** A source has missed the markers from before it is ready. */
    private static boolean mayFollowNewRules(SourceEvent event) {
        return event instanceof SourceEvent.RulesChanged || event instanceof SourceEvent.Ready;
    }

    /** The server has shown all these events, so one reading serves for all their markers. False if they have to wait. */
    private boolean readRulesIfNeeded() {
        RuleMonitor rules = hub.ruleMonitor;
        if (needsRules && rules != null) {
            if (events.stream().anyMatch(SourceEvent.Ready.class::isInstance)) {
                rules.acceptAnyReplay();
            }
            needsRules = !rules.readChange(owedSince, lastShown());
            if (needsRules) {
                hub.feedsHeldForRules.add(this);
            }
            return !needsRules;
        }
        return true;
    }

    /** How far a standby must have replayed to show the events. */
    private Lsn lastShown() {
        Lsn last = Lsn.ZERO;
        for (SourceEvent event : events) {
            if (event instanceof SourceEvent.Notified sent
                    && sent.notification().ordered()) {
                Position position = sent.notification().position();
                last = new Lsn(position.lsn().value() + (position.insideTransaction() ? 1 : 0));
            } else if (event instanceof SourceEvent.StockNotified stock) {
                last = stock.arrival().by().lsn();
            } else if (event instanceof SourceEvent.Unavailable) {
                last = Lsn.ZERO;
            }
        }
        return last;
    }

    private boolean makeRoom() {
        return hub.get(state -> {
            state.places.endLagging();
            if (!state.places.makeRoom(burst.mayWait())) {
                return false;
            }
            if (next == events.size() && (next == 0 || state.log.footprint() <= hub.limits.capacity() / 2)) {
                burst.burstEnded();
            }
            return true;
        });
    }

    /** Listeners are given what came before an outage, and then ended. */
    private void appendSlice() {
        sliceBytes = 0;
        for (int first = next;
                next < events.size() && next - first < 2 * SLICE_ENTRIES && sliceBytes < SLICE_BYTES;
                next++) {
            if (events.get(next) instanceof SourceEvent.Unavailable && next > first) {
                return;
            }
            accept(events.get(next));
        }
    }

    private void accept(SourceEvent event) {
        if (event instanceof SourceEvent.Notified notified) {
            Notification sent = notified.notification();
            // A copy of what is heard from the stock queue too is not another notification.
            hub.notifications.add(sent.relayed() && hub.hear().stock() ? 0 : 1);
            append(Publication.of(sent), sent.ordered() ? sent.time() : null);
        } else if (event instanceof SourceEvent.StockNotified stock) {
            hub.notifications.increment();
            boolean inBurst = count(
                    stock.heard().channel().length() + stock.heard().payload().length(), null);
            transaction = hub.get(state -> state.appendFromQueue(stock, transaction, inBurst, toWake));
        } else if (event instanceof SourceEvent.TransactionEnded ended) {
            transaction = 0;
            Position reached = ended.reached();
            if (reached != null) {
                hub.update(state -> state.reach(reached, toWake));
            }
        } else if (event instanceof SourceEvent.HistoryStarted started) {
            rereading = true;
            hub.update(state -> state.restartAt(started));
        } else if (event instanceof SourceEvent.QueueNews news) {
            hub.update(state -> state.queue.take(news));
        } else if (event instanceof SourceEvent.Awaited awaited) {
            awaited.arrival().complete(null);
        } else if (event instanceof SourceEvent.GapMarked marked) {
            log(marked.marker());
            append(marked.marker(), marked.time());
        } else if (event instanceof SourceEvent.Rejected rejected) {
            log(rejected.rejection());
        } else if (!(event instanceof SourceEvent.RulesChanged)) {
            changeState(event);
        }
    }

    /** Every listener is woken, to see whether it is still on the hub's server, and in which role. */
    private void changeState(SourceEvent event) {
        if (event instanceof SourceEvent.Promoted) {
            hub.promotions.incrementAndGet();
        } else {
            if (rereading && event instanceof SourceEvent.Ready) {
                rereading = false;
                hub.update(state -> Optional.ofNullable(state.history).ifPresent(History::caughtUp));
            }
            transaction =
                    event instanceof SourceEvent.Unavailable || event instanceof SourceEvent.Absent ? 0 : transaction;
            hub.changeAvailability(now -> now.report(number, event));
        }
        if (event instanceof SourceEvent.PathsSeen seen
                && seen.paths().bypass() != null
                && !hub.hear().wal()) {
            hub.outage().ifPresent(cause -> LOG.warn("{}", cause));
        }
        hub.update(state -> toWake.addAll(state.places.listening()));
    }

    private void append(Item item, @Nullable Instant commitTime) {
        boolean inBurst = count(item.length(), commitTime);
        transaction = hub.get(state -> state.appendFromWal(item, commitTime, transaction, inBurst, toWake));
    }

    /** Returns whether the item is part of a burst. {@code commitTime} is null for an unordered or a stock notification. */
    private boolean count(int length, @Nullable Instant commitTime) {
        if (commitTime == null) {
            late = false;
            burst.unorderedArrived(hub.clocks.now());
        } else if (transaction == 0) {
            Instant now = hub.clocks.now();
            late = commitTime.plus(CATCHING_UP).isBefore(now);
            burst.transactionStarted(commitTime, now);
        }
        sliceBytes += length;
        transactionBytes = (transaction == 0 ? 0 : transactionBytes) + length;
        return late || transactionBytes > hub.limits.maxLag() / 16;
    }

    /** Any role can write a marker that is not verified, so only the 1st, 2nd, 4th and so on are logged. */
    private void log(GapMarker marker) {
        if (marker.trust() == GapMarker.Trust.VERIFIED) {
            hub.verifiedGaps.incrementAndGet();
            LOG.warn("A relay says that {}", marker.text());
        } else if (Long.bitCount(hub.unverifiedGaps.incrementAndGet()) == 1) {
            LOG.warn(
                    "Unverified gap marker {} since the start: {}. Listeners get a WARNING and stay connected. To have a relay's "
                            + "markers end them, give the relay and the gateway the same --gap-key.",
                    hub.unverifiedGaps,
                    marker.text());
        }
    }

    /** It names no channel that could be trusted, and any role can write one, so no listener is ended for it. */
    private void log(Rejection rejection) {
        if (Long.bitCount(hub.rejections.incrementAndGet()) == 1) {
            LOG.warn("Malformed record {} since the start, {}: {}", hub.rejections, rejection.id(), rejection.reason());
        }
    }

    private void wakeListeners() {
        Map<Executor, List<Runnable>> byExecutor = new LinkedHashMap<>();
        for (LogPlace place : toWake) {
            byExecutor
                    .computeIfAbsent(place.listener.executor(), first -> new ArrayList<>())
                    .add(place.listener.wake());
        }
        toWake.clear();
        writing = CompletableFuture.allOf(byExecutor.entrySet().stream()
                .map(each -> CompletableFuture.runAsync(() -> each.getValue().forEach(Runnable::run), each.getKey()))
                .toArray(CompletableFuture<?>[]::new));
    }
}
