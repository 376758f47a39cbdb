package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.Server;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a slot, and meanwhile hastens what the server is waiting for, or says what that is. */
final class SlotCreation {
    private static final Logger LOG = LoggerFactory.getLogger(SlotCreation.class);
    private static final Duration NUDGE_INTERVAL = Duration.ofMillis(100);
    private static final Duration PATIENCE = Duration.ofSeconds(2);

    private SlotCreation() {}

    static void run(Runnable create, SlotName slot, boolean standby, @Nullable DatabaseUrl primary) {
        CountDownLatch done = new CountDownLatch(1);
        if (standby && primary != null) {
            meanwhile(() -> nudge(primary, done));
        }
        meanwhile(() -> {
            if (!awaitQuietly(done, PATIENCE)) {
                LOG.warn(
                        "Slot {} is not ready yet. The server waits for the write transactions now open on the primary to end{}",
                        slot.quoted(),
                        standby
                                ? ", and for the primary to log which are running. An idle primary does not: run "
                                        + "SELECT pg_log_standby_snapshot() there, or give its URL (--primary, database.primary.url)."
                                : "; pg_stat_activity and pg_prepared_xacts show them.");
            }
        });
        try {
            create.run();
        } finally {
            done.countDown();
        }
    }

    private static void nudge(DatabaseUrl url, CountDownLatch done) {
        try (Server primary = Server.connect(url)) {
            do {
                primary.logStandbySnapshot();
            } while (!awaitQuietly(done, NUDGE_INTERVAL));
        } catch (WalNotifyException e) {
            LOG.warn("The slot will take longer without pg_log_standby_snapshot() on the primary. {}", e.getMessage());
        }
    }

    private static void meanwhile(Runnable work) {
        Thread thread = new Thread(work, "walnotify-slot-creation");
        thread.setDaemon(true);
        thread.start();
    }

    private static boolean awaitQuietly(CountDownLatch done, Duration timeout) {
        try {
            return done.await(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return true;
        }
    }
}
