package io.walnotify.hub.stock;

import io.walnotify.Position;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.topology.ServerState;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the time at which a stock notification has committed, by the primary's clock. A time that is read after its arrival is later.
 * One that was read before a ping is earlier, if the notification comes after the ping's answer. It does no I/O.
 */
final class QueueClock {
    /** A backend signals its listeners one after another, so another gateway may have had a notification a moment before this one could. */
    private static final Duration SIGNALLING = Duration.ofMillis(250);

    private final int queue;

    /** It never goes back, even if the clock does. */
    private Instant now;

    private Instant atPing;
    private Instant earliest;
    private @Nullable QueueArrival reported;

    /** {@code primary} has been asked before the connection listened to anything. */
    QueueClock(ServerState primary, ServerState.Database database) {
        long started = primary.identity().startTime().toEpochMilli();
        queue = Long.hashCode((primary.identity().systemId() * 31 + database.oid()) * 1_000_003 + started);
        now = primary.time();
        atPing = now;
        earliest = now.minus(SIGNALLING);
    }

    void see(ServerState primary) {
        now = primary.time().isAfter(now) ? primary.time() : now;
    }

    void pingSent() {
        atPing = now;
    }

    void pingAnswered() {
        earliest = atPing.minus(SIGNALLING);
    }

    /** For what is taken from the queue next. */
    Instant earliest() {
        return earliest;
    }

    void reported(QueueArrival arrival) {
        reported = arrival;
    }

    /** For when all has been reported. It says until when the queue has been quiet since, if that is news. */
    Optional<QueueArrival> quiet() {
        if (reported == null || !earliest.isAfter(reported.earliest())) {
            return Optional.empty();
        }
        reported = arrival(earliest, reported.by());
        return Optional.of(reported);
    }

    /** For what had arrived before the primary was last seen. */
    QueueArrival arrival(Instant notBefore, Position by) {
        return new QueueArrival(queue, notBefore, now, by);
    }
}
