package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.hub.Denial;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.fanout.Admission.Verdict;
import io.walnotify.hub.history.History;
import io.walnotify.hub.history.Since;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The part of an {@link Admission} that finds out what ids and durations stand for, and remembers that until the transaction ends. */
final class Starts {
    static final String NO_HISTORY =
            "This gateway keeps no history, so it cannot resume. Start it with --history or --kafka.";

    /** How long a hub may take to catch up with an id that another has delivered. */
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final Hub hub;
    private final Patience patience;
    private final Gaps gaps;
    private Map<String, Start> found = Map.of();

    /** What the waiting requests have asked for and not yet used. */
    private @Nullable CompletableFuture<Optional<Position>> search;

    private @Nullable Position historyEnd;
    private long logEnd = LogPlace.NEVER;

    /** Set while {@code search} is for the history's start, in place of one that it does not have. */
    private boolean fallsBack;

    Starts(Hub hub, Patience patience, Gaps gaps) {
        this.hub = hub;
        this.patience = patience;
        this.gaps = gaps;
    }

    /** Throws if the channels cannot resume, unless that is only to be reported. */
    Verdict find(String since, Collection<String> channels, OnGap onGap) {
        Verdict verdict = found.containsKey(since) ? Verdict.SERVE : search(since, onGap);
        if (verdict instanceof Verdict.Serve && onGap == OnGap.REFUSE) {
            Start start = of(since);
            hub.update(state -> {
                Position wal = start.wal();
                for (String channel : channels) {
                    if (wal != null) {
                        historyOf(state).requireNoGap(wal, channel);
                    }
                }
                checkQueue(state, channels, start);
            });
        }
        return verdict;
    }

    private Verdict search(String text, OnGap onGap) {
        // A standby's replay goes back when one of its backends crashes, so the history may be ahead of it.
        Position end = hub.get(this::furthest);
        historyEnd = historyEnd == null || historyEnd.timeline() != end.timeline() || historyEnd.isAfter(end)
                ? end
                : historyEnd;
        Since since = Since.parse(text);
        if (!hub.serverCheck.hasShown(requireNonNull(hub.availability.server()), historyEnd, patience.since())) {
            return patience.waitUpTo(TIMEOUT, null, "The server has not shown the gateway's history again.");
        }
        logEnd = Math.min(logEnd, hub.log.end());
        // The notification that another hub's id names may still be waiting for its copy here.
        if (since instanceof Since.WithQueue id
                && id.queue().last() != 0
                && !hub.get(state -> id.queue().hub() == state.queue.id || state.hasMatchedUpTo(logEnd))) {
            return patience.waitUpTo(TIMEOUT, null, "The gateway has not read the WAL as far as the primary's queue.");
        }
        Since inWal = since.inWal();
        Position wal = null;
        if (hub.hear().wal()) {
            CompletableFuture<Optional<Position>> result = search == null ? lookUp(inWal) : search;
            search = result.isDone() ? null : result;
            if (!result.isDone()) {
                return patience.waitUpTo(TIMEOUT, result, "The history has not been read.");
            }
            try {
                wal = Patience.resultOf(result).orElse(null);
            } catch (Denial denial) {
                if (fallsBack || denial.reason() != Denial.Reason.CANNOT_RESUME || onGap == OnGap.REFUSE) {
                    throw fallsBack ? new Denial(Denial.Reason.NOT_READY, String.valueOf(denial.getMessage())) : denial;
                }
                gaps.found(denial, onGap);
                fallsBack = true;
                search = hub.get(state -> historyOf(state).oldest()).thenApply(Optional::of);
                return search(text, onGap);
            }
            if (wal == null) {
                return patience.waitUpTo(
                        TIMEOUT,
                        null,
                        "This gateway has not reached " + Printable.quote(text)
                                + ". Its standby may be behind, or the id may be from another cluster.");
            }
        } else if (inWal != null && !(inWal instanceof Since.Ago)) {
            gaps.found(
                    Denial.cannotResume(
                            "The point to resume from is in the WAL, and this gateway hears only stock NOTIFY."),
                    onGap);
        }
        fallsBack = false;
        put(text, new Start(since, patience.firstAsked(), wal, onGap));
        return Verdict.SERVE;
    }

    /** The furthest place that has been delivered from. */
    private Position furthest(HubState state) {
        Position wal = historyOf(state).end();
        QueueArrival stock = hub.availability.isQueueHeard() ? state.queue.latest() : null;
        return stock != null
                        && (!hub.hear().wal()
                                || (stock.by().timeline() == wal.timeline()
                                        && stock.by().isAfter(wal)))
                ? stock.by()
                : wal;
    }

    private CompletableFuture<Optional<Position>> lookUp(@Nullable Since inWal) {
        try {
            if (inWal == null) {
                throw Denial.cannotResume("The point to resume from is of a gateway that did not read the WAL.");
            }
            return hub.get(state -> historyOf(state).find(inWal, patience.firstAsked(), patience.since()));
        } catch (Denial denial) {
            return CompletableFuture.failedFuture(denial);
        }
    }

    /**
     * Deals with stock notifications that the hub cannot vouch for. A listener that has heard only the WAL is merely warned, so that it can
     * resume on any gateway. Call it under the hub's lock.
     */
    void checkQueue(HubState state, Collection<String> channels, Start start) {
        boolean required =
                start.since() instanceof Since.WithQueue || !hub.hear().wal();
        if (!required && (!hub.hear().stock() || hub.availability.copiesSuffice())) {
            return;
        }
        if (channels.stream()
                .anyMatch(channel -> !ChannelPattern.isKey(channel)
                        && !channel.equals(Subscription.POSITION_CHANNEL)
                        && !state.queue.vouchesFor(channel, start))) {
            String cause =
                    "has not listened for stock NOTIFY on the channel without a break since then, or has dropped some from its history";
            if (required) {
                gaps.found(Denial.cannotResume("The gateway " + cause + "."), start.onGap());
            } else {
                gaps.warn(
                        "the WAL is resumed whole, but earlier calls of stock NOTIFY and pg_notify() may be missing. The gateway "
                                + cause);
            }
        }
    }

    private static History historyOf(HubState state) {
        if (state.history == null) {
            throw Denial.cannotResume(NO_HISTORY);
        }
        return state.history;
    }

    private void put(String since, Start start) {
        found = found.isEmpty() ? new HashMap<>(2) : found;
        found.put(since, start);
    }

    /** Where a channel starts that was served under this value. */
    Start of(String since) {
        Start start = found.get(since);
        if (start == null) {
            throw notFound();
        }
        return start;
    }

    static Denial notFound() {
        return Denial.cannotResume("a LISTEN has committed, and the gateway has not found where it resumes.");
    }

    void stopAsking() {
        search = null;
        historyEnd = null;
        logEnd = LogPlace.NEVER;
        fallsBack = false;
    }

    void transactionEnded() {
        found = Map.of();
    }
}
