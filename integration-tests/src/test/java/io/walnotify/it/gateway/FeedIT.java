package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** Guarantees 4 and 5 for listeners: never ahead of the standby, and never a silent gap. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
class FeedIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database primary = Database.installed(server);

    @ParameterizedTest
    @ValueSource(strings = {"on", "off"})
    void nothingArrivesWhileReplayIsPausedAndTheRowIsThereOnArrival(String feedback) {
        primary.execute("CREATE TABLE t (i int)");
        try (Postgres standby = Shared.SANDBOX.standbyOf(server, "standby", Map.of("hot_standby_feedback", feedback));
                RunningGateway gateway = RunningGateway.onStandby(primary, standby);
                Client listener = gateway.connect().execute("LISTEN c")) {
            standby.execute("postgres", "SELECT pg_wal_replay_pause()");
            Wait.withinLimit()
                    .until(() -> standby.query("postgres", "SELECT pg_get_wal_replay_pause_state()")
                            .equals("paused"));
            primary.execute("INSERT INTO t VALUES (7); SELECT walnotify.notify('c', '7')");
            Wait.throughout(Duration.ofSeconds(1)).until(() -> {
                assertThat(listener.heard()).isEmpty();
                return true;
            });

            standby.execute("postgres", "SELECT pg_wal_replay_resume()");
            assertThat(listener.awaitHeard(1).get(0).getParameter()).isEqualTo(listener.query("SELECT i FROM t"));
        }
    }

    @Test
    void aBrokenFeedEndsListenersHoldsListenAndComesBack() throws SQLException {
        String role = primary.newRole("SUPERUSER");
        try (Postgres standby = Shared.SANDBOX.standbyOf(server);
                RunningGateway gateway =
                        RunningGateway.start(primary.on(standby).uri(role), "--primary", primary.uri(role));
                Client listener = gateway.connect().execute("LISTEN c");
                Client simple = gateway.connect("preferQueryMode=simple");
                Client extended = gateway.connect("prepareThreshold=1");
                PreparedStatement prepared = extended.connection().prepareStatement("LISTEN c")) {
            prepared.execute();
            extended.execute("UNLISTEN c");

            primary.execute("ALTER ROLE " + role + " NOLOGIN");
            primary.on(standby);
            (standby.major() >= 16 ? standby : server)
                    .execute(
                            "postgres",
                            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE temporary");

            assertThatThrownBy(() -> listener.awaitHeard(1))
                    .hasMessageContaining("FATAL")
                    .hasMessageContaining("notifications may be missed");
            prepared.setQueryTimeout(1);
            assertThatThrownBy(prepared::execute).hasMessageContaining("canceling LISTEN");
            prepared.setQueryTimeout(0);
            try (Statement inBlock = simple.execute("BEGIN").connection().createStatement()) {
                inBlock.setQueryTimeout(1);
                assertThatThrownBy(() -> inBlock.execute("LISTEN c")).hasFieldOrPropertyWithValue("SQLState", "57014");
            }
            assertThat(simple.refusalOf("SELECT 1").state()).isEqualTo("25P02");
            assertThat(simple.execute("ROLLBACK").query("SELECT 1")).isEqualTo("1");

            primary.execute("ALTER ROLE " + role + " LOGIN");
            prepared.execute();
            primary.send("c", "again");
            assertThat(extended.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("again");
        }
    }

    @Test
    void aListenerCarriesOnThroughAPromotionAndThenHearsBothPaths() {
        assumeTrue(server.major() >= 16, "the standby decodes for itself");
        try (Postgres standby = Shared.SANDBOX.standbyOf(server);
                RunningGateway gateway = RunningGateway.onStandby(primary, standby);
                Client listener = gateway.connect().execute("LISTEN c")) {
            primary.send("c", "before");
            server.stop();
            standby.promote();
            Database promoted = new Database(standby, primary.name());
            promoted.send("c", "after");
            assertThat(listener.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("before", "after");

            awaitWarning(listener, "the server was promoted");
            promoted.execute("NOTIFY c, 'stock'", "SELECT walnotify.notify('c', 'wal')");
            assertThat(listener.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");
        }
    }

    @Test
    void aFeedOnThePrimaryMovesToThePromotedStandbyAndSaysSo() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(server, "standby", Map.of("hot_standby_feedback", "off"));
                RunningGateway gateway = RunningGateway.onStandby(primary, standby);
                Client listener = gateway.connect().execute("LISTEN c")) {
            standby.promote();
            assertThatThrownBy(() -> listener.awaitHeard(1)).hasMessageContaining("was promoted");

            gateway.command().awaitLog("The feed is back");
            try (Client again = gateway.connect().execute("LISTEN c")) {
                primary.send("c", "from the old primary");
                new Database(standby, primary.name()).send("c", "from the new one");
                assertThat(again.awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("from the new one");
            }
        }
    }

    @Test
    void theStandbyNeedsNoPrimaryUrl() {
        assumeTrue(server.major() >= 16, "the standby decodes for itself");
        try (Postgres standby = Shared.SANDBOX.standbyOf(server)) {
            String url = primary.on(standby).uri();
            var starting = CompletableFuture.supplyAsync(() -> RunningGateway.start(url));
            Wait.withinLimit()
                    .pollInterval(Duration.ofMillis(200))
                    .until(() -> primary.query("SELECT pg_log_standby_snapshot()") != null && starting.isDone());
            try (RunningGateway gateway = starting.join();
                    Client listener = gateway.connect().execute("LISTEN c")) {
                primary.send("c", "p");
                assertThat(listener.awaitHeard(1)).hasSize(1);
            }
        }
    }

    @Test
    void onAPrimaryAClientHearsBothPathsOrIsWarned() {
        // Its text does not show what it runs.
        primary.execute(
                "CREATE FUNCTION subscribe() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'LIS' || 'TEN hidden'; END$$");
        try (RunningGateway gateway = RunningGateway.start(primary.uri());
                Client listener = gateway.connect().execute("LISTEN c");
                Client elsewhere = gateway.withDatabase("postgres").connect()) {
            primary.execute("NOTIFY c, 'stock'", "SELECT walnotify.notify('c', 'wal')");
            assertThat(listener.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");

            awaitWarning(listener.execute("SELECT subscribe()"), "LISTEN \"hidden\" ran inside a function");
            primary.send("hidden", "adopted");
            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("adopted");

            assertThat(elsewhere.refusalOf("LISTEN c")).hasMessageContaining("walnotify is not installed");
        }
    }

    @Test
    void onAPrimaryAFirstListenHearsItsOwnTransactionEvenIfTheFeedBringsThatFirst() {
        try (RunningGateway gateway = RunningGateway.start(primary.uri());
                Client witness = gateway.connect().execute("LISTEN c", "SELECT pg_advisory_lock(1)");
                WireClient client = WireClient.login(gateway.port(), primary.name())) {
            client.query("SELECT walnotify.notify('c', 'too early'); COMMIT; BEGIN; LISTEN c");
            witness.awaitHeard(1);
            // The server holds back its report of the commit for as long as the last statement waits.
            client.send(Wire.query("SELECT walnotify.notify('c', 'own'); COMMIT; SELECT pg_advisory_lock(1)"));
            witness.awaitHeard(1);
            primary.send("c", "later");
            witness.awaitHeard(1);
            witness.execute("SELECT pg_advisory_unlock(1)");

            assertThat(client.untilReady(1))
                    .filteredOn(reply -> reply.startsWith("A"))
                    .containsExactly("A c own", "A c later");
        }
    }

    private static void awaitWarning(Client client, String phrase) {
        Wait.withinLimit().untilAsserted(() -> {
            assertThat(client.heard()).isEmpty();
            assertThat(String.valueOf(client.connection().getWarnings())).contains(phrase);
        });
    }
}
