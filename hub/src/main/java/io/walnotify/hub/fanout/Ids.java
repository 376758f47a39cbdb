package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.history.QueuePoint;
import io.walnotify.hub.history.Since;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Says where each notification takes one listener, once a notification's own id no longer says that. It does until the listener has heard
 * something from the primary's queue, so one that hears only the WAL can resume anywhere. For its listener's thread.
 */
final class Ids {
    private final Hub hub;
    private boolean hearsQueue;
    private @Nullable Entry lastStock;

    /** It has had the WAL up to here on another connection, although this hub may have put a stock notification before that. */
    private @Nullable Position resumedAfter;

    private @Nullable Place whilePast;

    Ids(Hub hub) {
        this.hub = hub;
    }

    void reset() {
        hearsQueue = false;
        lastStock = null;
        resumedAfter = null;
    }

    void resumedFrom(Start start) {
        hearsQueue |= start.since() instanceof Since.WithQueue;
        resumedAfter = start.wal();
    }

    /** Notes that the next items are from the WAL's history, and so before all that is unread in the log. Call it under the hub's lock. */
    void readingPast(HubState state, @Nullable Entry next) {
        whilePast = null;
        if (hearsQueue) {

            whilePast = inQueue(
                    next == null
                            ? hub.places.point(state.end().queue(), state.log.end(), lastStock)
                            : hub.places.point(next.queueBefore, next.sequence - 1, lastStock));
        }
    }

    /** Null, here and below, if the notification's own id says all. */
    @Nullable
    Place afterPast() {
        return whilePast;
    }

    @Nullable
    Place after(Entry entry) {
        if (!(entry.item instanceof Publication sent) || sent.origin() != Publication.Origin.STOCK) {
            return hearsQueue ? inQueue(hub.places.point(entry.queueBefore, entry.sequence, lastStock)) : null;
        }
        hearsQueue = true;
        lastStock = entry;
        Position wal = resumedAfter != null && resumedAfter.isAfter(sent.position()) ? resumedAfter : sent.position();
        return hub.places.place(
                wal,
                hub.places.point(sent.arrival(), entry.sequence, entry),
                sent.fields().time());
    }

    /** Call it under the hub's lock. */
    Place atEnd(HubState state) {
        Place end = hub.places.atEnd(state, lastStock);
        return hearsQueue || end.wal() == null ? end : new Place(end.wal(), end.time(), null);
    }

    private static @Nullable Place inQueue(@Nullable QueuePoint point) {
        return point == null ? null : new Place(null, Instant.EPOCH, point);
    }
}
