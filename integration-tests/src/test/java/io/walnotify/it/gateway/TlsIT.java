package io.walnotify.it.gateway;

import static io.walnotify.it.gateway.LoginClient.LOCAL;
import static io.walnotify.it.gateway.LoginClient.REMOTE;
import static io.walnotify.it.gateway.LoginClient.assertLoginRefused;
import static io.walnotify.it.gateway.LoginClient.login;
import static io.walnotify.it.gateway.LoginClient.message;
import static io.walnotify.it.gateway.LoginClient.packet;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.pkitesting.X509Bundle;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.InProcessCommand;
import io.walnotify.it.fixture.RunningCommand;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** TLS on either leg or both, and what becomes of SCRAM in each case. */
@EnabledOnOs(value = OS.LINUX, disabledReason = "Elsewhere 127.0.0.2 is not on loopback")
class TlsIT {
    private static final Certificates AUTHORITY = new Certificates();
    private static final X509Bundle SERVERS = AUTHORITY.issue("server", LOCAL);
    private static final X509Bundle GATEWAYS = AUTHORITY.issue("gateway", LOCAL);
    private static final String VERIFIED = AUTHORITY.verifyFull();
    private static final String SCRAM_ONLY = "requireAuth=scram-sha-256";

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private static final Database DATABASE = Database.installed(SERVER);

    /** It has a certificate of its own, and its feed logs in with a client certificate. */
    private static RunningGateway gateway;

    @BeforeAll
    static void start() throws IOException {
        DATABASE.execute(
                "CREATE ROLE alice LOGIN PASSWORD 'alice'",
                "CREATE ROLE trust LOGIN",
                "CREATE ROLE feed LOGIN REPLICATION");
        AUTHORITY.install(SERVER, SERVERS);
        SERVER.replaceHba(
                "hostssl all feed 127.0.0.1/32 cert",
                "host all trust 127.0.0.1/32 trust",
                "host all all 127.0.0.1/32 scram-sha-256");
        X509Bundle feeds = AUTHORITY.issue("feed", LOCAL);
        Path key = Files.createTempFile(Shared.SANDBOX.directory(), "feed", ".pk8");
        Files.write(key, feeds.getKeyPair().getPrivate().getEncoded());
        gateway = RunningGateway.start(
                SERVER.url(DATABASE.name(), "feed", "") + "?" + VERIFIED + "&sslcert=" + Certificates.chain(feeds)
                        + "&sslkey=" + key,
                Certificates.options(GATEWAYS));
    }

    @AfterAll
    static void stop() {
        gateway.close();
    }

    @Test
    void aRemoteClientListensWithTlsOnBothLegs() {
        assertListens(gateway, "t", VERIFIED, "localSocketAddress=" + REMOTE);
        assertListens(gateway, "t", VERIFIED, "sslNegotiation=direct");
        assertLoginRefused(gateway, "alice", VERIFIED + "&password=wrong", "28P01", "password authentication failed");
    }

    @Test
    void aRemoteClientNeedsBothTlsAndAChallenge() {
        String remote = "&localSocketAddress=" + REMOTE;
        assertLoginRefused(gateway, "alice", "sslmode=disable" + remote, "28000", "a remote client must use TLS");
        assertLoginRefused(gateway, "trust", VERIFIED + remote, "28000", "--allow-trust");
    }

    @Test
    void withOnePlainLegScramRunsFromEndToEnd() {
        assertListens(gateway, "t", "sslmode=disable", SCRAM_ONLY);
        try (var plainBehind =
                RunningGateway.start(DATABASE.uri() + "?sslmode=disable", Certificates.options(GATEWAYS))) {
            assertListens(plainBehind, "f", VERIFIED, SCRAM_ONLY);
        }
    }

    @Test
    void channelBindingNeedsTheServersOwnCertificate() {
        String bound = VERIFIED + "&channelBinding=require";
        assertLoginRefused(gateway, "alice", bound, "08004", "hannel binding is required");
        try (var twin = RunningGateway.start(DATABASE.uri() + "?" + VERIFIED, Certificates.options(SERVERS))) {
            assertListens(twin, "t", bound, SCRAM_ONLY);
        }
    }

    @Test
    void endToEndScramNeverAsksForThePassword() {
        try (var blind = RunningGateway.start(DATABASE.uri(), Certificates.options(GATEWAYS, "--end-to-end-scram"))) {
            assertListens(blind, "t", VERIFIED, SCRAM_ONLY, "channelBinding=disable");
            assertLoginRefused(blind, "alice", VERIFIED, "28000", "channel binding check failed");
        }
    }

    /** One that SASLprep changes, and one that it forbids. */
    @ParameterizedTest
    @ValueSource(strings = {"pa\u0308ss\u00ad\u2168,=", "bell\u0007\u00e9"})
    void theGatewayPreparesAPasswordAsTheServerDid(String password) {
        String role = DATABASE.newRole("");
        DATABASE.execute("ALTER ROLE " + role + " PASSWORD '" + password + "'");

        try (Client client = login(gateway, role, VERIFIED, "password=" + URLEncoder.encode(password, UTF_8))) {
            assertThat(client.query("SELECT session_user")).isEqualTo(role);
        }
    }

    @Test
    void anEmptyPasswordIsRefused() throws Exception {
        try (LoginClient client = new LoginClient(gateway, LOCAL)) {
            assertThat(client.ask(LoginClient.SSL_REQUEST)).isEqualTo('S');
            client.startTls(AUTHORITY.trust()).start("alice").challenge();
            client.send(message('p', "")).assertRefused("28000", "not empty");
        }
    }

    @Test
    void theFeedsCertificateLogsNoClientIn() {
        assertLoginRefused(gateway, "feed", VERIFIED, "28000", "requires a valid client certificate");
    }

    @Test
    void plainTextAfterTheRequestForTlsIsRefused() throws IOException {
        try (LoginClient client = new LoginClient(gateway, LOCAL)) {
            client.send(packet(LoginClient.SSL_REQUEST), client.startup("trust"))
                    .assertRefused("08P01", "unencrypted data");
        }
    }

    @Test
    void aDirectHandshakeMayTakeSeveralReadsAndMustNameTheProtocol() throws Exception {
        String[] many = Stream.concat(Stream.generate(() -> "x".repeat(250)).limit(40), Stream.of("postgresql"))
                .toArray(String[]::new);
        try (LoginClient lengthy = new LoginClient(gateway, LOCAL).startTls(AUTHORITY.trust(), many);
                LoginClient nameless = new LoginClient(gateway, LOCAL).startTls(AUTHORITY.trust())) {
            assertThat(lengthy.start("trust").challenge()).isZero();
            nameless.start("trust").assertRefused("08P01", "ALPN");
        }
    }

    /** The feed is connected already, so only a client's own connection can notice the change. */
    @Test
    void eachClientsConnectionVerifiesTheServer() {
        try (var anyName =
                RunningGateway.start(DATABASE.uri() + "?sslmode=verify-ca&sslrootcert=" + AUTHORITY.root())) {
            AUTHORITY.install(SERVER, AUTHORITY.issue("elsewhere", "127.0.0.9"));
            assertLoginRefused(gateway, "alice", VERIFIED, "08006", "is for 127.0.0.9, and not for 127.0.0.1");
            login(anyName, "alice").close();

            AUTHORITY.install(SERVER, new Certificates().issue("server", LOCAL));
            assertLoginRefused(gateway, "alice", VERIFIED, "08006", "certificate");
            assertLoginRefused(anyName, "alice", "", "08006", "certificate");

            SERVER.set("ssl", "off");
            assertLoginRefused(gateway, "alice", VERIFIED, "08006", "does not accept TLS");
        } finally {
            AUTHORITY.install(SERVER, SERVERS);
        }
    }

    @Test
    void aCertificateThatCannotBeUsedStopsTheStart() {
        String chain = Certificates.chain(GATEWAYS);

        failedStart("--tls-key", chain).assertFailed(2, "--tls-cert and --tls-key go together");
        failedStart("--tls-cert", chain, "--tls-key", chain).assertFailed(1, "valid private key");
        failedStart("--tls-cert", chain, "--tls-key", Certificates.key(SERVERS)).assertFailed(1, "is not the key of");
    }

    private static Cli.Result failedStart(String... options) {
        RunningCommand command = InProcessCommand.start(
                Stream.concat(Stream.of("gateway", "--db", DATABASE.uri(), "--port", "0"), Stream.of(options))
                        .toArray(String[]::new));
        Wait.withinLimit().until(() -> !command.isAlive() || command.log().contains("Serving LISTEN"));
        return command.stop();
    }

    private static void assertListens(RunningGateway through, String tlsBehind, String... parameters) {
        try (Client client = login(through, "alice", parameters).execute("LISTEN c")) {
            String longerThanATlsRecord = "é".repeat(100_000);
            DATABASE.send("c", longerThanATlsRecord);

            assertThat(client.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly(longerThanATlsRecord);
            assertThat(client.query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
                    .isEqualTo(tlsBehind);
        }
    }
}
