package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Walsender;
import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Creates a slot, and logs what the server is waiting for if that takes long. A standby waits for a record of running
 * transactions, so the primary is asked to write one.
 *
 * <p>The server may rightly take hours and sends nothing meanwhile, so no timeout can tell a dead link. The command
 * therefore runs on a thread of its own, while the caller's asks on the side connection whether it is still running.
 */
record SlotCreation(Walsender walsender, ServerConnection server, SlotName slot, StreamGauges gauges) {
    private static final Logger LOG = LoggerFactory.getLogger(SlotCreation.class);
    private static final Duration SNAPSHOT_INTERVAL = Duration.ofMillis(100);
    private static final Duration WARNING_DELAY = Duration.ofSeconds(2);
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(1);
    private static final int MAX_FAILED_CHECKS = 5;
    private static final String FOR_TRANSACTIONS =
            "A new slot waits for the write transactions that are open on the primary, in any "
                    + "database, to end; pg_stat_activity and pg_prepared_xacts there show them.";
    private static final String FOR_SNAPSHOT =
            " On a standby it also waits for the primary to log which are running. An idle "
                    + "primary does not: run SELECT pg_log_standby_snapshot() there";

    void run(boolean temporary, @Nullable DatabaseUrl primary) {
        var settings = server.settings();
        Future<?> creation = CompletableFuture.runAsync(
                () -> walsender.createSlot(slot, temporary, settings), SlotCreation::startDaemon);
        gauges.waitingFor(
                settings.standby() && primary == null
                        ? FOR_TRANSACTIONS + FOR_SNAPSHOT + ", or give its URL (--primary, database.primary.url)."
                        : FOR_TRANSACTIONS);
        if (settings.standby() && primary != null) {
            startDaemon(() -> logStandbySnapshots(primary, creation));
        }
        try {
            if (!awaitDone(creation, WARNING_DELAY)) {
                LOG.warn(
                        "Slot {} is not ready yet. {}",
                        slot.quoted(),
                        gauges.waitingFor().orElse(FOR_TRANSACTIONS));
                awaitWhileExecuting(creation);
            }
            creation.get();
        } catch (ExecutionException e) {
            throw e.getCause() instanceof WalNotifyException failure ? failure : new CompletionException(e.getCause());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException();
        } finally {
            if (!creation.isDone()) {
                walsender.abort();
            }
        }
    }

    private void awaitWhileExecuting(Future<?> creation) throws InterruptedException {
        for (int failedChecks = 0; !awaitDone(creation, CHECK_INTERVAL); ) {
            failedChecks = server.isExecuting(walsender.pid()) ? 0 : failedChecks + 1;
            if (failedChecks == MAX_FAILED_CHECKS) {
                throw new WalNotifyException(
                        Kind.UNAVAILABLE,
                        "The connection to " + server.url() + " was lost while slot " + slot.quoted() + " was made.");
            }
        }
    }

    private void logStandbySnapshots(DatabaseUrl url, Future<?> creation) {
        try (ServerConnection primary = ServerConnection.connect(url)) {
            try {
                do {
                    primary.logStandbySnapshot();
                } while (!awaitDone(creation, SNAPSHOT_INTERVAL));
            } catch (WalNotifyException e) {
                LOG.warn(
                        "The slot will take longer without pg_log_standby_snapshot() on the primary. {}",
                        e.getMessage());
                do {
                    primary.commitNothing();
                } while (!awaitDone(creation, WARNING_DELAY));
            }
        } catch (WalNotifyException e) {
            if (!creation.isDone()) {
                gauges.waitingFor(FOR_TRANSACTIONS + FOR_SNAPSHOT + ". " + e.getMessage());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void startDaemon(Runnable work) {
        DaemonThreads.named("walnotify-slot-creation").newThread(work).start();
    }

    /** Whether the creation has succeeded or failed within the timeout. */
    private static boolean awaitDone(Future<?> creation, Duration timeout) throws InterruptedException {
        try {
            creation.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            return true;
        } catch (ExecutionException | TimeoutException e) {
            return creation.isDone();
        }
    }
}
