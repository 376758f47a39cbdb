package io.walnotify.gateway.source;

import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;

/**
 * The notifications of one database, in commit order, and each only once the clients' server shows its transaction.
 *
 * <p>A source starts out unready. Between a {@link SourceEvent.Ready} and the next {@link SourceEvent.Unavailable} it
 * leaves nothing out. After a break it comes back by itself.
 */
public interface NotificationSource extends AutoCloseable {
    /**
     * The next events, or none if the timeout passes. For one thread.
     *
     * @throws WalNotifyException if the source fails before it was ever ready, which most likely means a wrong setting
     */
    List<SourceEvent> poll(Duration timeout) throws InterruptedException;

    /** Any thread may ask. */
    StreamStatus status();

    @Override
    void close();
}
