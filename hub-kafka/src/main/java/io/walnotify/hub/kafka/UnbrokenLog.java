package io.walnotify.hub.kafka;

import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Denial;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogCursor;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds batches in the part of the log that leads to the gateway's feed without a break. What lies before a break may have commits
 * that the server has lost, at the same positions as others after it. So a stretch is read to its end once before it is used.
 */
final class UnbrokenLog {
    @FunctionalInterface
    private interface Search {
        Optional<LogTopic.Stored> in(LogTopic.Range range) throws InterruptedException;
    }

    private final LogTopic topic;
    private final LongSupplier feedStart;
    private long knownFeedStart = -1;

    /** From this offset on there is no break. */
    private long checkedFrom;

    /** The offset of the last break, and the position that the log had reached before it. */
    private long lastBreak;

    private @Nullable Position beforeBreak;

    /** {@code feedStart} gives the offset from which the feed has read every batch. */
    UnbrokenLog(LogTopic topic, LongSupplier feedStart) {
        this.topic = topic;
        this.feedStart = feedStart;
    }

    /** Whether it is known that there is no break after an offset. */
    boolean includes(long offset) {
        return knownFeedStart == feedStart.getAsLong() && offset >= checkedFrom;
    }

    /**
     * As {@link LogTopic#lastThat}.
     *
     * @param point what is looked for, for the refusal if there is no such batch
     */
    LogTopic.Stored lastThat(Predicate<LogBatch> test, LogTopic.Range range, String point) throws InterruptedException {
        return find(searched -> topic.lastThat(test, searched), range, point);
    }

    /** The first batch after the last break. */
    LogTopic.Stored first(LogTopic.Range range) throws InterruptedException {
        Search first = searched -> {
            topic.seek(searched.start());
            return Optional.ofNullable(topic.nextBefore(searched.end()));
        };
        return find(first, range, "its own end");
    }

    private LogTopic.Stored find(Search search, LogTopic.Range range, String point) throws InterruptedException {
        long start = feedStart.getAsLong();
        if (start != knownFeedStart) {
            knownFeedStart = start;
            checkedFrom = start;
            lastBreak = 0;
            beforeBreak = null;
        }
        while (true) {
            long searchedFrom = Math.max(range.start(), lastBreak);
            Optional<LogTopic.Stored> found = search.in(new LogTopic.Range(searchedFrom, range.end()));
            if (found.isEmpty()) {
                throw beforeBreak != null && searchedFrom == lastBreak
                        ? hole(beforeBreak)
                        : Denial.outOfReach(topic + " starts after " + point);
            }
            if (found.get().next() > checkedFrom || isUnbrokenAfter(found.get(), range.end())) {
                return found.get();
            }
        }
    }

    /** A repeat may turn out to be other WAL, so this reads on until the log has come as far as it had before. */
    private boolean isUnbrokenAfter(LogTopic.Stored first, long end) throws InterruptedException {
        LogCursor cursor = new LogCursor(first.batch());
        long from = first.offset();
        topic.seek(from);
        LogTopic.Stored stored;
        do {
            stored = topic.nextBefore(end);
            if (stored == null) {
                throw stillRepeating();
            }
            if (!cursor.isContinuedBy(stored.batch())) {
                beforeBreak = cursor.reached();
                lastBreak = stored.offset();
                from = lastBreak;
                cursor = new LogCursor(stored.batch());
            }
            cursor.advance(stored.batch());
        } while (stored.next() <= checkedFrom
                || cursor.reached().isAfter(stored.batch().end()));
        checkedFrom = from;
        return from == first.offset();
    }

    /** For a topic that ends short of where it has been before. */
    WalNotifyException stillRepeating() {
        return new WalNotifyException(
                WalNotifyException.Kind.UNAVAILABLE, "The connector is still repeating a part of " + topic + ".");
    }

    Denial hole(Position after) {
        return Denial.cannotResume("The log in " + topic + " has a hole after " + after.lsn()
                + ". The connector's offset was reset, the server lost commits, or records were dropped.");
    }
}
