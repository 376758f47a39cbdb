package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class TaskMetricsIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    @Test
    void aTaskCountsItsWorkAndShowsAStall() throws Exception {
        Exporter exporter = Exporter.of(Shared.exactlyOnceWorker());
        Database database = Database.installed(server);
        String task = "{connector=\"" + database.name() + "\"}";
        try (Postgres standby = Shared.SANDBOX.standbyOf(server, "paused", Map.of());
                Deployment connector = Deployment.exactlyOnce(
                        database, Map.of("replay.wait.for", database.on(standby).uri()))) {
            assertThat(exporter.names())
                    .containsAll(Exporter.documentedFor("run"))
                    .contains("kafka_connect_task_status");
            database.execute("SELECT pg_logical_emit_message(true, 'walnotify', 'junk')");
            database.send("a", "1", "2");
            exporter.await("walnotify_notifications_total" + task, 2);
            exporter.await("walnotify_rejections_total" + task, 1);

            standby.execute("postgres", "SELECT pg_wal_replay_pause()");
            Wait.withinLimit()
                    .until(() -> "paused".equals(standby.query("postgres", "SELECT pg_get_wal_replay_pause_state()")));
            database.send("a", "x".repeat(50_000));
            exporter.awaitAbove("walnotify_stall_seconds" + task, 0.5);
            exporter.awaitAbove("walnotify_lag_seconds" + task, 0.5);
            exporter.awaitAbove("walnotify_lag_bytes" + task, 50_000);
            standby.execute("postgres", "SELECT pg_wal_replay_resume()");
            exporter.await("walnotify_notifications_total" + task, 3);
            exporter.await("walnotify_stall_seconds" + task, 0);
            exporter.await("walnotify_lag_seconds" + task, 0);

            database.slotState("pg_terminate_backend(active_pid)");
            exporter.await("walnotify_reconnects_total" + task, 1);
            exporter.await("walnotify_connected" + task, 1);

            connector.stop();
            Wait.withinLimit().until(() -> !exporter.scrape().containsKey("walnotify_connected" + task));
        }
    }
}
