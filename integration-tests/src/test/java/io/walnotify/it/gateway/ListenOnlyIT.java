package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

class ListenOnlyIT {
    private static final int LOGINS = 3;

    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY =
            RunningGateway.onStandby(PRIMARY, "--listen-only", "--max-logins", Integer.toString(LOGINS));

    @ParameterizedTest
    @ValueSource(strings = {"preferQueryMode=simple", "prepareThreshold=1"})
    void aReleasedClientGoesOnListeningAndGetsAClearErrorForAllElse(String mode) throws SQLException {
        try (Client client = GATEWAY.connect(mode, "ApplicationName=client")) {
            // pgjdbc prepares BEGIN and COMMIT on the server now, and runs them by name later.
            client.connection().setAutoCommit(false);
            assertThat(client.query("SELECT 1")).isEqualTo("1");
            client.execute("LISTEN first").connection().commit();
            awaitRelease();

            client.execute("LISTEN undone").connection().rollback();
            client.execute("LISTEN second", "UNLISTEN first").connection().commit();
            client.connection().setAutoCommit(true);
            Client.Refused refusal = client.refusalOf("SELECT length(?)", "x".repeat(100_000));
            assertThat(refusal).hasMessageContaining("listen-only");
            assertThat(refusal.state()).isEqualTo("0A000");
            assertThat(client.connection().isValid(0)).isTrue();

            Stream.of("first", "undone", "second").forEach(channel -> PRIMARY.send(channel, ""));
            assertThat(client.awaitHeard(1)).extracting(PGNotification::getName).containsExactly("second");
        }
    }

    @Test
    void whatItAnswersItAnswersAsAPrimaryDoes() {
        List<Message[]> steps = List.of(
                new Message[] {Wire.query("")},
                new Message[] {Wire.query("-- ping")},
                new Message[] {Wire.query(";")},
                new Message[] {Wire.SYNC},
                new Message[] {Wire.query("LISTEN \"a.b:c\"; LISTEN d; UNLISTEN *")},
                new Message[] {Wire.query("DO $$BEGIN LISTEN \"e\"; LISTEN f; END$$")},
                new Message[] {Wire.query("SELECT count(*) FROM pg_listening_channels(); UNLISTEN f")},
                new Message[] {
                    Wire.query("SELECT pg_listening_channels()"),
                    Wire.query("SELECT * FROM pg_catalog.pg_listening_channels()")
                },
                new Message[] {Wire.parse("s", "LISTEN g"), Wire.describe('S', "s"), Wire.SYNC},
                new Message[] {Wire.bind("", "s"), Wire.execute(""), Wire.close('S', "s"), Wire.SYNC},
                new Message[] {Wire.parse("", ""), Wire.bind("", ""), Wire.execute(""), Wire.SYNC},
                new Message[] {Wire.query("START TRANSACTION READ ONLY; LISTEN h"), Wire.query("END")},
                new Message[] {Wire.query("BEGIN"), Wire.query("LISTEN *"), Wire.query("LISTEN i"), Wire.query("COMMIT")
                },
                new Message[] {Wire.parse("", "LISTEN *"), Wire.bind("", ""), Wire.execute(""), Wire.SYNC},
                new Message[] {Wire.query("DISCARD ALL")});
        try (WireClient stock = WireClient.login(PRIMARY.server().port(), PRIMARY.name());
                WireClient released = WireClient.login(GATEWAY.port(), PRIMARY.name(), "application_name", "client")) {
            awaitRelease();
            for (Message[] step : steps) {
                assertThat(released.exchange(step))
                        .isEqualTo(stock.exchange(step).stream()
                                .map(reply -> reply.replaceFirst("42601.*", "0A000"))
                                .toList());
            }
        }
    }

    @Test
    void aBackendIsKeptForAsLongAsItHoldsTheClientsLockAndTakesNoTurnMeanwhile() {
        List<Client> holders = new ArrayList<>();
        try {
            for (int lock = 0; lock <= LOGINS; lock++) {
                holders.add(GATEWAY.connect("ApplicationName=client")
                        .execute("SELECT pg_advisory_lock(" + lock + "); LISTEN jobs"));
            }
            Wait.throughout(Duration.ofSeconds(3))
                    .until(() -> Shared.standby()
                            .query(PRIMARY.name(), "SELECT pg_try_advisory_lock(0)")
                            .equals("f"));
            PRIMARY.send("jobs", "");
            assertThat(holders)
                    .allSatisfy(holder -> assertThat(holder.awaitHeard(1)).hasSize(1));

            holders.forEach(holder -> holder.execute("SELECT pg_advisory_unlock_all()"));
            awaitRelease();
        } finally {
            holders.forEach(Client::close);
        }
    }

    @Test
    void anExpiredPasswordDoesNotEndALoginThatDidNotRestOnIt() throws SQLException {
        try (Postgres server = Shared.SANDBOX.primary()) {
            Database database = Database.installed(server);
            String role = database.newRole("VALID UNTIL '2000-01-01'");
            server.replaceHba("host all all 127.0.0.1/32 trust", "host replication all 127.0.0.1/32 trust");
            try (RunningGateway gateway = RunningGateway.start(database.uri(), "--listen-only");
                    Client client = new Client(DriverManager.getConnection(
                                    "jdbc:postgresql://127.0.0.1:" + gateway.port() + "/" + database.name(), role, ""))
                            .execute("LISTEN c")) {
                Wait.throughout(Duration.ofSeconds(5))
                        .until(() -> client.heard().isEmpty());
            }
        }
    }

    @Test
    void aCrowdQueuesForTheServerAndAllHear() throws InterruptedException, ExecutionException {
        String role = PRIMARY.newRole("CONNECTION LIMIT " + LOGINS);
        PRIMARY.on(Shared.standby());
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<Client>> clients =
                threads.invokeAll(Collections.nCopies(40, () -> connect(role).execute("LISTEN crowd")));
        threads.shutdown();
        awaitRelease();
        assertThat(Shared.standby()
                        .query(
                                PRIMARY.name(),
                                "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"))
                .isIn("2", "3");

        PRIMARY.send("crowd", "hello");
        for (Future<Client> member : clients) {
            try (Client client = member.get()) {
                assertThat(client.awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("hello");
            }
        }
    }

    @Test
    void aClientWhoseRoleMayNoLongerLogInIsDisconnected() throws SQLException {
        List<String> changes =
                List.of("DROP ROLE %s", "ALTER ROLE %s NOLOGIN", "ALTER ROLE %s VALID UNTIL '2000-01-01'");
        List<String> roles = Stream.generate(() -> PRIMARY.newRole(""))
                .limit(changes.size() + 1)
                .toList();
        PRIMARY.on(Shared.standby());
        List<Client> clients = new ArrayList<>();
        for (String role : roles) {
            clients.add(connect(role).execute("LISTEN c"));
        }
        awaitRelease();

        for (int i = 0; i < changes.size(); i++) {
            PRIMARY.execute(changes.get(i).formatted(roles.get(i)));
        }
        for (Client revoked : clients.subList(0, changes.size())) {
            assertThatThrownBy(() -> revoked.awaitHeard(1)).hasMessageContaining("may no longer log in");
        }
        PRIMARY.send("c", "");
        assertThat(clients.get(changes.size()).awaitHeard(1)).hasSize(1);
        clients.forEach(Client::close);
    }

    @Test
    void aClientWhoseRoleCannotBeCheckedIsDisconnected() {
        try (Database database = Database.installed();
                RunningGateway gateway =
                        RunningGateway.start(database.uri(database.newRole("REPLICATION")), "--listen-only");
                Client client = gateway.connect().execute("LISTEN c")) {
            database.execute("REVOKE SELECT ON pg_roles FROM PUBLIC");
            assertThatThrownBy(() -> client.awaitHeard(1)).hasMessageContaining("cannot check that this role");
        }
    }

    @Test
    void onAPrimaryAClientThatFreezesInsideAResultLosesItsTurnAndTheNextHearsBothKinds() {
        try (RunningGateway gateway = RunningGateway.start(
                        PRIMARY.uri(),
                        RunningGateway.DEFAULT_HEARING,
                        "--listen-only",
                        "--max-logins=1",
                        "--login-timeout=3");
                WireClient frozen = WireClient.login(gateway.port(), PRIMARY.name())) {
            frozen.send(Wire.query("SELECT repeat('x', 100000000)"));
            try (WireClient next = WireClient.login(gateway.port(), PRIMARY.name())) {
                assertThat(next.query("LISTEN c")).containsExactly("C LISTEN", "Z I");
                PRIMARY.execute("NOTIFY c, 'stock'");
                assertThat(next.next()).isEqualTo("A c stock");
                PRIMARY.send("c", "wal");
                assertThat(next.next()).isEqualTo("A c wal");
            }
        }
    }

    /** With the default --login-timeout, which is longer than pgjdbc is told to wait here. */
    @Test
    void socketsThatStallInTheirLoginLoseTheirTurnsToThoseWhoWait() {
        List<WireClient> stalled = Stream.generate(
                        () -> new WireClient(GATEWAY.port()).start(WireClient.PROTOCOL_3_0, PRIMARY.name()))
                .limit(LOGINS)
                .toList();
        stalled.forEach(socket -> assertThat(socket.next()).isEqualTo("R"));

        try (Client client = GATEWAY.connect("loginTimeout=45").execute("LISTEN c")) {
            PRIMARY.send("c", "");
            assertThat(client.awaitHeard(1)).hasSize(1);
        } finally {
            stalled.forEach(WireClient::close);
        }
        assertThat(GATEWAY.command().log()).contains("while others wait for a server connection");
    }

    @Test
    void aWrongPasswordAndAMissingDatabaseAreRefusedAndTakeNoTurn() {
        for (int i = 0; i <= LOGINS; i++) {
            assertThatThrownBy(() -> connect("nobody")).hasMessageContaining("password authentication failed");
        }
        assertThatThrownBy(() -> GATEWAY.withDatabase("missing").connect()).hasMessageContaining("does not exist");
    }

    private static Client connect(String role) throws SQLException {
        return new Client(DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:" + GATEWAY.port() + "/" + PRIMARY.name()
                        + "?ApplicationName=client&sslmode=disable",
                role,
                role));
    }

    private static void awaitRelease() {
        Wait.withinLimit()
                .until(() -> Shared.standby()
                        .query("postgres", "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'client'")
                        .equals("0"));
    }
}
