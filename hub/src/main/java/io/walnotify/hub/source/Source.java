package io.walnotify.hub.source;

import io.walnotify.WalNotifyException;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The notifications of one database, in commit order, and each only once the clients' server shows its transaction.
 *
 * <p>A source starts out unready. Between a {@link SourceEvent.Ready} and the next {@link SourceEvent.Unavailable} it leaves nothing
 * out on the channels that it has been asked for. It waits only inside the I/O that it was handed. For one thread, except for
 * {@link #status}.
 */
public interface Source extends AutoCloseable {
    /**
     * Connects if need be, and adds the next events. It waits for those up to the timeout, or returns the pause in which to do so.
     *
     * @throws WalNotifyException at a break, which is then passed to {@link #broke}
     */
    Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException;

    /** Gives up its connection. Returns what its listeners must be told, unless the next will go on without a gap. */
    Optional<String> broke(WalNotifyException cause);

    StreamStatus status();

    @Override
    void close();
}
