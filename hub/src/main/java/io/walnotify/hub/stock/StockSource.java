package io.walnotify.hub.stock;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.Source;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The notifications of the primary's own queue. That queue keeps nothing for a connection that is gone, so after a break nobody knows
 * what was missed: the source is unavailable until it listens again.
 */
public final class StockSource implements Source {
    private static final Logger LOG = LoggerFactory.getLogger(StockSource.class);

    /** A standby that takes longer than this to reach the start is said to be the cause of the wait. */
    private static final Duration ORDINARY_START = Duration.ofSeconds(2);

    /** A primary that has been away for this long may have been replaced by one that does not capture. */
    private static final Duration LONGEST_UNSEEN = Duration.ofMinutes(5);

    private final Catalog catalog;
    private final Function<DatabaseUrl, StockQueue> queues;
    private final WantedChannels wanted;
    private final Clocks clocks;
    private volatile StreamStatus status = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);
    private volatile @Nullable StockQueue queue;
    private @Nullable StockSession session;
    private long lastServed;

    public StockSource(
            Catalog catalog, Function<DatabaseUrl, StockQueue> queues, WantedChannels wanted, Clocks clocks) {
        this.catalog = catalog;
        this.queues = queues;
        this.wanted = wanted;
        this.clocks = clocks;
        lastServed = clocks.nanoTime();
    }

    @Override
    public Pause step(Duration timeout, List<SourceEvent> out) {
        Topology topology = catalog.topology();
        lastServed = status.connected() ? clocks.nanoTime() : lastServed;
        if (session == null) {
            if (clocks.hasPassed(LONGEST_UNSEEN, lastServed)) {
                out.add(new SourceEvent.PathsSeen(NotifyPaths.UNKNOWN));
            }
            ServerState server = topology.server().ask();
            topology.doubt();
            Topology.Primary primary = topology.primary();
            DatabaseUrl url = catalog.reach(primary.monitor(), primary.url());
            StockQueue opened = queues.apply(url);
            queue = opened;
            session = new StockSession(catalog, server, primary, opened, wanted, clocks);
            LOG.info("Listening for stock NOTIFY on {}", url);
        }
        Pause pause = session.step(timeout, out);
        status = session.status(status.reconnects());
        if (out.isEmpty() && !status.connected() && status.stall().compareTo(ORDINARY_START) > 0) {
            out.add(new SourceEvent.Unavailable(topology.serverUrl()
                    + " has yet to replay the primary's WAL up to where the gateway began to listen."));
        }
        return pause;
    }

    @Override
    public Optional<String> broke(WalNotifyException cause) {
        close();
        session = null;
        catalog.sawVersion(null);
        status = new StreamStatus(
                false, status.reconnects() + (status.connected() ? 1 : 0), 0, Duration.ZERO, Duration.ZERO);
        return Optional.of(cause.getMessage());
    }

    @Override
    public StreamStatus status() {
        return status;
    }

    @Override
    public void close() {
        StockQueue open = queue;
        queue = null;
        if (open != null) {
            open.close();
        }
    }
}
