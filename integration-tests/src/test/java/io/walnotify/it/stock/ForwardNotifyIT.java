package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Notification;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** {@code --forward-notify}, beyond what the differential test compares with a primary. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("ForwardNotifyIT")
class ForwardNotifyIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.installed(PRIMARY);

    @AutoClose
    private final Client nativeListener = database.connect().execute("LISTEN c");

    @Test
    void stockCallsReachNativeListenersAndEveryGatewayWithTheSendersPid() {
        try (RunningGateway gateway = gateway("--hear", "stock");
                RunningGateway other = gateway("--hear", "stock");
                Client listener = other.connect().execute("LISTEN c");
                Client sender = gateway.connect("prepareThreshold=1")) {
            sender.execute(
                    "NOTIFY c, 'é''1'", "PREPARE p (text) AS SELECT pg_catalog.pg_notify('c', $1)", "EXECUTE p ('2')");
            sender.query("SELECT count(pg_notify(?, (i / 2)::text)) FROM generate_series(6, 9) i", "c");
            sender.execute(
                    "BEGIN",
                    "DECLARE k CURSOR FOR SELECT pg_notify('c', i::text) FROM generate_series(5, 9) i",
                    "FETCH k",
                    "COMMIT");

            assertThat(nativeListener.awaitHeard(5))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("é'1", "2", "3", "4", "5");
            assertThat(listener.awaitHeard(5))
                    .extracting(PGNotification::getPID)
                    .hasSize(5)
                    .containsOnly(sender.pid());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"--hear wal", "--hear both --notify-via-wal"})
    void stockCallsGoThroughTheWalIfAskedOrIfTheyWouldNotBeHeard(String options) {
        try (RunningGateway gateway = gateway(options.split(" "));
                WireClient sender = WireClient.login(gateway.port(), database.name())) {
            assertThat(sender.query("LISTEN c; NOTIFY c, '1'; SELECT pg_notify('c', '1'), pg_notify('c', '2')"))
                    .endsWith("C SELECT 1", "A c 1", "A c 2", "Z I");
            database.execute("NOTIFY c, 'end'");
            assertThat(nativeListener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("end");
        }
    }

    @Test
    void theFunctionKeepsItsKeyHeadersSizeAndLackOfOrder() {
        try (RunningGateway gateway = gateway("--hear", "both");
                Receiver receiver = Receiver.of(database);
                Client sender = gateway.connect()) {
            sender.execute("BEGIN", "SELECT walnotify.notify('c', 'unordered', ordered => false)")
                    .send("c", "rolled back");
            sender.execute("ROLLBACK");
            sender.query("SELECT walnotify.notify('c', repeat('é', 499990), 'k', '{\"h\": 1, \"n\": null}')");

            List<Notification> received = receiver.notifications(database);
            assertThat(received).extracting(Notification::payload).containsExactly("unordered", "é".repeat(499_990));
            assertThat(received.get(0).ordered()).isFalse();
            assertThat(received.get(1).key()).isEqualTo("k");
            assertThat(received.get(1).headers()).containsEntry("h", "1").containsEntry("n", null);
            assertThat(received.get(1).pid()).isEqualTo(sender.pid());
            assertThat(sender.refusalOf("SELECT walnotify.notify('c', repeat('x', 1000001))")
                            .state())
                    .isEqualTo("22023");
        }
    }

    @Test
    void aCallThatCannotBeForwardedKeepsTheServersError() {
        String role = database.newRole("");
        database.execute(
                "CREATE FUNCTION deep() RETURNS void LANGUAGE sql AS $$SELECT pg_notify('c', 'deep')$$",
                "REVOKE EXECUTE ON FUNCTION walnotify.notify FROM PUBLIC");
        try (RunningGateway gateway = gateway("--hear", "both");
                WireClient sender = WireClient.login(gateway.port(), database.name())) {
            sender.query("PREPARE p AS SELECT pg_notify('c', 'prepared')");
            for (String sql :
                    List.of("SELECT deep()", "DO $$BEGIN NOTIFY c; END$$", "DO $$BEGIN EXECUTE 'EXECUTE p'; END$$")) {
                assertThat(sender.query(sql)).as(sql).endsWith("E 25006", "Z I");
            }
            assertThat(sender.query("SET ROLE " + role + "; SELECT walnotify.notify('c')"))
                    .endsWith("E 42501", "Z I");
            assertThat(sender.query("SET client_min_messages = error; NOTIFY c, 'end'"))
                    .containsExactly("C SET", "C NOTIFY", "Z I");
            assertThat(nativeListener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("end");
        }
    }

    @Test
    void underTheShadowOnlyAQualifiedCallStaysStock() {
        Cli.run("install", "--db", database.uri(), "--shadow-pg-notify").assertSucceeded();
        try (RunningGateway gateway = gateway("--hear", "both");
                Receiver receiver = Receiver.of(database);
                Client sender = gateway.connect()) {
            sender.execute("SELECT pg_notify('c', 'wal'), pg_catalog.pg_notify('c', 'stock')");
            assertThat(receiver.payloads(database)).containsExactly("wal");
            assertThat(nativeListener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("stock");
        }
    }

    @Test
    void aClientThatLeavesWithoutWaitingHasStillNotified() {
        try (RunningGateway gateway = gateway("--hear", "stock")) {
            try (WireClient sender = WireClient.login(gateway.port(), database.name())) {
                sender.send(Wire.query("NOTIFY c, 'bye'"), Message.of('X').build());
            }
            assertThat(nativeListener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("bye");
        }
    }

    @Test
    void withoutThePrimaryACommitFailsAndWithItWorksAgain() {
        String role = database.newRole("");
        String lockOut = "ALTER ROLE " + role + " NOLOGIN";
        String forwarders =
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'walnotify forwarder'";
        try (RunningGateway gateway = RunningGateway.start(
                        database.on(STANDBY).uri(),
                        "--primary",
                        database.uri(role),
                        "--forward-notify",
                        "--hear",
                        "stock");
                WireClient sender = WireClient.login(gateway.port(), database.name())) {
            sender.query("NOTIFY c, 'first'");
            database.execute(forwarders);
            assertThat(sender.query("NOTIFY c, 'on a new connection'")).containsExactly("C NOTIFY", "Z I");

            database.execute(lockOut, forwarders);
            assertThat(sender.query("LISTEN d; NOTIFY c, 'lost'")).containsExactly("C LISTEN", "E 08006", "Z I");
            assertThat(sender.query("BEGIN; NOTIFY c, 'lost'; COMMIT"))
                    .containsExactly("C BEGIN", "C NOTIFY", "E 08006", "Z I");
            assertThat(sender.exchange(
                            Wire.parse("", "NOTIFY c, 'lost'"), Wire.bind("", ""), Wire.execute(""), Wire.SYNC))
                    .containsExactly("1", "2", "E 08006", "Z I");
            assertThat(sender.query("SELECT count(*) FROM pg_listening_channels()"))
                    .contains("D 0");
            try (WireClient chained = WireClient.login(gateway.port(), database.name())) {
                chained.send(Wire.query("BEGIN; NOTIFY c, 'lost'; COMMIT; SELECT 1"));
                assertThat(chained.untilClosed()).map(Wire::brief).containsExactly("C BEGIN", "C NOTIFY", "E 08007");
            }

            database.execute("ALTER ROLE " + role + " LOGIN");
            assertThat(sender.query("NOTIFY c, 'last'")).containsExactly("C NOTIFY", "Z I");
            assertThat(nativeListener.awaitHeard(3))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("first", "on a new connection", "last");
        }
    }

    @Test
    void anUnreachablePrimaryGivesAnError() throws IOException {
        TcpProxy link = new TcpProxy(PRIMARY);
        try (RunningGateway gateway = RunningGateway.start(
                        database.on(STANDBY).uri(),
                        "--primary",
                        "postgresql://" + link.address(),
                        "--forward-notify",
                        "--hear",
                        "stock");
                WireClient sender = WireClient.login(gateway.port(), database.name())) {
            sender.query("NOTIFY c");
            link.close();
            assertThat(sender.query("NOTIFY c")).containsExactly("E 08006", "Z I");
        }
    }

    @Test
    void aTransactionPastTheMemoryEndsOnlyItsOwnConnection() {
        List<String> options = List.of("--primary", database.uri(), "--forward-notify", "--hear", "both");
        try (RunningGateway gateway = RunningGateway.startProcess(
                        "-Xmx128m -XX:+ExitOnOutOfMemoryError",
                        database.on(STANDBY).uri(),
                        options);
                Client greedy = gateway.connect();
                Client other = gateway.connect().execute("LISTEN c")) {
            assertThat(greedy.refusalOf(
                                    "SELECT count(pg_notify('c', i || repeat('x', 7000))) FROM generate_series(1, 100000) i")
                            .state())
                    .isEqualTo("53200");
            other.query("SELECT count(pg_notify('c', i::text)) FROM generate_series(1, 20000) i");
            assertThat(other.awaitHeard(20_000))
                    .extracting(PGNotification::getParameter)
                    .startsWith("1")
                    .endsWith("20000")
                    .hasSize(20_000);
        }
    }

    @Test
    void onTheFirstSchemaAGatewayWorksAndOnlyForwardingIsRefused() {
        Database old = Database.empty(PRIMARY, "UTF8").installGolden(1);
        Cli.run("gateway", "--db", old.on(STANDBY).uri(), "--primary", old.uri(), "--port", "0", "--forward-notify")
                .assertFailed(1, "needs version 2 of the walnotify schema");
        try (RunningGateway gateway = RunningGateway.onStandby(old, STANDBY, "--hear", "both");
                Client listener = gateway.connect().execute("LISTEN c")) {
            old.execute("NOTIFY c", "SELECT walnotify.notify('c')");
            assertThat(listener.awaitHeard(2)).hasSize(2);
            assertThat(listener.query("SELECT pg_listening_channels()")).isEqualTo("c");
        }
        assertThat(Cli.run("doctor", "--db", old.uri()).assertSucceeded()).contains("WARNING installation");
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.onStandby(
                database,
                STANDBY,
                Stream.concat(Stream.of("--forward-notify"), Stream.of(options)).toArray(String[]::new));
    }
}
