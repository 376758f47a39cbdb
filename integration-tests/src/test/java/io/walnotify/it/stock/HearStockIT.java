package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assumptions.assumeThat;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** {@code --hear stock}, on servers at {@code wal_level = replica}, with nothing installed and an ordinary login. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("HearStockIT")
class HearStockIT {
    private static final String LISTENING_BACKEND =
            "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'walnotify listener'";

    /** With the WAL writer this slow, nothing but the gateway flushes a commit that does not wait. */
    @AutoClose
    private static final Postgres PRIMARY =
            Shared.SANDBOX.primary(Map.of("wal_level", "replica", "wal_writer_delay", "10s"));

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.empty(PRIMARY, "UTF8");
    private final String role = database.newRole("");

    @AutoClose
    private final RunningGateway gateway =
            RunningGateway.start(database.on(STANDBY).uri(role), "--primary", database.uri(role), "--hear", "stock");

    @AutoClose
    private final WireClient listener = WireClient.login(gateway.port(), database.name());

    @AfterEach
    void resumeReplay() {
        STANDBY.execute("postgres", "SELECT pg_wal_replay_resume()");
    }

    @Test
    void whatIsSentRightAfterAListenIsHeardWithItsSendersPid() {
        try (Client writer = database.connect();
                Client jdbc = gateway.connect()) {
            for (int user = 0; user < 50; user++) {
                jdbc.execute("LISTEN user_" + user);
                writer.execute(
                        user % 2 == 0 ? "NOTIFY user_" + user + ", 'é'" : "SELECT pg_notify('user_" + user + "', 'é')");
                assertThat(jdbc.awaitHeard(1))
                        .extracting(PGNotification::getName, PGNotification::getParameter, PGNotification::getPID)
                        .containsExactly(tuple("user_" + user, "é", writer.pid()));
            }
        }
        assertThat(database.query("SELECT count(*) " + LISTENING_BACKEND)).isEqualTo("1");
        assertThat(database.query("SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'logical'"))
                .isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(strings = {"on", "off"})
    void aNotificationNeverComesBeforeItsRow(String synchronousCommit) {
        database.execute("CREATE TABLE t (id int, filler text)");
        listener.query("LISTEN c");
        Random random = new Random(1);
        try (Client writer = database.connect().execute("SET synchronous_commit = " + synchronousCommit);
                Client open = database.connect().execute("BEGIN")) {
            // Records of many sizes, so that some end with a page. The open transaction leaves WAL that nothing
            // flushes.
            for (int id = 0; id < 400; id++) {
                open.execute("INSERT INTO t VALUES (-1, '')");
                writer.query(
                        "INSERT INTO t VALUES (?, repeat('x', ?)) RETURNING pg_notify('c', id::text)",
                        id,
                        random.nextInt(1500));
                assertThat(listener.next()).isEqualTo("A c " + id);
                assertThat(listener.query("SELECT max(id) FROM t")).contains("D " + id);
            }
        }
    }

    @Test
    void whileReplayIsPausedNotificationsAndNewListensWait() {
        listener.query("LISTEN c");
        pauseReplay();
        database.execute("NOTIFY c, 'held'");
        try (Client early = gateway.connect().execute("LISTEN c");
                WireClient late = WireClient.login(gateway.port(), database.name())) {
            Wait.throughout(Duration.ofSeconds(1)).until(() -> early.heard().isEmpty());
            assertThat(late.awaitWaiting("LISTEN other")).contains("The standby may be behind");
            resumeReplay();
            assertThat(listener.next()).isEqualTo("A c held");
            assertThat(late.untilReady(1)).containsExactly("C LISTEN", "Z I");
        }
    }

    @Test
    void aBreakOfTheSharedConnectionEndsListenersAndHeals() {
        listener.query("LISTEN c");
        try (Client bystander = gateway.connect()) {
            database.execute("SELECT pg_terminate_backend(pid) " + LISTENING_BACKEND);
            Message end = listener.untilClosed().get(0);
            assertThat(Wire.brief(end)).isEqualTo("E 58000");
            assertThat(Backend.field(end, 'M')).contains("terminating connection due to administrator command");

            bystander.execute("LISTEN c");
            database.execute("NOTIFY c, 'again'");
            assertThat(bystander.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("again");
        }
    }

    @Test
    void theChannelsCanBeReadWithNothingInstalled() {
        try (WireClient stock = WireClient.login(PRIMARY.port(), database.name())) {
            for (String sql : List.of(
                    "LISTEN a; LISTEN \"é,'\"",
                    "SELECT pg_listening_channels()",
                    "SELECT 1 AS one, pg_catalog.pg_listening_channels() AS c ORDER BY c",
                    "SELECT pg_listening_channels FROM pg_listening_channels() WHERE true",
                    "SELECT c FROM pg_listening_channels() c",
                    "SELECT concat('x', pg_listening_channels())",
                    "SELECT pg_listening_channels FROM pg_listening_channels() WITH ORDINALITY",
                    "SELECT t FROM ROWS FROM (pg_listening_channels(), unnest('{1}'::int[])) AS t WHERE t.pg_listening_channels = 'a'",
                    "SELECT pg_listening_channels.* FROM (VALUES (1)) AS v NATURAL JOIN LATERAL pg_listening_channels() FETCH FIRST ROW ONLY",
                    "SELECT s.pg_listening_channels FROM (SELECT (pg_listening_channels())::varchar(9) COLLATE \"C\") AS s",
                    "WITH w AS (SELECT \"pg_listening_channels\"() ORDER BY pg_listening_channels DESC) TABLE w",
                    "COPY (SELECT pg_listening_channels() ORDER BY 1) TO STDOUT",
                    "UNLISTEN *; SELECT * FROM pg_listening_channels()")) {
                if (PRIMARY.major() < 19) {
                    assertThat(listener.query(sql)).as(sql).isEqualTo(stock.query(sql));
                } else {
                    // From 19, the server lists its channels in no particular order.
                    assertThat(listener.query(sql)).as(sql).containsExactlyInAnyOrderElementsOf(stock.query(sql));
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"preferQueryMode=simple", "prepareThreshold=1"})
    void theirColumnKeepsItsName(String mode) throws SQLException {
        try (Client client = gateway.connect(mode).execute("LISTEN a");
                PreparedStatement query =
                        client.connection().prepareStatement("SELECT * FROM pg_listening_channels() WITH ORDINALITY")) {
            for (int i = 0; i < 3; i++) {
                ResultSet rows = query.executeQuery();
                rows.next();
                assertThat(rows.getString("pg_listening_channels")).isEqualTo("a");
            }
        }
    }

    @Test
    void aLargeTransactionIsHeardWholeAndInOrder() {
        listener.query("LISTEN c");
        database.execute("SELECT count(pg_notify('c', i || repeat('x', 1000))) FROM generate_series(1, 40000) i");
        for (int i = 1; i <= 40_000; i++) {
            assertThat(listener.next()).startsWith("A c " + i + "x");
        }
    }

    @Test
    void forwardingWorksHereForStockCallsAndRefusesTheWal() {
        assumeThat(PRIMARY.major()).as("later versions decode at this level").isLessThan(19);
        database.install();
        try (RunningGateway forwarding = RunningGateway.start(
                        database.on(STANDBY).uri(role),
                        "--primary",
                        database.uri(role),
                        "--hear",
                        "stock",
                        "--forward-notify");
                WireClient sender = WireClient.login(forwarding.port(), database.name())) {
            assertThat(sender.query("NOTIFY c; SELECT walnotify.notify('c')")).endsWith("E 55000", "Z I");
            assertThat(sender.query("LISTEN c; NOTIFY c, 'own'"))
                    .containsExactly("C LISTEN", "C NOTIFY", "A c own", "Z I");
        }
    }

    @Test
    void doctorPassesThisUseAloneAndNamesAMissingPrivilege() {
        for (String url : List.of(database.uri(role), database.on(STANDBY).uri(role))) {
            assertThat(Cli.run("doctor", "--db", url, "--hear", "stock").assertSucceeded())
                    .contains("Failures: 0. Warnings: 0.");
            assertThat(Cli.run("doctor", "--db", url).out()).contains("FAILURE installation");
        }
        database.execute("REVOKE EXECUTE ON FUNCTION pg_notify FROM PUBLIC");
        assertThat(Cli.run("doctor", "--db", database.uri(role), "--hear", "stock")
                        .out())
                .contains("FAILURE stock-privilege", "GRANT EXECUTE ON FUNCTION pg_catalog.pg_notify(text,text) TO");
    }

    @Test
    void wrongOptionsStopTheStart() {
        String standby = database.on(STANDBY).uri(role);
        Cli.run("gateway", "--db", standby, "--port", "0", "--hear", "stock")
                .assertFailed(1, "Give that with --primary");
        Cli.run("gateway", "--db", standby, "--port", "0", "--hear", "all").assertFailed(2, "wal, stock or both");
        Cli.run("gateway", "--db", standby, "--port", "0", "--hear", "stock", "--notify-via-wal")
                .assertFailed(2, "Use --hear both");
        Cli.run(
                        "gateway",
                        "--db",
                        standby,
                        "--port",
                        "0",
                        "--hear",
                        "stock",
                        "--primary",
                        PRIMARY.url("postgres", role, role))
                .assertFailed(1, "is another database than --db");
    }

    private static void pauseReplay() {
        STANDBY.execute("postgres", "SELECT pg_wal_replay_pause()");
        Wait.withinLimit()
                .until(() -> STANDBY.query("postgres", "SELECT pg_get_wal_replay_pause_state()")
                        .equals("paused"));
    }
}
