package io.walnotify.hub.source;

import io.walnotify.Lsn;
import io.walnotify.Position;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A source of the notifications in the WAL, which it reads from a slot or from Kafka. Any thread may call these methods. */
public interface WalSource extends Source {
    /** How far the source has come, on the server that was started at that time. */
    record Reached(Instant serverStartTime, Lsn lsn) {}

    /** Null while the source is not ready. */
    @Nullable
    Reached reached();

    /** How far the WAL is known to have nothing after a position, if that is the last which the source has reported. */
    default Lsn quietUntil(Position last) {
        return last.lsn();
    }

    /** For a source that says only now and then how far it has come: how long it usually takes to bring a notification, at most. */
    default Optional<Duration> usualDelay() {
        return Optional.empty();
    }

    /** Adds what only the source knows to the staleness that the servers show. */
    Staleness refine(Staleness estimated);

    default Duration decodingDelay() {
        return Duration.ZERO;
    }

    /** Whether something keeps the source from starting, or from going on. */
    boolean isWaiting();
}
