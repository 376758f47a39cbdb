package io.walnotify.gateway.server;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.source.MergedSource;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.Periodic;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.gateway.source.StalenessLimit;
import io.walnotify.gateway.source.StalenessMonitor;
import io.walnotify.gateway.source.WalSource;
import io.walnotify.gateway.stock.StockSource;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The source that a gateway's options call for, and the checks of how stale it is. */
final class Sources implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Sources.class);

    private final SideConnection server;
    private final @Nullable WalSource wal;
    private final @Nullable SideConnection primary;
    private final @Nullable Duration maxStaleness;
    private final StalenessMonitor monitor;
    private final Periodic stalenessChecks;
    private final NotificationSource source;

    Sources(FeedOptions from, SideConnection server, Consumer<Throwable> onFailure) {
        this.server = server;
        DatabaseUrl primaryUrl = from.completePrimary();
        primary = primaryUrl == null ? null : new SideConnection(primaryUrl);
        maxStaleness = from.maxStaleness();
        wal = from.heard().wal() ? new WalSource(from.server(), from.primary(), from.gapKey()) : null;
        monitor = new StalenessMonitor(wal, server, primary);
        stalenessChecks = new Periodic("walnotify-staleness", StalenessMonitor.INTERVAL, monitor::check, onFailure);
        NotificationSource heard = switch (from.heard()) {
            case WAL -> requireNonNull(wal);
            case STOCK -> new StockSource(from.server(), primaryUrl);
            case BOTH -> new MergedSource(new StockSource(from.server(), primaryUrl), requireNonNull(wal));
        };
        source = maxStaleness == null ? heard : new StalenessLimit(heard, monitor::staleness, maxStaleness);
    }

    /** The feed closes it. */
    NotificationSource source() {
        return source;
    }

    void startChecks() {
        if (wal == null
                && server.row(
                        "query", "SELECT to_regnamespace('walnotify_shadow') IS NOT NULL", row -> row.getBoolean(1))) {
            LOG.warn(
                    "The shadow sends calls of pg_notify through the WAL, which --hear stock does not hear. Use --hear both");
        }
        stalenessChecks.start();
    }

    Duration staleness() {
        return monitor.staleness().age();
    }

    boolean isTooStale() {
        return maxStaleness != null && staleness().compareTo(maxStaleness) > 0;
    }

    Duration decodingDelay() {
        return wal == null ? Duration.ZERO : wal.decodingDelay();
    }

    boolean isWaiting() {
        return wal != null && wal.isWaiting();
    }

    @Override
    public void close() {
        stalenessChecks.close();
        if (primary != null) {
            primary.close();
        }
    }
}
