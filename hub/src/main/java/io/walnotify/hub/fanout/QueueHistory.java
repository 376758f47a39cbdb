package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Publication;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.history.History;
import io.walnotify.hub.history.QueuePoint;
import io.walnotify.hub.history.Since;
import io.walnotify.hub.source.SourceEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The past stock notifications that have no copy in the WAL. They stay in the live log, where a listener that resumes is simply moved back.
 *
 * <p>The queue keeps nothing for a connection that was not listening. So the hub <em>vouches</em> for a channel only from the latest of three
 * points: its own LISTEN, the end of its last outage, and the last notification that it has dropped. The caller holds the hub's lock.
 */
final class QueueHistory {
    /** A point from which nothing is missing: in the log, by the primary's clock and WAL, and by the hub's clock. */
    private record Reach(long sequence, Instant byPrimary, Position inWal, Instant byHub) {}

    /** What a start is owed, and whether nothing of that is missing from a reach on. */
    private record Range(Predicate<Entry> includes, Predicate<Reach> isCoveredBy) {}

    /** Tells this hub's sequence numbers from any other's. */
    final int id;

    private final NotificationLog log;
    private final History.@Nullable Limits limits;
    private final Clocks clocks;
    private final Deque<Entry> kept = new ArrayDeque<>();
    private final Map<String, Reach> reaches = new HashMap<>();
    private @Nullable QueueArrival latest;
    private Instant lastDropped = Instant.MIN;

    /** Null during an outage. */
    private @Nullable Reach unbroken;

    /** Without {@code limits}, it keeps nothing. */
    QueueHistory(NotificationLog log, History.@Nullable Limits limits, Clocks clocks) {
        this.log = log;
        this.limits = limits;
        this.clocks = clocks;
        id = Long.hashCode(
                clocks.nanoTime() * 0x9E3779B97F4A7C15L + clocks.now().toEpochMilli());
    }

    /** The last word from the queue. */
    @Nullable
    QueueArrival latest() {
        return latest;
    }

    void arrived(QueueArrival arrival) {
        latest = arrival;
    }

    void take(SourceEvent.QueueNews news) {
        if (news instanceof SourceEvent.QueueQuiet quiet) {
            latest = quiet.arrival();
        } else if (news instanceof SourceEvent.Listened listened) {
            if (limits != null) {
                reaches.computeIfAbsent(listened.channel(), first -> reachAt(listened.arrival()));
            }
        } else if (news instanceof SourceEvent.Unlistened unlistened) {
            reaches.remove(unlistened.channel());
        } else {
            reaches.clear();
        }
    }

    private Reach reachAt(QueueArrival arrival) {
        return new Reach(log.skipNumber(), arrival.latest(), arrival.by(), clocks.now());
    }

    /** Says whether every stock notification gets here now. What came before a break may be of commits that the server has lost. */
    void setUnbroken(boolean isUnbroken) {
        unbroken = !isUnbroken || latest == null ? null : unbroken == null ? reachAt(latest) : unbroken;
    }

    /** How far back it is complete, for a channel that has been listened to all along. */
    Duration reach() {
        if (unbroken == null) {
            return Duration.ZERO;
        }
        return Duration.between(lastDropped.isAfter(unbroken.byHub()) ? lastDropped : unbroken.byHub(), clocks.now());
    }

    /** Only a notification that has come after this sequence number may be delivered to a listener that resumes. */
    long unbrokenAfter() {
        return unbroken == null ? log.end() : unbroken.sequence();
    }

    /** Takes every entry on a channel's list of uncopied notifications, since a listener cannot be moved back over a missing one. */
    void keep(Entry entry) {
        if (limits != null) {
            log.keep(entry);
            kept.add(entry);
        }
    }

    /** Notes that the entry with this number has a copy after all, as a relay writes them. */
    void copiedLate(Entry copy) {
        Entry entry = lastOf(copy.item.channel());
        while (entry != null && entry.sequence > copy.twin) {
            entry = entry.previous;
        }
        if (entry != null && entry.sequence == copy.twin) {
            entry.copiedAt = copy.sequence;
        }
    }

    /** Drops what it has no room for. */
    void trim() {
        if (limits != null) {
            while (!kept.isEmpty() && log.keptFootprint() > limits.memory().limit()) {
                dropOldest();
            }
            limits.memory().setHeld(log.keptFootprint());
        }
    }

    void expire() {
        if (limits != null) {
            Instant oldest = clocks.now().minus(limits.length()).minus(History.GRACE);
            while (!kept.isEmpty() && sent(kept.element()).fields().time().isBefore(oldest)) {
                dropOldest();
            }
            trim();
        }
    }

    private void dropOldest() {
        Entry entry = kept.remove();
        Publication sent = sent(entry);
        if (entry.kind == Entry.Kind.UNCOPIED) {
            Reach after = new Reach(
                    entry.sequence,
                    sent.arrival().latest().plusNanos(1),
                    sent.arrival().by(),
                    sent.fields().time().plusNanos(1));
            reaches.computeIfPresent(sent.channel(), (channel, before) -> later(before, after));
        }
        lastDropped = sent.fields().time();
        log.stopKeeping(entry);
    }

    /** Whether it has every stock notification on a channel that a start is owed. */
    boolean vouchesFor(String channel, Start start) {
        Reach reach = reaches.get(channel);
        return reach != null && unbroken != null && rangeOf(start).isCoveredBy().test(later(reach, unbroken));
    }

    /** For each of the channels that resume together, the sequence number after which it has to read. */
    Map<String, Long> find(Collection<String> channels, Start start) {
        Range range = rangeOf(start);
        int last = start.since() instanceof Since.WithQueue id && id.queue().hub() != this.id
                ? id.queue().last()
                : 0;
        long lastHeard = Long.MAX_VALUE;
        Map<String, Long> after = new HashMap<>();
        for (String channel : channels) {
            // Of equal notifications it takes the first, and only where no earlier one can be missing.
            boolean hasLast = last != 0 && vouchesFor(channel, start);
            long first = log.end() + 1;
            for (Entry entry = lastOf(channel); entry != null && entry.kept; entry = entry.previous) {
                if (entry.kind != Entry.Kind.UNCOPIED) {
                    continue;
                }
                if (entry.twin <= unbrokenAfter() || !range.includes().test(entry)) {
                    break;
                }
                first = entry.sequence;
                lastHeard =
                        hasLast && QueuePoint.fingerprint(sent(entry)) == last ? Math.min(lastHeard, first) : lastHeard;
            }
            after.put(channel, first - 1);
        }
        long heard = lastHeard == Long.MAX_VALUE ? 0 : lastHeard;
        after.replaceAll((channel, sequence) -> Math.max(sequence, heard));
        return after;
    }

    private Range rangeOf(Start start) {
        if (start.since() instanceof Since.WithQueue marked) {
            QueuePoint point = marked.queue();
            return point.hub() == id
                    ? new Range(
                            entry -> entry.sequence > point.sequence(), reach -> reach.sequence() <= point.sequence())
                    : new Range(
                            entry -> !sent(entry).arrival().latest().isBefore(point.time()),
                            reach -> latest != null
                                    && latest.queue() == point.queue()
                                    && !reach.byPrimary().isAfter(point.time()));
        }
        if (start.since() instanceof Since.Ago ago) {
            Instant time = start.asked().minus(ago.length());
            return new Range(
                    entry -> !sent(entry).fields().time().isBefore(time),
                    reach -> !reach.byHub().isAfter(time));
        }
        Position position = start.wal();
        return position == null
                ? new Range(entry -> true, reach -> false)
                : new Range(
                        entry -> !position.isAfter(entry.item.position())
                                || sent(entry).arrival().by().isAfter(position),
                        reach -> !reach.inWal().isAfter(position));
    }

    /** The last entry on a channel's list of uncopied notifications. */
    @Nullable
    Entry lastOf(String channel) {
        ChannelLog list = log.find(NotificationLog.uncopied(channel));
        return list == null ? null : list.last;
    }

    private static Reach later(Reach one, Reach other) {
        return new Reach(
                Math.max(one.sequence(), other.sequence()),
                one.byPrimary().isAfter(other.byPrimary()) ? one.byPrimary() : other.byPrimary(),
                (one.sequence() > other.sequence() ? one : other).inWal(),
                one.byHub().isAfter(other.byHub()) ? one.byHub() : other.byHub());
    }

    private static Publication sent(Entry entry) {
        return (Publication) entry.item;
    }
}
