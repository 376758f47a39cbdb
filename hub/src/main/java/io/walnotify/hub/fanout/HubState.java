package io.walnotify.hub.fanout;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Hear;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.History;
import io.walnotify.hub.source.SourceEvent;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All that the hub's lock guards. Each method that appends adds those who must be woken for it to a list. */
final class HubState {
    private static final String BROKE = "the feed broke, so notifications may be missed. ";
    private static final String QUEUE_LOST = BROKE + "The primary's queue was lost.";

    private static final String UNCAPTURED =
            "stock NOTIFY is no longer all captured, so this listener's patterns would miss some.";

    final NotificationLog log = new NotificationLog();
    final Availability availability;
    final Places places;
    final @Nullable History history;
    final QueueHistory queue;
    final AwaitedNotifications awaited = new AwaitedNotifications();

    /** Whether any listener has asked for ids. */
    boolean needsIds;

    /** How often the histories have started anew. */
    long restarts;

    private final Clocks clocks;

    /** In use while the hub reads both the WAL and the queue. */
    private final CopyMatcher matcher;

    /** The last end of a transaction that has been read from the WAL. */
    private Position boundary = new Position(0, 1, Lsn.ZERO, 0);

    /** How far it has been read, which may be inside a transaction. */
    private Position read = boundary;

    /** Meanwhile, an id at the boundary would have a listener that resumes hear the start of the transaction again. */
    private boolean insideTransaction;

    /** Nothing has been left out after this sequence number. */
    private long completeAfter = LogPlace.NEVER;

    /** The same for what only the queue carries. */
    private long queueCompleteAfter = LogPlace.NEVER;

    /** Every stock notification after this number is to have a copy. */
    private long copiedAfter = LogPlace.NEVER;

    private boolean servedPatterns;

    /** The WAL is known to have nothing from the boundary up to here. */
    private Lsn quietUntil = Lsn.ZERO;

    HubState(Hear hear, FanOutLimits limits, @Nullable Histories histories, Predicate<String> isWanted, Clocks clocks) {
        history = histories == null ? null : histories.wal();
        queue = new QueueHistory(log, histories == null ? null : histories.queue(), clocks);
        this.clocks = clocks;
        places = new Places(log, limits, clocks);
        availability = new Availability(hear);
        matcher = new CopyMatcher(isWanted, availability::copiesSuffice);
    }

    /** Throws if a LISTEN that was sent when the log ended there has missed something. */
    void requireCompleteAfter(long sequence, Hearing hearing) {
        if (sequence < completeAfter || (hearing == Hearing.QUEUE && sequence < queueCompleteAfter)) {
            Availability.Outage outage = availability.outage();
            throw new Denial(
                    Denial.Reason.FEED_BROKEN,
                    "the feed broke before LISTEN committed. " + (outage == null ? "It is back now." : outage.cause()));
        }
    }

    /** Where a listener stands that has had all that is in the log. */
    Entry.Before end() {
        CopyMatcher.Waiting waiting = matcher.oldestWaiting();
        if (waiting != null && waiting.sequence() <= copiedAfter) {
            return new Entry.Before(read, waiting.sent().arrival());
        }
        return new Entry.Before(
                read, availability.hear().stock() && !availability.copiesSuffice() ? queue.latest() : null);
    }

    /** Whether it is known of every stock notification up to a sequence number whether it has a copy. */
    boolean hasMatchedUpTo(long sequence) {
        CopyMatcher.Waiting waiting = matcher.oldestWaiting();
        return waiting == null || waiting.sequence() > sequence;
    }

    Position boundary() {
        return boundary;
    }

    private boolean matches() {
        return availability.hear() == Hear.BOTH;
    }

    boolean hasPlacesOn(String channel) {
        return log.hasPlaces(channel) || log.hasPlaces(NotificationLog.uncopied(channel));
    }

    /** Returns the number of the entry's transaction, which starts with it if {@code transaction} is zero. */
    long appendFromWal(
            Item item, @Nullable Instant committed, long transaction, boolean inBurst, List<LogPlace> toWake) {
        if (history != null) {
            history.add(item, committed);
            queue.trim();
        }
        insideTransaction = item.position().insideTransaction();
        CopyMatcher.Twin twin = new CopyMatcher.Twin(item instanceof GapMarker ? Entry.Kind.GAP : Entry.Kind.WAL, 0);
        if (item instanceof Publication sent && sent.origin() == Publication.Origin.COPY) {
            twin = !matches()
                    ? new CopyMatcher.Twin(Entry.Kind.COPY, 0)
                    : matcher.copy(sent, log.end() + 1, clocks.nanoTime());
        }
        long number = append(item, twin.kind(), transaction, twin.sequence(), inBurst, toWake);
        read = item.position();
        return number;
    }

    long appendFromQueue(SourceEvent.StockNotified stock, long transaction, boolean inBurst, List<LogPlace> toWake) {
        Position position =
                availability.hear().wal() ? boundary : stock.arrival().by();
        Publication sent = Publication.stock(stock.heard(), stock.arrival(), clocks.now(), position);
        long sequence = log.end() + 1;
        queue.arrived(stock.arrival());
        if (matches()) {
            matcher.stock(sent, sequence, clocks.nanoTime());
        }
        long number = append(sent, Entry.Kind.QUEUED, transaction, 0, inBurst, toWake);
        if (!matches() && (needsIds || history != null)) {
            append(sent, Entry.Kind.UNCOPIED, 0, sequence, true, toWake);
        }
        appendUncopied(toWake);
        return number;
    }

    /** For a subscription that turns from the queue to the copies at {@code turn}, and would otherwise hear neither of a pair. */
    void repeatCopiesAhead(Predicate<Publication> awaited, long after, long turn) {
        List<LogPlace> toWake = new ArrayList<>();
        for (Publication copy : matcher.copiesAhead(after)) {
            if (awaited.test(copy)) {
                append(copy, Entry.Kind.PASSED_COPY, 0, turn, true, toWake);
            }
        }
        wake(toWake);
    }

    static void wake(List<LogPlace> places) {
        places.forEach(place -> place.listener.executor().execute(place.listener.wake()));
    }

    /** Whether all that has committed before a place is in the log. That may show some stock notifications to be uncopied. */
    boolean hasRead(Lsn place, Function<Position, Lsn> sourceQuietUntil) {
        quietUntil = insideTransaction ? Lsn.ZERO : sourceQuietUntil.apply(boundary);
        List<LogPlace> toWake = new ArrayList<>();
        appendUncopied(toWake);
        wake(toWake);
        return !place.isAfter(boundary.lsn().max(quietUntil));
    }

    void restartAt(SourceEvent.HistoryStarted started) {
        boundary = started.start().insideTransaction() ? boundary : started.start();
        read = started.start();
        quietUntil = Lsn.ZERO;
        matcher.dropCopiesAfter(started.start());
        if (history != null) {
            history.restart(started.start(), started.completeSince(), started.clockAhead());
        }
    }

    void reach(Position position, List<LogPlace> toWake) {
        boundary = position;
        read = position;
        quietUntil = Lsn.ZERO;
        insideTransaction = false;
        if (history != null) {
            history.extendTo(position);
        }
        appendUncopied(toWake);
    }

    private void appendUncopied(List<LogPlace> toWake) {
        while (matches()) {
            CopyMatcher.Waiting next = matcher.nextUncopied(
                    insideTransaction ? Lsn.ZERO : boundary.lsn().max(quietUntil), log.end() + 1, clocks.nanoTime());
            if (next == null) {
                return;
            }
            boolean mayBeLost = next.sequence() < queueCompleteAfter
                    || next.sent().arrival().by().timeline() < boundary.timeline();
            if (mayBeLost) {
                // It came before a break that was passed over, or has yet to be noticed. Either the server has lost it,
                // or the break hid others like it.
                completeAfter = LogPlace.NEVER;
                queue.setUnbroken(false);
                places.endAll(any -> true, new Denial(Denial.Reason.FEED_BROKEN, QUEUE_LOST));
            }
            append(next.sent().at(boundary), Entry.Kind.UNCOPIED, 0, next.sequence(), true, toWake);
            if (mayBeLost || availability.copiesSuffice()) {
                availability.sawUncopied();
                applyAvailability();
            }
        }
    }

    private long append(
            Item item, Entry.Kind kind, long transaction, long twin, boolean inBurst, List<LogPlace> toWake) {
        Entry.Before before =
                kind == Entry.Kind.UNCOPIED ? new Entry.Before(read, ((Publication) item).arrival()) : end();
        Entry entry = log.append(item, kind, transaction, twin, inBurst, before);
        offer(entry, toWake);
        if (kind == Entry.Kind.LATE_COPY) {
            queue.copiedLate(entry);
        } else if (history != null && (kind == Entry.Kind.UNCOPIED || kind == Entry.Kind.PASSED_COPY)) {
            queue.keep(entry);
            queue.trim();
            history.trim();
        }
        if (kind.isFromWal()) {
            log.repeatForPatterns(entry, repeated -> offer(repeated, toWake));
        }
        awaited.offer(entry);
        return entry.transaction;
    }

    private void offer(Entry entry, List<LogPlace> toWake) {
        long now = clocks.nanoTime();
        for (LogPlace place : entry.channel.places()) {
            if (place.offer(entry, now)) {
                toWake.add(place);
            }
        }
    }

    /** Ends the listeners if the availability has changed so that they cannot be served. */
    void applyAvailability() {
        Availability.Outage outage = availability.outage();
        if (!availability.isQueueHeard()) {
            queueCompleteAfter = LogPlace.NEVER;
        } else if (queueCompleteAfter == LogPlace.NEVER) {
            queueCompleteAfter = log.skipNumber();
            restarts++;
            matcher.startCounting();
        }
        copiedAfter = availability.copiesSuffice() ? Math.min(copiedAfter, log.end()) : LogPlace.NEVER;
        queue.setUnbroken(outage == null && availability.isQueueHeard());
        if (outage == null) {
            if (completeAfter == LogPlace.NEVER) {
                completeAfter = log.skipNumber();
                restarts++;
                // They came while the sources were starting, before anyone could listen.
                matcher.dropWaiting();
            }
            if (availability.copiesSuffice() && !availability.isQueueHeard()) {
                places.endAll(place -> place.needsQueue, new Denial(Denial.Reason.FEED_BROKEN, QUEUE_LOST));
            }
            if (servedPatterns && !availability.servesPatterns()) {
                places.endAll(place -> !place.patterns.isEmpty(), new Denial(Denial.Reason.FEED_BROKEN, UNCAPTURED));
            }
            servedPatterns = availability.servesPatterns();
            return;
        }
        completeAfter = LogPlace.NEVER;
        matcher.dropWaiting();
        String consequence = outage.reason() == Denial.Reason.STALE
                ? "the feed is stale, so notifications are not arriving. "
                : BROKE;
        places.endAll(any -> true, new Denial(outage.reason(), consequence + outage.cause()));
    }
}
