package io.walnotify.hub.history;

import static java.util.Objects.requireNonNull;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Publication;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A point up to which a listener has had everything. It has at least one of its two parts.
 *
 * @param wal null on a hub that does not read the WAL
 * @param time when the listener had come that far
 * @param queue null if the WAL has all that the listener hears
 */
public record Place(
        @Nullable Position wal, Instant time, @Nullable QueuePoint queue) {
    /** The part in the WAL of what {@link #id} has given. Empty if it has none, or if the text is something else. */
    public static Optional<Position> walOf(String id) {
        try {
            return Since.parse(id).inWal() instanceof Since.Reported reported
                    ? Optional.of(reported.position())
                    : Optional.empty();
        } catch (Denial malformed) {
            return Optional.empty();
        }
    }

    public Since since() {
        Since.Reported reported = wal == null ? null : new Since.Reported(wal, time);
        return queue == null ? requireNonNull(reported) : new Since.WithQueue(reported, queue);
    }

    /** What {@link Since#parse} reads. */
    public String id() {
        return wal == null ? requireNonNull(queue).id() : withQueue(new Since.Reported(wal, time).id());
    }

    /** The id of a notification that takes a listener to this place. One from the WAL keeps its own as the first part. */
    public String idOf(Publication sent) {
        return sent.origin() == Publication.Origin.STOCK
                ? id()
                : withQueue(sent.fields().id());
    }

    private String withQueue(String id) {
        return queue == null ? id : id + '-' + queue.id();
    }

    /** As a notification with its id for a payload. */
    public Publication toPublication(String channel, Position position) {
        return Publication.of(
                new Notification(id(), channel, id(), null, Map.of(), 0, 0, time, false, false, position));
    }
}
