package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.PgBouncer;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** {@code --server}, with a real PgBouncer in transaction mode. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("PoolerIT")
class PoolerIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);

    @AutoClose
    private PgBouncer pooler;

    @BeforeEach
    void startPooler() throws IOException {
        // A thousand logins by SCRAM would take a minute. LibrariesIT has passwords.
        pooler = PgBouncer.start(Shared.SANDBOX, database.server(), database.name(), "trust");
    }

    @Test
    void aThousandListenersCostOneListeningBackendAndLeaveNoState() {
        List<WireClient> listeners = new ArrayList<>();
        try (RunningGateway gateway = RunningGateway.start(
                        database.uri(), "--server", pooler.url(), "--hear", "stock", "--max-connections=1100");
                WireClient direct = WireClient.login(pooler.port(), database.name())) {
            for (int i = 0; i < 1000; i++) {
                listeners.add(WireClient.login(gateway.port(), database.name()));
                assertThat(listeners.get(i).query("LISTEN c; LISTEN c" + i))
                        .containsExactly("C LISTEN", "C LISTEN", "Z I");
            }
            assertThat(direct.query("SELECT count(*) FROM pg_listening_channels()"))
                    .contains("D 0");
            direct.query("NOTIFY c7, 'one'; NOTIFY c, 'all'");

            assertThat(listeners.get(7).next()).isEqualTo("A c7 one");
            assertThat(listeners)
                    .allSatisfy(listener -> assertThat(listener.next()).isEqualTo("A c all"));
            assertThat(Integer.parseInt(
                            database.query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")))
                    .as("the pool, the gateway's four, and this query")
                    .isLessThanOrEqualTo(PgBouncer.POOL_SIZE + 5);
        } finally {
            listeners.forEach(WireClient::close);
        }
    }

    @Test
    void aSessionListensWritesAndHearsBothKindsFromAStandbysFeedUnderAnAlias() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(PRIMARY);
                RunningGateway gateway = RunningGateway.onStandby(
                        database, standby, "--server", pooler.url() + "/" + PgBouncer.ALIAS, "--hear", "both");
                Client client = gateway.withDatabase(PgBouncer.ALIAS).connect("prepareThreshold=0")) {
            client.execute(
                            "LISTEN c",
                            "CREATE TABLE t (i int)",
                            "BEGIN",
                            "INSERT INTO t VALUES (1)",
                            "NOTIFY c, 'stock'")
                    .send("c", "wal");
            client.execute("COMMIT");
            assertThat(client.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");
            assertThat(client.query("SELECT pg_listening_channels()")).isEqualTo("c");
        }
    }

    @Test
    void aPoolerThatLeadsToAnotherDatabaseCannotListen() {
        Database other = Database.empty(PRIMARY, "UTF8");
        try (RunningGateway gateway = RunningGateway.start(
                        other.uri(), "--server", pooler.url() + "/" + PgBouncer.ALIAS, "--hear", "stock");
                WireClient client = WireClient.login(gateway.port(), PgBouncer.ALIAS)) {
            assertRefused(client);
        }
    }

    @Test
    void whenThePoolerIsPointedAtAnotherClusterListenersEndAndNoneMayStart() throws IOException {
        try (Postgres elsewhere = Shared.SANDBOX.primary();
                RunningGateway gateway = gateway();
                RunningGateway listenOnly = gateway("--listen-only");
                WireClient first = login(gateway);
                WireClient second = login(gateway);
                WireClient early = login(gateway)) {
            elsewhere.execute("postgres", "CREATE DATABASE " + database.name());
            first.query("LISTEN c");
            second.query("LISTEN c");

            pooler.pointAt(elsewhere);
            console("PAUSE", "RELOAD", "RESUME");

            assertRefused(early);
            assertThat(List.of(first, second))
                    .allSatisfy(listener ->
                            assertThat(listener.untilClosed()).map(Wire::brief).containsExactly("E 58000"));
            try (WireClient late = login(listenOnly)) {
                assertRefused(late);
            }
        }
    }

    @Test
    void aLongPauseEndsNobodyAndHoldsUpNoNotification() {
        try (RunningGateway gateway = gateway();
                WireClient listener = login(gateway)) {
            listener.query("LISTEN c");
            console("PAUSE");
            try (WireClient late = login(gateway).send(Wire.query("SELECT 1"))) {
                Wait.throughout(Duration.ofSeconds(35)).until(() -> {
                    database.execute("NOTIFY c, 'paused'");
                    return listener.next().equals("A c paused");
                });
                console("RESUME");

                assertThat(late.untilReady(1)).contains("D 1");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DO $$BEGIN EXECUTE format('LISTEN %I', 'c'); END$$",
                "SELECT outermost()",
                "BEGIN|SELECT subscribe()|COMMIT"
            })
    void aListenInAFunctionIsServedAndLeavesNothingOnTheBackend(String statements) {
        database.execute(
                "CREATE FUNCTION subscribe() RETURNS void LANGUAGE plpgsql AS 'BEGIN LISTEN c; END'",
                "CREATE FUNCTION outermost() RETURNS void LANGUAGE sql AS 'SELECT subscribe()'");
        try (RunningGateway gateway = onOneBackend();
                Client listener = gateway.connect("prepareThreshold=0").execute(statements.split("\\|"));
                WireClient direct = WireClient.login(pooler.port(), PgBouncer.ALIAS)) {
            database.execute("NOTIFY c, 'stock'");
            database.send("c", "wal");

            assertThat(listener.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");
            assertThat(direct.query("SELECT count(*) FROM pg_listening_channels()"))
                    .contains("D 0");
        }
    }

    @Test
    void aBackendsNotificationsAndChannelsAreNotPassedOn() {
        try (RunningGateway gateway = onOneBackend();
                WireClient client = login(gateway);
                WireClient direct = WireClient.login(pooler.port(), PgBouncer.ALIAS)) {
            direct.query("LISTEN left_behind");

            assertThat(client.query("NOTIFY left_behind; SELECT pg_listening_channels()"))
                    .containsExactly("C NOTIFY", "T", "C SELECT 0", "Z I");
        }
    }

    @Test
    void theSettingsStayWithTheSession() {
        try (RunningGateway gateway = onOneBackend();
                Client own = gateway.connect("prepareThreshold=0");
                Client computing = gateway.connect("prepareThreshold=0");
                WireClient other = WireClient.login(gateway.port(), PgBouncer.ALIAS, "options", "-c walnotify.since=");
                WireClient direct = WireClient.login(pooler.port(), PgBouncer.ALIAS)) {
            own.execute("SET walnotify.payload = 'envelope'");

            assertThat(own.query("SHOW walnotify.payload")).isEqualTo("envelope");
            assertThat(other.query("SHOW walnotify.payload")).containsExactly("T", "D ", "C SHOW", "Z I");
            assertThat(direct.query("SHOW walnotify.payload")).contains("D ");

            computing.query("SELECT set_config(?, ?, false)", "walnotify.since", "1s");
            assertThat(computing.refusalOf("LISTEN c")).hasMessageContaining("set_config");
            assertThat(other.query("SELECT 1; LISTEN c")).endsWith("C LISTEN", "Z I");
        }
    }

    @Test
    void aSessionsOwnNotificationComesWithItsAnswer() {
        try (RunningGateway gateway = gateway();
                WireClient client = login(gateway)) {
            for (int i = 0; i < 20; i++) {
                assertThat(client.query("LISTEN c; NOTIFY c, 'stock'")).endsWith("A c stock", "Z I");
                assertThat(client.query("SELECT walnotify.notify('c', 'wal')")).endsWith("A c wal", "Z I");
            }
        }
    }

    @Test
    void aPreparedStatementReadsTheChannelsThoughItsParseIsAnsweredLate() throws IOException {
        try (TcpProxy newer = new TcpProxy(PRIMARY);
                RunningGateway gateway = RunningGateway.start(
                        database.uri(), "--server=postgresql://" + newer.address() + "?sslmode=disable");
                Client client = gateway.connect("socketTimeout=30").execute("LISTEN c")) {
            newer.delayParseComplete();

            for (int i = 0; i < 8; i++) {
                assertThat(client.query("SELECT count(*) FROM pg_listening_channels()"))
                        .isEqualTo("1");
            }
        }
    }

    @Test
    void healthFailsWhenThePoolerIsDead() {
        Exporter exporter = new Exporter();
        try (RunningGateway gateway = gateway(exporter.option())) {
            exporter.awaitHealth("200 ok");
            pooler.close();
            exporter.awaitHealth("503 --server does not accept connections");
            assertThat(gateway.command().isAlive()).isTrue();
        }
    }

    @Test
    void anAliasOfTheGatewaysOwnDatabaseIsServedAndTheConsoleStillWorks() {
        try (RunningGateway gateway = gateway();
                Client client = gateway.withDatabase(PgBouncer.ALIAS)
                        .connect("prepareThreshold=0")
                        .execute("LISTEN c");
                WireClient console = WireClient.login(gateway.port(), "pgbouncer")) {
            database.execute("NOTIFY c, 'heard'");
            assertThat(client.awaitPayloads(1)).containsExactly("heard");
            assertThat(console.query("SHOW VERSION")).anyMatch(message -> message.contains("PgBouncer"));
        }
    }

    @Test
    void thePoolerInPlaceOfTheServerIsNamed() {
        String pooled = database.uri().replace(":" + PRIMARY.port(), ":" + pooler.port());
        assertThat(Cli.run("doctor", "--db", pooled, "--hear", "stock").out()).contains("WARNING stock-pooler");
        Cli.run(
                        "gateway",
                        "--db",
                        "jdbc:" + pooler.url() + "/" + database.name() + "?user=postgres&prepareThreshold=0&password="
                                + Postgres.PASSWORD,
                        "--port",
                        "0",
                        "--hear",
                        "stock")
                .assertFailed(1, "--server");
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.start(
                database.uri(),
                Stream.concat(Stream.of("--server", pooler.url(), RunningGateway.DEFAULT_HEARING), Stream.of(options))
                        .toArray(String[]::new));
    }

    private RunningGateway onOneBackend() {
        return RunningGateway.start(
                        database.uri(),
                        "--server",
                        pooler.url() + "/" + PgBouncer.ALIAS,
                        RunningGateway.DEFAULT_HEARING,
                        "--history=1min")
                .withDatabase(PgBouncer.ALIAS);
    }

    private static WireClient login(RunningGateway gateway) {
        return WireClient.login(gateway.port(), gateway.database());
    }

    private void console(String... commands) {
        try (WireClient console = WireClient.login(pooler.port(), "pgbouncer")) {
            Stream.of(commands)
                    .forEach(command -> assertThat(console.query(command)).containsExactly("C " + command, "Z I"));
        }
    }

    private static void assertRefused(WireClient client) {
        assertThat(client.send(Wire.query("LISTEN c")).untilClosed())
                .map(Wire::brief)
                .endsWith("E 55000");
    }
}
