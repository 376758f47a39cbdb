package io.walnotify.it.gateway;

import static io.walnotify.it.gateway.LoginClient.LOCAL;
import static io.walnotify.it.gateway.LoginClient.REMOTE;
import static io.walnotify.it.gateway.LoginClient.assertLoginRefused;
import static io.walnotify.it.gateway.LoginClient.login;
import static io.walnotify.it.gateway.LoginClient.message;
import static io.walnotify.it.gateway.LoginClient.packet;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** Who gets in, and what one client may take. Each role is named after its method in pg_hba.conf. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "Elsewhere 127.0.0.2 is not on loopback")
class AccessIT {
    private static final String DISALLOWED = "127.0.0.4";
    private static final int CLEARTEXT_PASSWORD = 3;
    private static final int SASL = 10;

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private static final Database DATABASE = Database.installed(SERVER);

    private static RunningGateway gateway;

    @BeforeAll
    static void start() {
        DATABASE.execute(
                "CREATE ROLE scram LOGIN PASSWORD 'scram'",
                "CREATE ROLE password LOGIN PASSWORD 'password'",
                "CREATE ROLE trust LOGIN",
                "SET password_encryption = md5",
                "CREATE ROLE md5 LOGIN PASSWORD 'md5'");
        SERVER.replaceHba(
                "host all md5 127.0.0.1/32 md5",
                "host all password 127.0.0.1/32 password",
                "host all trust 127.0.0.1/32 trust",
                "host all postgres,scram 127.0.0.1/32 scram-sha-256");
        gateway = RunningGateway.start(
                DATABASE.uri(),
                "--allow",
                "127.0.0.1",
                "--allow",
                "127.0.0.2/31",
                "--allow-plaintext",
                "--max-message",
                "1kB");
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"scram", "md5", "password"})
    void theServerChecksEachPassword(String role) {
        for (String address : List.of(LOCAL, REMOTE)) {
            String parameters =
                    "requireAuth=" + role.replace("scram", "scram-sha-256") + "&localSocketAddress=" + address;
            assertLoginRefused(
                    gateway, role, parameters + "&password=wrong", "28P01", "password authentication failed");
            try (Client client = login(gateway, role, parameters).execute("LISTEN c")) {
                DATABASE.send("c", "hello");

                assertThat(client.awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("hello");
                assertThat(client.query("SELECT session_user")).isEqualTo(role);
            }
        }
    }

    @Test
    void byDefaultOnlyLoopbackIsBound() {
        assertThat(gateway.command().log()).contains("Serving LISTEN on 127.0.0.1:" + gateway.port());
    }

    @Test
    void theServersOwnRefusalReachesTheClient() {
        assertLoginRefused(gateway, "nobody", "", "28000", "no pg_hba.conf entry");
    }

    @Test
    void theFeedsPasswordAnswersNoClientsChallenge() throws IOException {
        try (LoginClient client = new LoginClient(gateway, LOCAL).start("postgres")) {
            assertThat(client.challenge()).isEqualTo(SASL);
        }
        assertLoginRefused(gateway, "postgres", "password=wrong", "28P01", "password authentication failed");
    }

    @Test
    void aListenThatIsSentAheadTakesEffectOnlyAfterAGoodPassword() throws IOException {
        try (LoginClient right = new LoginClient(gateway, LOCAL).start("password");
                LoginClient wrong = new LoginClient(gateway, LOCAL).start("password")) {
            assertThat(List.of(right.challenge(), wrong.challenge())).containsOnly(CLEARTEXT_PASSWORD);

            wrong.send(message('p', "wrong"), message('Q', "LISTEN c"));
            right.send(message('p', "password"), message('Q', "LISTEN c")).await('C');
            DATABASE.send("c", "hello");

            assertThat(right.await('A').read().rest(UTF_8)).endsWith("c\0hello\0");
            wrong.assertRefused("28P01", "password authentication failed");
        }
    }

    @Test
    void aRemoteClientMustHaveBeenChallengedAndItsQueryNeverRuns() throws IOException {
        try (LoginClient remote = new LoginClient(gateway, REMOTE);
                LoginClient local = new LoginClient(gateway, LOCAL)) {
            remote.send(remote.startup("trust"), message('Q', "SELECT 'remote'::int"))
                    .assertRefused("28000", "--allow-trust");
            local.send(local.startup("trust"), message('Q', "SELECT 'local'::int"))
                    .await('E');
        }
        Wait.withinLimit()
                .until(() -> DATABASE.query("SELECT 1 FROM pg_stat_activity WHERE usename = 'trust'") == null);
        assertThat(SERVER.log()).contains("'local'::int").doesNotContain("'remote'::int");
    }

    @Test
    void behindAProxyOnLoopbackEveryClientCanBeMadeRemote() {
        try (var plain = RunningGateway.start(DATABASE.uri(), "--loopback-is-remote");
                var withoutTls = RunningGateway.start(DATABASE.uri(), "--loopback-is-remote", "--allow-plaintext")) {
            assertLoginRefused(plain, "scram", "", "28000", "a remote client must use TLS");
            assertLoginRefused(withoutTls, "trust", "", "28000", "--allow-trust");
            login(withoutTls, "scram").close();
        }
    }

    @Test
    void aWrongPasswordIsLoggedWithTheClientsAddressAndAClientThatLeavesIsNoFaultOfTheServer() throws IOException {
        Exporter exporter = new Exporter();
        try (var watched = RunningGateway.start(DATABASE.uri(), "--allow-plaintext", exporter.option())) {
            for (int i = 0; i < 20; i++) {
                new LoginClient(watched, LOCAL).start("scram").close();
            }
            assertLoginRefused(
                    watched,
                    "scram",
                    "password=wrong&localSocketAddress=" + REMOTE,
                    "28P01",
                    "password authentication failed");
            exporter.await("walnotify_gateway_connections", 0);

            assertThat(watched.command().log())
                    .containsPattern("refused the login of /127.0.0.2:\\d+ as \"scram\" \\(SQLSTATE 28P01")
                    .doesNotContain("wrong", "cannot connect");
            assertThat(exporter.scrape())
                    .containsEntry("walnotify_gateway_failed_logins_total", 1.0)
                    .containsEntry("walnotify_gateway_disconnects_total{cause=\"server_lost\"}", 0.0);
        }
    }

    /** Nothing on loopback can be half-open, so this reads the kernel's timer: kind 2 is keepalive, in hundredths of a second. */
    @Test
    void anIdleClientIsProbedWithinHalfAMinute() {
        try (Client client = login(gateway, "scram")) {
            assertThat(client.query("SELECT 1")).isEqualTo("1");
            Wait.withinLimit()
                    .untilAsserted(() -> assertThat(Stream.of("tcp", "tcp6")
                                    .map(table -> Path.of("/proc/net", table))
                                    .filter(Files::exists)
                                    .flatMap(table -> Assertions.linesOf(table).stream())
                                    .map(line -> line.strip().split("\\s+"))
                                    .filter(socket -> socket[1].endsWith(":%04X".formatted(gateway.port()))
                                            && socket[3].equals("01"))
                                    .map(socket -> socket[5]))
                            .isNotEmpty()
                            .allMatch(timer ->
                                    timer.startsWith("02:") && Long.parseLong(timer.substring(3), 16) <= 3000));
        }
    }

    @Test
    void onlyAnAllowedAddressMayLogInOrCancel() throws IOException {
        login(gateway, "scram", "localSocketAddress=127.0.0.3").close();
        assertLoginRefused(
                gateway,
                "scram",
                "localSocketAddress=" + DISALLOWED,
                "28000",
                "address 127.0.0.4 is not allowed (--allow)");

        try (LoginClient session = new LoginClient(gateway, LOCAL).start("trust");
                LoginClient disallowed = new LoginClient(gateway, DISALLOWED);
                LoginClient allowed = new LoginClient(gateway, REMOTE)) {
            Message.Reader key = session.await('K').read();
            int pid = key.int32();
            byte[] cancel = packet(LoginClient.CANCEL_REQUEST, pid, key.int32());
            disallowed.send(cancel).assertRefused("28000", "--allow");
            session.send(message('Q', "SELECT pg_sleep(600)"));
            Wait.withinLimit()
                    .until(() -> "PgSleep"
                            .equals(DATABASE.query("SELECT wait_event FROM pg_stat_activity WHERE pid = " + pid)));

            allowed.send(cancel).assertClosed();
            assertThat(session.await('E').read().rest(UTF_8)).contains("C57014");
        }
    }

    @Test
    void encryptionThatIsNotOnOfferIsDeclinedOnce() throws IOException {
        try (LoginClient orderly = new LoginClient(gateway, LOCAL);
                LoginClient insistent = new LoginClient(gateway, LOCAL)) {
            assertThat(orderly.ask(LoginClient.GSSENC_REQUEST)).isEqualTo('N');
            assertThat(orderly.ask(LoginClient.SSL_REQUEST)).isEqualTo('N');
            assertThat(orderly.start("scram").challenge()).isEqualTo(SASL);

            assertThat(insistent.ask(LoginClient.SSL_REQUEST)).isEqualTo('N');
            insistent.send(packet(LoginClient.SSL_REQUEST)).assertRefused("08P01", "twice");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 10_001, Integer.MAX_VALUE, -1})
    void aStartUpPacketIsRefusedByItsLengthAlone(int length) throws IOException {
        try (LoginClient client = new LoginClient(gateway, LOCAL)) {
            client.send(ByteBuffer.allocate(4).putInt(length).array()).assertRefused("08P01", "8 to 10000 bytes");
        }
    }

    @Test
    void aPasswordIsRefusedByItsLengthAlone() throws IOException {
        try (LoginClient client = new LoginClient(gateway, LOCAL).start("password")) {
            client.challenge();
            client.send(new Message('p', new byte[0], 65_536).encode()).assertRefused("54000", "the limit is 65535");
        }
    }

    @ParameterizedTest
    @ValueSource(chars = {'Q', 'P'})
    void aQueryIsRefusedByItsLengthAlone(char type) throws IOException {
        try (LoginClient client = new LoginClient(gateway, LOCAL).start("trust")) {
            client.await('Z');
            client.send(message('Q', "%-1023s".formatted("SELECT 1"))).await('Z');
            client.send(new Message(type, new byte[0], 1025).encode()).assertRefused("54000", "1024 (--max-message)");
        }
    }

    @Test
    void aParameterMayBeLargerThanAnyQuery() {
        try (Client client = login(gateway, "scram")) {
            assertThat(client.query("SELECT length(?)", "x".repeat(100_000))).isEqualTo("100000");
        }
    }

    @Test
    void connectionsAreLimitedAndAddressesThatAreNotAllowedUseUpNone() throws IOException {

        try (var small = RunningGateway.start(DATABASE.uri(), "--max-connections", "2", "--allow", LOCAL)) {
            List<LoginClient> disallowed = clients(small, DISALLOWED);
            try (Client first = login(small, "scram")) {
                try (Client second = login(small, "scram")) {
                    assertLoginRefused(small, "scram", "", "53300", "the limit is 2 (--max-connections)");
                    assertThat(second.pid()).isNotEqualTo(first.pid());
                }
                Wait.withinLimit()
                        .ignoreException(Client.Refused.class)
                        .untilAsserted(() -> login(small, "scram").close());
            }

            assertSomeAreRefused(disallowed, "28000", "--allow");
            assertSomeAreRefused(clients(small, LOCAL), "53300", "--max-connections");
        }
    }

    /** More sockets than a gateway spares, none of which sends anything. */
    private static List<LoginClient> clients(RunningGateway target, String address) throws IOException {
        List<LoginClient> clients = new ArrayList<>();
        while (clients.size() < 300) {
            clients.add(new LoginClient(target, address));
        }
        return clients;
    }

    private static void assertSomeAreRefused(List<LoginClient> clients, String state, String text) throws IOException {
        Wait.withinLimit()
                .until(() -> clients.stream().filter(LoginClient::hasAnswer).findAny(), Optional::isPresent)
                .orElseThrow()
                .assertRefused(state, text);
        for (LoginClient client : clients) {
            client.close();
        }
    }

    @Test
    void aLoginHasADeadlineAtEveryStageAndASessionHasNone() throws IOException {
        try (var hasty = RunningGateway.start(
                        DATABASE.uri(), "--login-timeout", "2", "--allow-plaintext", "--allow-trust");
                Client session = Wait.withinLimit()
                        .ignoreException(Client.Refused.class)
                        .until(() -> login(hasty, "trust", "localSocketAddress=" + REMOTE), Objects::nonNull);
                LoginClient silent = new LoginClient(hasty, LOCAL);
                LoginClient halfway = new LoginClient(hasty, LOCAL).send(Arrays.copyOf(silent.startup("scram"), 12));
                LoginClient challenged = new LoginClient(hasty, LOCAL).start("scram");
                LoginClient eager =
                        new LoginClient(hasty, LOCAL).send(silent.startup("scram"), message('Q', "LISTEN c"))) {
            DATABASE.send("c", "not for those who have not logged in");
            assertThat(List.of(challenged.challenge(), eager.challenge())).containsOnly(SASL);

            for (LoginClient client : List.of(silent, halfway, challenged, eager)) {
                client.assertRefused("57014", "more than 2 s (--login-timeout)");
            }
            assertThat(session.query("SELECT session_user")).isEqualTo("trust");
        }
    }
}
