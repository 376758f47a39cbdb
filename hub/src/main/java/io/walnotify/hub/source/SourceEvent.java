package io.walnotify.hub.source;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.reader.NotifyData;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What a {@link Source} reports. */
public sealed interface SourceEvent {
    /**
     * From here on, no notification is left out. It comes again whenever the server is another.
     *
     * @param server the one on which the notifications' transactions are visible
     */
    record Ready(ServerIdentity server) implements SourceEvent {}

    /** From here on, notifications may be left out, so nobody may go on listening. It ends the present transaction. */
    record Unavailable(String reason, Outlook outlook) implements SourceEvent {
        public Unavailable(String reason) {
            this(reason, Outlook.PASSING);
        }
    }

    /** Whether it is worth waiting for a source. */
    enum Outlook {
        PASSING,
        NEEDS_OPERATOR
    }

    /**
     * The WAL's events that follow are all there are after this position, and do not continue the earlier ones. It comes while the
     * source is not ready, and those that come before it is ready again are history alone.
     *
     * @param completeSince whatever has committed since then is among them
     * @param clockAhead the most by which the hub's clock is ahead of their commit times, or null if those cannot be relied on
     */
    record HistoryStarted(
            Position start, Instant completeSince, @Nullable Duration clockAhead) implements SourceEvent {}

    /** The database cannot notify in this source's way, so nothing is left out. */
    record Absent() implements SourceEvent {}

    /** How the primary is set up, which the stock source reports before it is ready and at each change. */
    record PathsSeen(NotifyPaths paths) implements SourceEvent {}

    /** The rules on channels have changed, or anyone has claimed so. */
    record RulesChanged() implements SourceEvent {}

    /** Someone waits until the events before this one are in the hub. */
    record Awaited(CompletableFuture<?> arrival) implements SourceEvent {}

    /** The next notification of the present transaction. */
    record Notified(Notification notification) implements SourceEvent {}

    /** A stock notification. */
    record StockNotified(NotifyData heard, QueueArrival arrival) implements SourceEvent {}

    /** How much of the primary's queue is heard. */
    sealed interface QueueNews extends SourceEvent {}

    /** A new connection listens, to no channel yet. */
    record QueueOpened() implements QueueNews {}

    /** It hears a channel from here on. */
    record Listened(String channel, QueueArrival arrival) implements QueueNews {}

    /** It no longer does. */
    record Unlistened(String channel) implements QueueNews {}

    /** What the next stock notification's arrival will say, at least. */
    record QueueQuiet(QueueArrival arrival) implements QueueNews {}

    /** Notifications on a channel may be missing before this point. */
    record GapMarked(GapMarker marker, Instant time) implements SourceEvent {}

    /** A record that is not a notification. */
    record Rejected(Rejection rejection) implements SourceEvent {}

    /** What comes next belongs to another transaction. {@code reached} is null unless this is a position of the WAL's stream. */
    record TransactionEnded(@Nullable Position reached) implements SourceEvent {}

    /** The clients' server, or one that it follows, has been promoted. */
    record Promoted() implements SourceEvent {}
}
