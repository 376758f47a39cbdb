package io.walnotify.gateway.server;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.history.ArchiveCache;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.source.MergedSource;
import io.walnotify.gateway.source.NotificationSource;
import io.walnotify.gateway.source.Periodic;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.gateway.source.StalenessLimit;
import io.walnotify.gateway.source.StalenessMonitor;
import io.walnotify.gateway.source.WalFeed;
import io.walnotify.gateway.source.WalSource;
import io.walnotify.gateway.stock.StockSource;
import java.time.Duration;
import java.time.InstantSource;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The source that a gateway's options call for, and the checks of how stale it is. */
final class Sources implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Sources.class);

    private final SideConnection server;
    private final @Nullable WalFeed wal;
    private final @Nullable ArchiveCache archive;
    private final HistoryOptions history;
    private final @Nullable SideConnection primary;
    private final @Nullable Duration maxStaleness;
    private final StalenessMonitor monitor;
    private final Periodic stalenessChecks;
    private final NotificationSource source;
    private @Nullable Periodic captureChecks;

    Sources(FeedOptions from, Supplier<DatabaseUrl> serverUrl, SideConnection server, Consumer<Throwable> onFailure) {
        this.server = server;
        DatabaseUrl primaryUrl = from.completePrimary();
        primary = primaryUrl == null ? null : new SideConnection(primaryUrl);
        maxStaleness = from.maxStaleness();
        history = from.history();
        NotificationLogReader log = history.log();
        if (log != null) {
            NotificationLogReader.Opened opened = log.open(serverUrl, history.length(), from.gapKey());
            wal = opened.feed();
            archive = new ArchiveCache(opened.archive());
        } else {
            archive = null;
            var durable = history.slot() == null ? null : new WalSource.Durable(history.slot(), history.length());
            wal = from.heard().wal() ? new WalSource(serverUrl, server, from.primary(), durable, from.gapKey()) : null;
        }
        monitor = new StalenessMonitor(wal, server, primary);
        stalenessChecks = new Periodic("walnotify-staleness", StalenessMonitor.INTERVAL, monitor::check, onFailure);
        NotificationSource heard = switch (from.heard()) {
            case WAL -> requireNonNull(wal);
            case STOCK -> new StockSource(serverUrl, primaryUrl);
            case BOTH -> new MergedSource(new StockSource(serverUrl, primaryUrl), requireNonNull(wal));
        };
        source = maxStaleness == null ? heard : new StalenessLimit(heard, monitor::staleness, maxStaleness);
    }

    /** The feed closes it. */
    NotificationSource source() {
        return source;
    }

    /** Null if the gateway keeps none. */
    @Nullable
    History newHistory(long size) {
        return history.length().isZero()
                ? null
                : new History(
                        new History.Limits(history.length(), size),
                        archive,
                        monitor::isPastPrimary,
                        InstantSource.system());
    }

    /** Whether the feed has lost its server, and will go on without a gap when that is back. */
    boolean awaitsServer() {
        return (history.slot() != null || history.log() != null)
                && !requireNonNull(wal).status().connected();
    }

    void startChecks(SubscriberRegistry registry, Consumer<Throwable> onFailure) {
        if (wal == null) {
            captureChecks = new Periodic(
                    "walnotify-capture",
                    CaptureMonitor.INTERVAL,
                    new CaptureMonitor(primary == null ? server : primary, registry)::check,
                    onFailure);
            captureChecks.start();
        }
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
        if (captureChecks != null) {
            captureChecks.close();
        }
        if (archive != null) {
            archive.close();
        }
        if (primary != null) {
            primary.close();
        }
    }
}
