package io.walnotify.gateway.source;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.StartTime;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Asks the servers how far they are, and keeps the latest {@link Staleness}. */
public final class StalenessMonitor {
    public static final Duration INTERVAL = Duration.ofMillis(500);

    private static final Logger LOG = LoggerFactory.getLogger(StalenessMonitor.class);
    private static final Duration FIRST_WARNING = Duration.ofSeconds(5);
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);
    private static final Duration PRIMARY_RETRY = Duration.ofSeconds(5);

    private static final String SERVER = """
            SELECT standby, CASE WHEN standby THEN coalesce(pg_last_wal_receive_lsn(), '0/0') ELSE pg_current_wal_flush_lsn() END,
                   CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END,
                   CASE WHEN standby THEN pg_is_wal_replay_paused() ELSE false END, %s
            FROM pg_is_in_recovery() AS standby""".formatted(StartTime.SQL);

    /** A role without pg_read_all_stats sees the row, but not its status. */
    private static final String RECEIVING =
            "SELECT count(*) > 0 FROM pg_stat_wal_receiver WHERE coalesce(status, 'streaming') = 'streaming'";

    private static final String PRIMARY =
            "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_flush_lsn() END";

    private record Seen(StalenessEstimator.Server server, Instant startTime) {}

    private record PrimaryEnd(Lsn lsn, long askedAt) {}

    private final @Nullable WalFeed source;
    private final SideConnection server;
    private final @Nullable SideConnection primary;
    private final StalenessEstimator estimator = new StalenessEstimator(System.nanoTime());
    private volatile Staleness staleness = Staleness.NONE;
    private volatile @Nullable PrimaryEnd lastPrimaryEnd;
    private Duration nextWarning = FIRST_WARNING;
    private long askPrimaryAt = System.nanoTime();
    private boolean primaryFailed;
    private boolean standby = true;

    /** Without a {@code source}, notifications wait for nothing but the server's replay. */
    public StalenessMonitor(@Nullable WalFeed source, SideConnection server, @Nullable SideConnection primary) {
        this.source = source;
        this.server = server;
        this.primary = primary;
    }

    /** Any thread may ask. */
    public Staleness staleness() {
        return staleness;
    }

    /** Whether the primary has been asked since a {@link System#nanoTime}, and its WAL ended before this place. Any thread may ask. */
    public boolean isPastPrimary(Lsn lsn, long since) {
        PrimaryEnd end = lastPrimaryEnd;
        return end != null && end.askedAt() - since > 0 && lsn.isAfter(end.lsn());
    }

    /** For one thread. */
    public void check() {
        long askedAt = System.nanoTime();
        // First, since it may take long to fail, and the standby's answers must be fresh.
        Lsn primaryEnd = standby ? askPrimary() : null;
        try {
            Seen seen = server.row(
                    "check the replay of",
                    SERVER,
                    row -> new Seen(
                            new StalenessEstimator.Server(
                                    row.getBoolean(1),
                                    Lsn.parse(row.getString(2)),
                                    Lsn.parse(row.getString(3)),
                                    row.getBoolean(4)),
                            StartTime.parse(row.getString(5))));
            WalFeed.Reached feed = source == null ? null : source.reached();
            if (feed != null && !feed.serverStartTime().equals(seen.startTime())) {
                // The host's name stands for several servers, and the next connection may lead to the feed's.
                server.close();
            }
            standby = seen.server().standby();
            if (!standby || primaryEnd != null) {
                lastPrimaryEnd =
                        new PrimaryEnd(seen.server().replayed().max(requireNonNullElse(primaryEnd, Lsn.ZERO)), askedAt);
            }
            boolean receiving = standby && server.row("check the WAL receiver of", RECEIVING, row -> row.getBoolean(1));
            report(estimator.observe(
                    seen.server(), primaryEnd, receiving, feed == null ? null : feed.lsn(), System.nanoTime()));
        } catch (WalNotifyException e) {
            report(estimator.unobserved(e.getMessage(), System.nanoTime()));
        }
    }

    /** A primary that does not answer is asked less often, since each attempt holds up the check. */
    private @Nullable Lsn askPrimary() {
        if (primary == null || System.nanoTime() - askPrimaryAt < 0) {
            return null;
        }
        try {
            Optional<String> end =
                    primary.row("check the WAL of", PRIMARY, row -> Optional.ofNullable(row.getString(1)));
            primaryFailed = false;
            if (end.isEmpty()) {
                // It is a standby now, and the next connection may find the new primary among the URL's hosts.
                primary.close();
                askPrimaryAt = System.nanoTime() + PRIMARY_RETRY.toNanos();
            }
            return end.map(Lsn::parse).orElse(null);
        } catch (WalNotifyException e) {
            if (!primaryFailed) {
                LOG.warn("Staleness is judged by the standby alone for now. {}", e.getMessage());
            }
            primaryFailed = true;
            askPrimaryAt = System.nanoTime() + PRIMARY_RETRY.toNanos();
            return null;
        }
    }

    private void report(Staleness estimated) {
        Staleness now = source == null ? estimated : source.refine(estimated);
        staleness = now;
        if (now.age().compareTo(nextWarning) >= 0) {
            LOG.warn("{}", now.describe());
            nextWarning = now.age().plus(WARNING_INTERVAL);
        } else if (now.age().compareTo(FIRST_WARNING) < 0 && !nextWarning.equals(FIRST_WARNING)) {
            LOG.info("Listeners have caught up with the primary");
            nextWarning = FIRST_WARNING;
        }
    }
}
