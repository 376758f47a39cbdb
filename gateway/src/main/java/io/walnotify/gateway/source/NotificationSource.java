package io.walnotify.gateway.source;

import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * The notifications of one database, in commit order, and each only once the clients' server shows its transaction.
 *
 * <p>A source starts out unready. Between a {@link SourceEvent.Ready} and the next {@link SourceEvent.Unavailable} it
 * leaves nothing out on the channels that it has been asked for. After a break it comes back by itself.
 */
public interface NotificationSource extends AutoCloseable {
    /**
     * The next events, or none if the timeout passes. For one thread.
     *
     * @throws WalNotifyException if the source fails before it was ever ready, which most likely means a wrong setting
     */
    List<SourceEvent> poll(Duration timeout) throws InterruptedException;

    /**
     * Asks for channels, from any thread. The result completes once every notification on them is either reported or
     * already visible on the clients' server. It fails with a {@link WalNotifyException} if they cannot be had. A source
     * that carries every channel anyway has nothing to do.
     */
    default CompletableFuture<?> subscribe(Collection<String> channels) {
        return CompletableFuture.completedFuture(null);
    }

    /** Lets the source give up channels that have neither listeners nor a recent {@link #subscribe}. */
    default void unsubscribeUnless(Predicate<String> hasListeners) {}

    /** Any thread may ask. */
    StreamStatus status();

    @Override
    void close();
}
