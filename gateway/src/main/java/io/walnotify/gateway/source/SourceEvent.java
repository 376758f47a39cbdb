package io.walnotify.gateway.source;

import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Content;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** What a {@link NotificationSource} reports. */
public sealed interface SourceEvent {
    /** Whether this says how the source is, rather than what it has read. */
    default boolean isState() {
        return this instanceof Ready || this instanceof Unavailable || this instanceof StockUnavailable;
    }

    /**
     * From here on, no notification is left out. It comes again whenever the server is another.
     *
     * @param server the one on which the notifications' transactions are visible
     */
    record Ready(ServerIdentity server) implements SourceEvent {}

    /** From here on, notifications may be left out or late, so nobody may go on listening. */
    record Unavailable(Cause cause, String reason) implements SourceEvent {}

    /** The same for stock notifications alone. The WAL's are as {@code wal} says. */
    record StockUnavailable(Unavailable stock, Ready wal) implements SourceEvent {}

    /**
     * The WAL's events that follow are all there are after this position, and do not continue the earlier ones. It comes while the
     * source is not ready, and those that come before it is ready again are history alone.
     *
     * @param completeSince whatever has committed since then is among them
     */
    record HistoryStarted(Position start, Instant completeSince) implements SourceEvent {}

    /** The next notification of the present transaction. */
    record Notified(Notification notification) implements SourceEvent {}

    /**
     * A stock notification, which has no commit time and no id.
     *
     * @param position at or past its commit
     */
    record StockNotified(int pid, String channel, String payload, Position position) implements SourceEvent {}

    /** Notifications on a channel may be missing before this point. */
    record GapMarked(Gap gap, Content.GapMarker.Trust trust) implements SourceEvent {}

    /** A record that is not a notification. */
    record Rejected(Rejection rejection) implements SourceEvent {}

    /** What comes next belongs to another transaction. {@code reached} is null unless this is a position of the WAL's stream. */
    record TransactionEnded(@Nullable Position reached) implements SourceEvent {
        public TransactionEnded() {
            this(null);
        }
    }

    /** The clients' server, or one that it follows, has been promoted. */
    record Promoted() implements SourceEvent {}
}
