package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A standby that has stopped following its primary leaves listeners connected and hearing nothing, unless that is measured. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
class StalenessIT {
    private static final String STALENESS = "walnotify_gateway_staleness_seconds";

    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database primary = Database.installed(server);
    private final Exporter exporter = new Exporter();

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(server);

    @Test
    void withoutALimitItIsExportedAndLoggedAndListenersWait() {
        try (RunningGateway gateway =
                        RunningGateway.onStandby(primary, standby, exporter.option(), "--max-staleness=none");
                Client listener = gateway.connect().execute("LISTEN c")) {
            pauseReplay();
            primary.send("c", "late");

            exporter.awaitAbove(STALENESS, 2);
            gateway.command().awaitLog("The standby's replay is paused");
            assertThat(exporter.get("/health")).isEqualTo("200 ok");

            standby.execute("postgres", "SELECT pg_wal_replay_resume()");
            assertThat(listener.awaitHeard(1)).hasSize(1);
            exporter.await(STALENESS, 0);
        }
    }

    @Test
    void pastTheLimitListenersEndAndListenIsRefusedUntilTheStandbyHasCaughtUp() {
        String conninfo = standby.query("postgres", "SHOW primary_conninfo");
        try (RunningGateway gateway =
                        RunningGateway.onStandby(primary, standby, exporter.option(), "--max-staleness=6s");
                Client listener = gateway.connect().execute("LISTEN c");
                Client other = gateway.connect()) {
            cutOff();
            primary.send("c", "unheard");

            assertEnded(listener, "The standby is not connected to a primary");
            exporter.awaitHealth("503 listeners are further behind the primary than --max-staleness");
            try (Client refused = gateway.connect()) {
                assertThat(refused.refusalOf("LISTEN c"))
                        .hasMessageContainingAll("FATAL", "--max-staleness")
                        .extracting(Client.Refused::state)
                        .isEqualTo("55000");
            }
            assertThat(other.query("SELECT 1")).isEqualTo("1");
            exporter.await("walnotify_gateway_disconnects_total{cause=\"stale\"}", 1);

            standby.set("primary_conninfo", conninfo);
            gateway.command().awaitLog("The feed is back");
            exporter.awaitHealth("200 ok");
            other.execute("LISTEN d");
            primary.send("d", "heard");
            assertThat(other.awaitHeard(1)).hasSize(1);
        }
    }

    @Tag("full")
    @Test
    @Timeout(value = 8, unit = TimeUnit.MINUTES)
    void theDefaultLimitIsFiveMinutes() {
        try (RunningGateway gateway = RunningGateway.onStandby(primary, standby);
                Client listener = gateway.connect().execute("LISTEN c")) {
            server.stop();
            Wait.throughout(Duration.ofSeconds(280))
                    .until(() -> listener.heard().isEmpty());
            assertEnded(listener, "The standby is not connected to a primary");
        }
    }

    @Test
    void withoutThePrimarysUrlTheStandbyShowsThatItIsCutOff() {
        try (RunningGateway gateway = startWithoutPrimary();
                Client listener = gateway.connect().execute("LISTEN c")) {
            cutOff();

            assertEnded(listener, "The standby is not connected to a primary");
        }
    }

    @Test
    void orThatItsReplayIsPaused() {
        try (RunningGateway gateway = startWithoutPrimary();
                Client listener = gateway.connect().execute("LISTEN c")) {
            pauseReplay();
            primary.send("c", "unheard");

            assertEnded(listener, "The standby's replay is paused");
        }
    }

    /** An open transaction leaves WAL that is written only in part, which no standby can replay. */
    @Test
    void anIdlePrimaryIsNotAStaleStandby() {
        try (RunningGateway gateway = RunningGateway.onStandby(primary, standby, "--max-staleness=6s");
                Client listener = gateway.connect().execute("LISTEN c");
                Client open = primary.connect()
                        .execute("BEGIN", "SELECT pg_logical_emit_message(true, 'other', repeat('x', 100000))")) {
            Wait.throughout(Duration.ofSeconds(8)).until(() -> listener.heard().isEmpty());

            open.send("c", "at last").execute("COMMIT");
            assertThat(listener.awaitHeard(1)).hasSize(1);
        }
    }

    /** With the feed's usual role, which may not read the WAL receiver's status. */
    private RunningGateway startWithoutPrimary() {
        assumeTrue(server.major() >= 16, "the standby decodes for itself");
        String role = primary.newRole("REPLICATION");
        String url = primary.on(standby).uri(role);
        var starting = CompletableFuture.supplyAsync(() -> RunningGateway.start(url, "--max-staleness=6s"));
        Wait.withinLimit()
                .pollInterval(Duration.ofMillis(200))
                .until(() -> primary.query("SELECT pg_log_standby_snapshot()") != null && starting.isDone());
        return starting.join();
    }

    private void pauseReplay() {
        standby.execute("postgres", "SELECT pg_wal_replay_pause()");
        Wait.withinLimit()
                .until(() -> "paused".equals(standby.query("postgres", "SELECT pg_get_wal_replay_pause_state()")));
    }

    private void cutOff() {
        standby.set("primary_conninfo", "");
        Wait.withinLimit().until(() -> standby.query("postgres", "SELECT 1 FROM pg_stat_wal_receiver") == null);
    }

    private static void assertEnded(Client listener, String cause) {
        assertThatThrownBy(() -> listener.awaitHeard(1)).hasMessageContainingAll("FATAL", "the feed is stale", cause);
    }
}
