package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** What a standby's clients get while a server or the gateway is away. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("OutagesIT")
class OutagesIT {
    @AutoClose
    private final Postgres primary = Shared.SANDBOX.primary();

    private final Database database = Database.installed(primary);

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(primary);

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aListenWaitsUntilThePrimaryIsBackUnlessItsClientCancelsOrLeaves(boolean listenOnly) {
        try (RunningGateway gateway =
                gateway(RunningGateway.DEFAULT_HEARING, "--listen-only=" + listenOnly, "--max-logins=1")) {
            primary.stop();
            gateway.command().awaitLog("The feed is down");
            try (WireClient leaving =
                    WireClient.login(gateway.port(), database.name(), "application_name", "leaving")) {
                leaving.awaitWaiting("LISTEN c");
            }
            Wait.withinLimit()
                    .until(() -> standby.query(
                                    "postgres", "SELECT 1 FROM pg_stat_activity WHERE application_name = 'leaving'")
                            == null);

            try (WireClient patient = WireClient.login(gateway.port(), database.name())) {
                assertThat(patient.awaitWaiting("LISTEN c")).contains("The feed is down");
                try (WireClient cancelling = WireClient.login(gateway.port(), database.name())) {
                    cancelling.awaitWaiting("LISTEN c");
                    cancelling.cancel();
                    assertThat(cancelling.untilReady(1)).containsExactly("E 57014", "Z I");
                }
                primary.start();

                assertThat(patient.untilReady(1)).containsExactly("C LISTEN", "Z I");
                database.execute("NOTIFY c, 'back'");
                assertThat(patient.next()).isEqualTo("A c back");
            }
        }
    }

    @Test
    void aResumeWaitsForReplayThatACrashHasSetBack() {
        database.execute("CREATE TABLE t (i int)");
        try (RunningGateway gateway = gateway("--slot=kept", "--history=1h")) {
            String start = Resumer.position(gateway);
            try (Resumer before = Resumer.listen(gateway, "", "c")) {
                database.execute(
                        Database.filler(500_000), "INSERT INTO t VALUES (1); SELECT walnotify.notify('c', 'row')");
                before.ids(1);
                ProcessHandle.of(before.client().pid()).orElseThrow().destroyForcibly();
                assertThat(before.ending()).isNotNull();
            }
            Wait.withinLimit().until(() -> standby.log().contains("reinitializing"));

            try (Resumer after = Resumer.awaitListening(gateway, start, "c")) {
                assertThat(after.payloads(1)).containsExactly("row");
                assertThat(after.client().query("SELECT count(*) FROM t")).isEqualTo("1");
            }
        }
    }

    @Test
    void recoveryConflictsOnTheGatewaysOwnQueriesEndNoListener() {
        database.execute(
                "CREATE TABLE public.conflicts ()", "ALTER FUNCTION pg_is_wal_replay_paused RENAME TO is_paused", """
        CREATE FUNCTION pg_catalog.pg_is_wal_replay_paused() RETURNS boolean LANGUAGE plpgsql AS $$
        BEGIN
            IF EXISTS (SELECT FROM public.conflicts) THEN
                RAISE serialization_failure USING MESSAGE = 'canceling statement due to conflict with recovery';
            END IF;
            RETURN is_paused();
        END$$""");
        try (RunningGateway gateway = gateway("--hear", "stock");
                Client listener = gateway.connect().execute("LISTEN c")) {
            database.execute("INSERT INTO conflicts DEFAULT VALUES");
            database.on(standby);
            database.execute("NOTIFY c, 'held'");
            Wait.throughout(Duration.ofSeconds(2)).until(() -> listener.heard().isEmpty());
            assertThat(standby.log()).contains("conflict with recovery");

            database.execute("DELETE FROM conflicts");

            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("held");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatIsForwardedThroughTheWalGoesThatWayAfterAPromotionToo(boolean listenOnly) {
        assumeTrue(primary.major() >= 16, "the standby decodes for itself");
        String payload = "x".repeat(9000);
        try (RunningGateway gateway = gateway("--forward-notify", "--listen-only=" + listenOnly);
                Resumer listener = Resumer.listen(gateway, "", "c");
                Client early = gateway.connect("prepareThreshold=1")) {
            early.execute("NOTIFY c, '" + payload + "'", "NOTIFY c").query("SELECT pg_notify(?, ?)", "c", "before");
            assertThat(listener.payloads(3)).containsExactly(payload, "", "before");

            primary.stop();
            standby.promote();

            try (Client late = gateway.connect()) {
                late.execute("NOTIFY c, $walnotify$statement$walnotify$", "SELECT pg_notify('c', 'call')");
            }
            Wait.withinLimit()
                    .ignoreException(Client.Refused.class)
                    .until(() -> early.query("SELECT pg_notify(?, ?)", "c", "prepared") != null);
            assertThat(listener.payloads(3)).containsExactly("statement", "call", "prepared");
        }
    }

    @Test
    void underNotifyViaWalALongNotifyCanBeForwarded() {
        try (RunningGateway gateway = gateway("--hear", "both", "--forward-notify", "--notify-via-wal");
                WireClient client = WireClient.login(gateway.port(), database.name())) {
            String payload = "$walnotify$" + "x".repeat(9000);
            client.query("LISTEN c");

            assertThat(client.query("NOTIFY c, '" + payload + "'"))
                    .startsWith("C NOTIFY")
                    .endsWith("Z I")
                    .contains("A c " + payload);
        }
    }

    @Test
    void aDrainEndsIdleConnectionsAndLetsTransactionsFinish() {
        RunningGateway gateway = RunningGateway.startProcess("", database.uri(), List.of("--drain=24s"));
        List<WireClient> busy = Stream.of(database.name(), database.name(), "postgres")
                .map(name -> WireClient.login(gateway.port(), name))
                .toList();
        try (WireClient idle = WireClient.login(gateway.port(), database.name())) {
            busy.forEach(client -> client.query("BEGIN"));
            CompletableFuture<Void> stopped = CompletableFuture.runAsync(gateway::close);

            gateway.command().awaitLog("Ending 4 connections");
            // By then the first three have had their turn.
            Wait.throughout(Duration.ofSeconds(15))
                    .until(() -> busy.stream()
                            .allMatch(client -> client.query("SELECT 1").contains("Z T")));
            assertThat(idle.untilClosed()).map(Wire::brief).containsExactly("E 57P01");
            for (WireClient client : busy) {
                assertThat(client.query("COMMIT")).containsExactly("C COMMIT", "Z I");
            }
            busy.forEach(
                    client -> assertThat(client.untilClosed()).map(Wire::brief).containsExactly("E 57P01"));
            assertThat(stopped).succeedsWithin(Wait.LIMIT);
        } finally {
            busy.forEach(WireClient::close);
        }
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.onStandby(database, standby, options);
    }
}
