package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Publication;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.history.QueuePoint;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Turns points in one hub's log into {@link Place}s, from which any hub can resume. */
record PlaceMaker(Hub hub, int id) {
    /** Another hub has had a notification by this long after ours, so a point that is later need not name it. */
    private static final Duration APART = Duration.ofSeconds(2);

    /** For a listener that has had all that is in the log. Call it under the hub's lock. */
    Place atEnd(HubState state, @Nullable Entry lastStock) {
        Entry.Before end = state.end();
        return place(end.wal(), point(end.queue(), state.log.end(), lastStock), hub.clocks.now());
    }

    Place place(Position wal, @Nullable QueuePoint point, Instant time) {
        return new Place(hub.hear().wal() || point == null ? wal : null, time, point);
    }

    /** {@code lastStock} is the last uncopied notification that the listener has had, if that is known. */
    @Nullable
    QueuePoint point(@Nullable QueueArrival next, long sequence, @Nullable Entry lastStock) {
        if (next == null) {
            return null;
        }
        if (lastStock != null
                && lastStock.kind == Entry.Kind.UNCOPIED
                && lastStock.item instanceof Publication last
                && last.arrival().queue() == next.queue()
                && last.arrival().latest().plus(APART).isAfter(next.earliest())) {
            return new QueuePoint(next.queue(), last.arrival().earliest(), id, sequence, QueuePoint.fingerprint(last));
        }
        return new QueuePoint(next.queue(), next.earliest(), id, sequence, 0);
    }
}
