package io.walnotify.hub.history;

import io.walnotify.Position;
import java.time.Instant;

/**
 * Notifications that are older than those in memory. One thread calls it, and each call may block. A call throws a {@link Denial}
 * if the archive does not have what is asked for, and a {@link WalNotifyException} if it cannot be read just now.
 */
public interface Archive extends AutoCloseable {
    /** A segment of about two megabytes at most, which starts at or before a place and ends after it. */
    Segment readAfter(Position place) throws InterruptedException;

    /** A number that changes whenever what has been read so far may no longer lead to the feed. Any thread may ask. */
    long edition();

    /** The first position from which it leads to the feed without a hole. */
    Position oldest() throws InterruptedException;

    /** A position after which is all that has committed since a time. */
    Position positionAt(Instant time) throws InterruptedException;

    @Override
    void close();
}
