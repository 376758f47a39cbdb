package io.walnotify.hub.stock;

import io.walnotify.reader.NotifyData;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The I/O of a {@link StockSource}: one connection that listens on the primary. No call waits, and each throws after a break. */
public interface StockQueue extends AutoCloseable {
    /** What has arrived, the changes that the server has made, and whether it has answered a ping. It counts against a limit until it is released. */
    record Arrivals(List<NotifyData> notifications, List<WantedChannels.Change> applied, boolean pinged, int bytes) {
        boolean isEmpty() {
            return notifications.isEmpty() && applied.isEmpty();
        }
    }

    /** Sends as many of the changes as there is room for. */
    void send(Supplier<WantedChannels.@Nullable Change> changes);

    /** Runs a query, or returns false if another is unanswered. A server that does not answer makes the connection fail. */
    boolean ping(String sql);

    /** The value that the last such query has given, if any has. */
    @Nullable
    String pingAnswer();

    Arrivals take();

    void release(Arrivals arrivals);

    /** Whether reading has stopped at the limit, so that the rest waits in the server's queue. */
    boolean isFull();

    @Override
    void close();
}
