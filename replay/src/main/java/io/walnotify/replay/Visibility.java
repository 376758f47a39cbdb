package io.walnotify.replay;

import io.walnotify.Position;
import io.walnotify.reader.Server;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Guarantee 4: knows whether queries can see a decoded transaction yet, on the decoded server and on the standbys that
 * are waited for.
 *
 * <p>A standby decodes only what it has replayed. A primary decodes a commit as soon as it is flushed, which is before
 * the transaction leaves the list of running ones, and long before if it waits for a synchronous standby. Answers only
 * ever change from no to yes, so a backlog is cleared by a single question.
 */
final class Visibility implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Visibility.class);
    private static final long SHORTEST_PAUSE_NANOS = 20_000;
    private static final long LONGEST_PAUSE_NANOS = 20_000_000;
    private static final Duration FIRST_WARNING = Duration.ofSeconds(5);

    private final Server server;
    private final List<Standby> standbys;
    private final Gauges gauges;
    private Timelines timelines;
    private boolean inRecovery;
    private @Nullable Snapshot snapshot;

    Visibility(Server server, Source.Started started, List<Standby> standbys, Gauges gauges) {
        this.server = server;
        this.standbys = standbys;
        this.gauges = gauges;
        this.timelines = started.timelines();
        if (started.onStandby()) {
            learnRole();
        }
    }

    /**
     * The history of all that has been read so far. Nothing in a standby's stream marks a promotion, its own or one
     * upstream, so a standby is asked each time.
     */
    Timelines timelines() {
        if (inRecovery && server.timelines().current() != timelines.current()) {
            learnRole();
            LOG.info(
                    "{} is now {} on timeline {}",
                    server.url(),
                    inRecovery ? "a standby" : "a primary",
                    timelines.current());
        }
        return timelines;
    }

    /** In this order, a promotion between two questions is either seen here or changes the timeline afterwards. */
    private void learnRole() {
        timelines = server.timelines();
        inRecovery = server.settings().standby();
        if (!inRecovery) {
            timelines = server.timelines();
        }
    }

    /** Whether the transaction is visible everywhere, going by earlier answers alone. */
    boolean isKnown(WalMessage.Begin transaction) {
        for (Standby standby : standbys) {
            if (!standby.shows(transaction, timelines)) {
                return false;
            }
        }
        return isKnownHere(transaction);
    }

    private boolean isKnownHere(WalMessage.Begin transaction) {
        return inRecovery || (snapshot != null && snapshot.shows(transaction.xid()));
    }

    /** Asks until the transaction is visible everywhere, pausing longer as the wait grows. */
    void await(WalMessage.Begin transaction, Runnable meanwhile) {
        long start = System.nanoTime();
        Duration nextWarning = FIRST_WARNING;
        for (String obstacle = ask(transaction); obstacle != null; obstacle = ask(transaction)) {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            gauges.stall(waited);
            if (waited.compareTo(nextWarning) > 0) {
                LOG.warn(
                        "The commit at {} has been held back for {} s: {}",
                        transaction.commitLsn(),
                        waited.toSeconds(),
                        obstacle);
                nextWarning = waited.plusSeconds(30);
            }
            meanwhile.run();
            LockSupport.parkNanos(Math.min(LONGEST_PAUSE_NANOS, SHORTEST_PAUSE_NANOS + waited.toNanos() / 8));
        }
        gauges.stall(Duration.ZERO);
        if (!nextWarning.equals(FIRST_WARNING)) {
            LOG.info("The commit at {} is visible now", transaction.commitLsn());
        }
    }

    /** What still keeps the transaction from being delivered, or null. */
    private @Nullable String ask(WalMessage.Begin transaction) {
        if (!isKnownHere(transaction)) {
            snapshot = server.snapshot();

            if (!isKnownHere(transaction)) {
                return "it is not visible on the primary, which may be waiting for a synchronous standby.";
            }
        }
        for (Standby standby : standbys) {
            if (!standby.shows(transaction, timelines)) {
                standby.refresh();
                if (!standby.shows(transaction, timelines)) {
                    return standby.state();
                }
            }
        }
        return null;
    }

    /** A new listener may read the standby next, and would never hear of a commit between its replay and the slot. */
    void awaitStart(Position start, Runnable meanwhile) {
        for (Standby standby : standbys) {
            Every warningDue = new Every(Duration.ofSeconds(30));
            for (int attempts = 0; standby.isServed() && !standby.hasReplayed(start.lsn()); attempts++) {
                if (attempts > 100 && warningDue.now()) {
                    LOG.warn("The stream starts at {}, and {}", start.lsn(), standby.state());
                }
                meanwhile.run();
                LockSupport.parkNanos(LONGEST_PAUSE_NANOS);
                standby.refresh();
            }
        }
    }

    /**
     * Forgets the snapshot, which would take a 32-bit id for an old one once two billion transactions had passed. Also
     * notices, even while nothing commits, that the standby for which the primary is decoded has been promoted.
     */
    void expire() {
        snapshot = null;
        standbys.forEach(Standby::expire);
    }

    @Override
    public void close() {
        standbys.forEach(Standby::close);
    }
}
