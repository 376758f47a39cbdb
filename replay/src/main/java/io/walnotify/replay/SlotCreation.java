package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Server;
import io.walnotify.reader.Walsender;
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
 * Makes a slot, and meanwhile hastens what the server is waiting for, or says what that is.
 *
 * <p>The server may rightly take hours and sends nothing meanwhile, so no timeout can tell a dead link. The command
 * therefore runs on a thread of its own, while the caller's asks on the side connection whether it is still running.
 */
record SlotCreation(Walsender walsender, Server server, SlotName slot) {
    private static final Logger LOG = LoggerFactory.getLogger(SlotCreation.class);
    private static final Duration NUDGE_INTERVAL = Duration.ofMillis(100);
    private static final Duration PATIENCE = Duration.ofSeconds(2);
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(1);
    private static final int CHECKS_UNTIL_LOST = 5;

    void run(boolean temporary, @Nullable DatabaseUrl primary) {
        var settings = server.settings();
        Future<?> creation =
                CompletableFuture.runAsync(() -> walsender.createSlot(slot, temporary, settings), SlotCreation::spawn);
        if (settings.standby() && primary != null) {
            spawn(() -> nudge(primary, creation));
        }
        try {
            if (!ends(creation, PATIENCE)) {
                explainWait(settings.standby());
                watch(creation);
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

    private void explainWait(boolean standby) {
        LOG.warn(
                "Slot {} is not ready yet. The server waits for the write transactions now open on the primary to end{}",
                slot.quoted(),
                standby
                        ? ", and for the primary to log which are running. An idle primary does not: run "
                                + "SELECT pg_log_standby_snapshot() there, or give its URL (--primary, database.primary.url)."
                        : "; pg_stat_activity and pg_prepared_xacts show them.");
    }

    private void watch(Future<?> creation) throws InterruptedException {
        for (int suspicions = 0; !ends(creation, CHECK_INTERVAL); ) {
            suspicions = server.isExecuting(walsender.pid()) ? 0 : suspicions + 1;
            if (suspicions == CHECKS_UNTIL_LOST) {
                throw new WalNotifyException(
                        Kind.UNAVAILABLE,
                        "The connection to " + server.url() + " was lost while slot " + slot.quoted() + " was made.");
            }
        }
    }

    private static void nudge(DatabaseUrl url, Future<?> creation) {
        try (Server primary = Server.connect(url)) {
            do {
                primary.logStandbySnapshot();
            } while (!ends(creation, NUDGE_INTERVAL));
        } catch (WalNotifyException e) {
            LOG.warn("The slot will take longer without pg_log_standby_snapshot() on the primary. {}", e.getMessage());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static void spawn(Runnable work) {
        Thread thread = new Thread(work, "walnotify-slot-creation");
        thread.setDaemon(true);
        thread.start();
    }

    /** Whether it ends in time, well or badly. */
    private static boolean ends(Future<?> creation, Duration timeout) throws InterruptedException {
        try {
            creation.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
            return true;
        } catch (ExecutionException | TimeoutException e) {
            return creation.isDone();
        }
    }
}
