package io.walnotify.hub.wiring;

import io.walnotify.DatabaseUrl;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.keeper.JdbcPlaceStore;
import io.walnotify.hub.keeper.PlaceStore;
import io.walnotify.hub.source.ReplicationSlot;
import io.walnotify.hub.source.Slot;
import io.walnotify.hub.stock.ListeningConnection;
import io.walnotify.hub.stock.StockQueue;
import io.walnotify.hub.topology.JdbcProbe;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.threads.DaemonThreads;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.function.Supplier;

/**
 * All of a hub's ways to the outside, but for the log in Kafka, which comes with its options.
 *
 * @param queues takes the primary, and what to call when something has arrived
 * @param archiveThread runs one task at a time
 */
public record HubIo(
        Function<DatabaseUrl, ServerProbe> probes,
        Function<FeedOptions, Slot> slots,
        BiFunction<DatabaseUrl, Runnable, StockQueue> queues,
        Supplier<PlaceStore> places,
        Executor archiveThread,
        Clocks clocks) {

    /** {@code databases} says how many hubs there are. */
    public static HubIo real(IntSupplier databases) {
        ThreadPoolExecutor archive = new ThreadPoolExecutor(
                0, 1, 1, TimeUnit.MINUTES, new LinkedBlockingQueue<>(), DaemonThreads.named("walnotify-archive"));
        return new HubIo(
                JdbcProbe::new,
                from -> new ReplicationSlot(
                        from.history().slot(), from.history().length(), from.primary()),
                (primary, onArrival) -> new ListeningConnection(primary, onArrival, databases),
                JdbcPlaceStore::new,
                archive,
                Clocks.SYSTEM);
    }
}
