package io.walnotify.gateway.source;

import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.gateway.protocol.Cause;

/** What a {@link NotificationSource} reports. */
public sealed interface SourceEvent {
    /**
     * From here on, no notification is left out. It comes again whenever the server is another.
     *
     * @param server the one on which the notifications' transactions are visible
     */
    record Ready(ServerIdentity server) implements SourceEvent {}

    /** From here on, notifications may be left out or late, so nobody may go on listening. */
    record Unavailable(Cause cause, String reason) implements SourceEvent {}

    /** The next notification of the present transaction. */
    record Notified(Notification notification) implements SourceEvent {}

    /**
     * A stock notification, which has no commit time and no id.
     *
     * @param position at or past its commit
     */
    record StockNotified(int pid, String channel, String payload, Position position) implements SourceEvent {}

    /**
     * Notifications on a channel may be missing before this point.
     *
     * @param verified whether the marker is known to come from the operator's relay. Any role can write one
     */
    record GapMarked(Gap gap, boolean verified) implements SourceEvent {}

    /** A record that is not a notification. */
    record Rejected(Rejection rejection) implements SourceEvent {}

    /** What comes next belongs to another transaction. */
    record TransactionEnded() implements SourceEvent {}

    /** The clients' server, or one that it follows, has been promoted. */
    record Promoted() implements SourceEvent {}
}
