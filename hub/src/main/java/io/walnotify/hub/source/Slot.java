package io.walnotify.hub.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The I/O of a {@link SlotSource}: a slot, and one {@link NotificationStream} on it at a time. */
public interface Slot extends AutoCloseable {
    /** What the stream's methods of the same names say. Any thread may ask for it. */
    record Condition(
            StreamStatus status,
            Optional<String> waitingFor,
            Optional<Instant> serverStartTime,
            boolean hasCreatedSlot,
            Duration decodingDelay) {}

    /** How far back a slot has all that has committed. For {@code clockAhead}, see {@link SourceEvent.HistoryStarted}. */
    record Coverage(Duration reach, @Nullable Duration clockAhead) {
        public static final Coverage NONE = new Coverage(Duration.ZERO, null);
    }

    /** For a durable slot whose stream has started. Unless it is as a gateway has left it, it counts as made now. */
    Coverage cover(DatabaseUrl server, boolean asLeft);

    /** See {@link NotificationStream#quietUntil}. Any thread may ask. */
    Lsn quietUntil(Position last);

    /** Closes the last stream, and starts another. Without a position, a durable slot that is of no more use is made again. */
    void open(DatabaseUrl server, @Nullable Position resumeAfter);

    List<Event> poll(Duration timeout) throws InterruptedException;

    void confirm(Position stored);

    Condition condition();

    @Override
    void close();
}
