package io.walnotify.replay;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.VisibilityQueries;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Upholds guarantee 4 by tracking whether queries can see a decoded transaction yet, on the decoded server and on the standbys that
 * are waited for.
 *
 * <p>A standby decodes only what it has replayed. A primary decodes a commit as soon as it is flushed, which is before
 * the transaction leaves the list of running ones, and long before if it waits for a synchronous standby. Answers only
 * ever change from no to yes, so a backlog is cleared by a single query.
 */
final class VisibilityTracker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(VisibilityTracker.class);
    private static final long MIN_POLL_NANOS = 20_000;
    private static final long MAX_POLL_NANOS = 20_000_000;
    private static final Duration FIRST_WARNING = Duration.ofSeconds(5);

    private final VisibilityQueries server;
    private final List<StandbyTracker> standbys;
    private final StreamGauges gauges;
    private final Ticker ticker;
    private Timelines timelines;
    private boolean inRecovery;
    /** A standby that has replayed this far shows all that was delivered. */
    private Lsn delivered;

    private @Nullable Snapshot snapshot;

    VisibilityTracker(
            VisibilityQueries server,
            StartedStream started,
            List<StandbyTracker> standbys,
            StreamGauges gauges,
            Ticker ticker) {
        this.ticker = ticker;
        this.server = server;
        this.standbys = standbys;
        this.gauges = gauges;
        this.timelines = started.timelines();
        this.delivered = started.position().lsn();
        if (started.onStandby()) {
            refreshRole();
        }
    }

    /**
     * The history of all that has been read so far. Nothing in a standby's stream marks a promotion, its own or one
     * upstream, so a standby is asked each time.
     */
    Timelines timelines() {
        if (inRecovery && server.timelines().current() != timelines.current()) {
            refreshRole();
            LOG.info(
                    "{} is now {} on timeline {}",
                    server.url(),
                    inRecovery ? "a standby" : "a primary",
                    timelines.current());
        }
        return timelines;
    }

    /** In this order, a promotion between two queries is either seen here or changes the timeline afterwards. */
    private void refreshRole() {
        timelines = server.timelines();
        inRecovery = server.isStandby();
        if (!inRecovery) {
            timelines = server.timelines();
        }
    }

    /** Whether the transaction is visible everywhere, going by earlier answers alone. */
    boolean isKnownVisible(WalMessage.Begin transaction) {
        for (StandbyTracker standby : standbys) {
            if (!standby.shows(transaction, timelines)) {
                return false;
            }
        }
        return isKnownVisibleLocally(transaction);
    }

    private boolean isKnownVisibleLocally(WalMessage.Begin transaction) {
        return inRecovery || (snapshot != null && snapshot.shows(transaction.xid()));
    }

    void delivering(WalMessage.Begin transaction) {
        delivered = new Lsn(transaction.commitLsn().value() + 1);
    }

    /** Asks until the transaction is visible everywhere, pausing longer as the wait grows. */
    void await(WalMessage.Begin transaction, Runnable whileWaiting) {
        long start = ticker.nanoTime();
        Duration nextWarning = FIRST_WARNING;
        for (String reason = findBlocker(transaction); reason != null; reason = findBlocker(transaction)) {
            Duration waited = Duration.ofNanos(ticker.nanoTime() - start);
            gauges.stall(waited);
            if (waited.compareTo(nextWarning) > 0) {
                LOG.warn(
                        "The commit at {} has been held back for {} s: {}",
                        transaction.commitLsn(),
                        waited.toSeconds(),
                        reason);
                nextWarning = waited.plusSeconds(30);
            }
            whileWaiting.run();
            ticker.pause(Math.min(MAX_POLL_NANOS, MIN_POLL_NANOS + waited.toNanos() / 8));
        }
        gauges.stall(Duration.ZERO);
        if (!nextWarning.equals(FIRST_WARNING)) {
            LOG.info("The commit at {} is visible now", transaction.commitLsn());
        }
    }

    /** What still keeps the transaction from being delivered, or null. */
    private @Nullable String findBlocker(WalMessage.Begin transaction) {
        if (!isKnownVisibleLocally(transaction)) {
            snapshot = server.snapshot();

            if (!isKnownVisibleLocally(transaction)) {
                return "it is not visible on the primary, which may be waiting for a synchronous standby.";
            }
        }
        for (StandbyTracker standby : standbys) {
            if (!standby.shows(transaction, timelines)) {
                refresh(standby);
                if (!standby.shows(transaction, timelines)) {
                    return standby.describeLag();
                }
            }
        }
        return null;
    }

    /**
     * Waits until the served standby has replayed up to the stream's start. A new listener may query that standby next,
     * and would otherwise neither see nor be told of a commit in between.
     */
    void awaitStart(Position start, Runnable whileWaiting) {
        for (StandbyTracker standby : standbys) {
            Interval warningInterval = new Interval(Duration.ofSeconds(30), ticker);
            for (int attempts = 0; standby.isServed() && !standby.hasReplayed(start.lsn()); attempts++) {
                if (attempts > 100 && warningInterval.tryStart()) {
                    LOG.warn("The stream starts at {}, and {}", start.lsn(), standby.describeLag());
                }
                if (attempts > 0) {
                    gauges.waitingFor("The stream starts at " + start.lsn() + ", and " + standby.describeLag());
                }
                whileWaiting.run();
                ticker.pause(MAX_POLL_NANOS);
                refresh(standby);
            }
        }
        gauges.waitingFor(null);
    }

    private void refresh(StandbyTracker standby) {
        standby.refresh();
        noteStartTime(standby);
    }

    /** A lost connection to the served standby is opened again, and may then lead to another server. That one counts once it
     * shows all that was delivered. */
    private void noteStartTime(StandbyTracker standby) {
        if (standby.isServed() && standby.hasReplayed(delivered)) {
            gauges.serverStartTime(standby.startTime());
        }
    }

    /**
     * Forgets the snapshot, which would take a 32-bit id for an old one once two billion transactions had passed. Also
     * notices, even while nothing commits, that the standby for which the primary is decoded has been promoted.
     */
    void expire() {
        snapshot = null;
        standbys.forEach(StandbyTracker::expire);
        standbys.forEach(this::noteStartTime);
    }

    @Override
    public void close() {
        standbys.forEach(StandbyTracker::close);
    }
}
