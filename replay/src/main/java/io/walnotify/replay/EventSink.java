package io.walnotify.replay;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The consumer, as the reading thread sees it. */
interface EventSink {
    /** Adds all of a batch, or none of it if there is no room within the timeout. */
    boolean offer(List<Event> batch, Duration timeout) throws InterruptedException;

    /** The position of the last event added, from which a new connection resumes. */
    @Nullable
    Position lastOffered();

    /** The furthest position that the consumer has stored. */
    Lsn confirmed();

    boolean isClosed();
}
