package io.walnotify.hub.source;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Position;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Says how far a slot may be confirmed if it is to trail its stream by a given time. It does no I/O. */
final class SlotTrail {
    private static final Duration CLOSEST_MARKS = Duration.ofMillis(250);
    private static final int MOST_MARKS = 10_000;

    /** All before this position had happened by this time. */
    private record Mark(Position position, Instant time) {}

    private final Duration length;
    private final Duration spacing;
    private final Deque<Mark> marks = new ArrayDeque<>();
    private final Deque<Position> expired = new ArrayDeque<>();
    private @Nullable Position boundary;
    private @Nullable Instant committed;

    SlotTrail(Duration length) {
        this.length = length;
        this.spacing = Collections.max(List.of(CLOSEST_MARKS, length.dividedBy(MOST_MARKS)));
    }

    /**
     * Takes the stream's next events. They count from now, so that those of a standby that lags are kept as long as any. What is
     * read again after a restart counts from its commit, or each restart would keep the slot where it is for another period.
     */
    void add(List<Event> events, boolean readAgain, Instant now) {
        for (Event event : events) {
            if (event instanceof Notification notification && notification.ordered()) {
                committed = notification.time();
            } else if (!event.position().insideTransaction()) {
                boundary = event.position();
                if (readAgain && committed != null && committed.isBefore(now)) {
                    mark(boundary, committed);
                }
                committed = null;
            }
        }
        if (!readAgain && boundary != null) {
            mark(boundary, now);
        }
    }

    private void mark(Position position, Instant time) {
        Mark last = marks.peekLast();
        if (last == null
                || (position.isAfter(last.position())
                        && !time.isBefore(last.time().plus(spacing)))) {
            marks.add(new Mark(position, time));
        }
    }

    /** The furthest position that has become old enough since the last call, and has at least {@code margin} bytes of such WAL after it. */
    Optional<Position> takeExpired(Instant now, long margin) {
        while (!marks.isEmpty() && !marks.element().time().plus(length).isAfter(now)) {
            expired.add(marks.remove().position());
        }
        Position furthest = null;
        while (!expired.isEmpty()
                && expired.getLast().lsn().bytesAfter(expired.element().lsn()) >= margin) {
            furthest = expired.remove();
        }

        return Optional.ofNullable(furthest);
    }
}
