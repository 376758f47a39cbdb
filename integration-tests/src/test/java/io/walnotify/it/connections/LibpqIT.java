package io.walnotify.it.connections;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.handler.ssl.SslHandler;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.net.ServerConnector;
import io.walnotify.gateway.net.Transport;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** walnotify connects where psql does, in the same way, and refuses what psql refuses. The cases are in libpq/cases.txt. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("LibpqIT")
class LibpqIT {
    /** Debian's psql is too old for some of the parameters, so .ci/run installs this one. */
    private static final Path LIBPQ = Checkout.root().resolve("integration-tests/target/conda");

    private static final Path RESOURCES = Checkout.root().resolve("integration-tests/src/test/resources/libpq");
    private static final String HOW =
            "SELECT CASE WHEN ssl THEN 'tls' ELSE 'plain' END FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

    /** The gateway's connections for its clients use the address and verify the server, but have the clients' own logins. */
    private static final Pattern NOT_FOR_THE_GATEWAY =
            Pattern.compile("user=|password|require_auth|channel_binding|gssenc|target_session|sslmode=allow");

    private static final EventLoopGroup LOOPS =
            new MultiThreadIoEventLoopGroup(1, Transport.BEST.handlers().get());

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary(18, Map.of("ssl_max_protocol_version", "TLSv1.2"));

    private static final Database DATABASE = Database.installed(SERVER);

    private static final int CLOSED_PORT = Shared.SANDBOX.freePort();

    @TempDir
    private static Path folder;

    record Case(String outcome, String parameters, String variables) {
        String connectionString() {
            return fill("host=127.0.0.1 port=PORT dbname=" + DATABASE.name() + " user=anyone password=secret "
                    + parameters);
        }

        Map<String, String> environment() {
            Map<String, String> environment = new HashMap<>(Map.of("HOME", folder.toString()));
            Pattern.compile("(\\w+)=(\\S+)")
                    .matcher(fill(variables))
                    .results()
                    .forEach(pair -> environment.put(pair.group(1), pair.group(2)));
            return environment;
        }

        DatabaseUrl url() {
            return DatabaseUrl.parse(connectionString(), environment());
        }
    }

    @BeforeAll
    static void setUp() throws IOException {
        Shared.SANDBOX.run(
                "certificates",
                List.of("bash", RESOURCES.resolve("certificates.sh").toString(), folder.toString()),
                Map.of());
        for (String file : List.of("server.crt", "server.key", "ca.crt")) {
            SERVER.writeFile(file, Files.readAllBytes(folder.resolve(file)));
        }
        Stream.of("anyone", "tls", "cert", "trusted")
                .forEach(role -> DATABASE.execute("CREATE ROLE " + role + " LOGIN REPLICATION PASSWORD 'secret'"));
        DATABASE.execute("CREATE ROLE filed LOGIN PASSWORD 'a:b\\c'", "ALTER SYSTEM SET ssl_ca_file = 'ca.crt'");
        SERVER.set("ssl", "on");
        SERVER.replaceHba(
                "hostssl all cert 127.0.0.1/32 cert",
                "hostnossl all tls,cert 127.0.0.1/32 reject",
                "host all trusted 127.0.0.1/32 trust",
                "host all all 127.0.0.1/32 scram-sha-256");
    }

    @AfterAll
    static void stopLoops() {
        LOOPS.shutdownGracefully();
    }

    static List<Case> cases() throws IOException {
        return Files.readAllLines(RESOURCES.resolve("cases.txt")).stream()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .map(line -> (line + "||").split("\\s*\\|\\s*", -1))
                .map(fields -> new Case(fields[0], fields[1], fields[2]))
                .toList();
    }

    @ParameterizedTest
    @MethodSource("cases")
    void theOutcomeIsPsqls(Case each) {
        Cli.Result psql = Cli.finish(Shared.SANDBOX.launch(
                "psql",
                List.of(LIBPQ.resolve("bin/psql").toString(), "-XwAtc", HOW, each.connectionString()),
                each.environment()));
        if (each.outcome().equals("unsupported")) {
            psql.assertSucceeded();
            assertThatThrownBy(each::url).hasMessageContaining(each.parameters().split("=", 2)[0]);
            return;
        }
        assertThat(psql.exit() == 0 ? psql.out().strip() : "refused")
                .as("psql: %s", psql.err())
                .isEqualTo(each.outcome());
        assertThat(ownConnection(each)).as("walnotify's own connection").startsWith(each.outcome());
        if (!NOT_FOR_THE_GATEWAY.matcher(each.parameters()).find()
                && !each.parameters().contains(",")) {
            assertThat(connectionForAClient(each))
                    .as("the gateway's connection for a client")
                    .startsWith(each.outcome());
        }
    }

    @Test
    void theCasesCoverEveryParameterThatLibpqHas() throws IOException {
        String list = """
                import ctypes, itertools, sys
                class Option(ctypes.Structure):
                    _fields_ = [(str(i), ctypes.c_char_p) for i in range(6)] + [('size', ctypes.c_int)]
                defaults = ctypes.CDLL(sys.argv[1]).PQconndefaults
                defaults.restype = ctypes.POINTER(Option)
                for name in itertools.takewhile(bool, (getattr(option, '0') for option in defaults())):
                    print(name.decode())
                """;
        String names = Cli.finish(Shared.SANDBOX.launch(
                        "libpq",
                        List.of(
                                "/usr/bin/python3",
                                "-c",
                                list,
                                LIBPQ.resolve("lib/libpq.so.5").toString()),
                        Map.of()))
                .assertSucceeded();
        String tried = cases().stream().map(Case::connectionString).collect(Collectors.joining(" ", " ", ""));

        assertThat(names.lines())
                .hasSizeGreaterThan(45)
                .allSatisfy(name -> assertThat(tried).contains(" " + name + "="));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            sslmode=require sslrootcert=DIR/wrong-ca.crt                    | does not pass the check against sslrootcert
            sslmode=verify-full sslrootcert=DIR/ca.crt host=localhost       | is for db.test, *.pool.test, and not for localhost
            sslmode=verify-full                                             | root.crt does not exist
            user=cert sslcert=DIR/ec.crt sslkey=DIR/ec.crt                  | ec.crt cannot be read: it holds no private key
            user=cert sslcert=DIR/rsa.crt sslkey=DIR/rsa-encrypted.key      | sslpassword is missing or wrong
            """)
    void aTlsFaultIsNamedAndIsNotRetried(String parameters, String phrase) {
        assertThatThrownBy(() -> new Case("", parameters, "").url().connect())
                .hasMessageContaining(phrase)
                .hasMessageNotContaining("host and port")
                .isInstanceOfSatisfying(
                        WalNotifyException.class, e -> assertThat(e.kind()).isEqualTo(WalNotifyException.Kind.URL));
    }

    @ParameterizedTest
    @ValueSource(strings = {"sslcert=DIR/ec.crt sslkey=DIR/ec.key", "sslkey=DIR/ec.p12 sslpassword=key-secret"})
    void aStreamAndAGatewayRunOnSuchAConnection(String key) {
        String text = new Case(
                        "",
                        "host=db.test hostaddr=127.0.0.1 sslmode=verify-full sslrootcert=DIR/ca.crt keepalives_idle=30 user=cert "
                                + key,
                        "")
                .connectionString();
        try (RunningGateway gateway = RunningGateway.start(text).withDatabase(DATABASE.name());
                Client listener = gateway.connect().execute("LISTEN c")) {
            DATABASE.send("c", "verified");

            assertThat(listener.awaitHeard(1).get(0).getParameter()).isEqualTo("verified");
            assertThat(listener.query(HOW)).isEqualTo("tls");
        }
    }

    @Test
    void theCommandsThatDoctorPrintsVerifyTheServerToo() {
        try (Database empty = Database.empty(SERVER, "UTF8")) {
            String tls = fill("?sslmode=verify-full&sslrootcert=DIR/ca.crt");

            assertThat(Cli.run("doctor", "--db", empty.uri() + tls).out())
                    .contains("$ walnotify install --db '" + empty.url() + tls + "'");
        }
    }

    @Test
    void debeziumsKeysTurnVerificationOnInAWorker() {
        Map<String, String> config = Deployment.config(
                Deployment.EXACTLY_ONCE,
                DATABASE,
                Map.of(
                        "database.hostname",
                        "127.0.0.1",
                        "database.port",
                        fill("PORT"),
                        "database.dbname",
                        DATABASE.name(),
                        "database.user",
                        "cert",
                        "database.sslmode",
                        "verify-full",
                        "database.sslrootcert",
                        fill("DIR/wrong-ca.crt"),
                        "database.sslcert",
                        fill("DIR/rsa.crt"),
                        "database.sslkey",
                        fill("DIR/rsa.key"),
                        "database.ssl.mode",
                        "unknown",
                        "channel.exclude",
                        "a,b"));
        config.remove("database.url");
        assertThat(Shared.exactlyOnceWorker().validate(config).get("database.url"))
                .singleElement()
                .asString()
                .contains("sslrootcert");

        config.put("database.sslrootcert", fill("DIR/ca.crt"));
        try (Deployment connector = Deployment.start(Shared.kafka(), Shared.exactlyOnceWorker(), config)) {
            assertThat(DATABASE.slotState("(SELECT client_dn FROM pg_stat_ssl WHERE pid = active_pid)"))
                    .isEqualTo("/CN=cert");
            assertThat(connector.worker().log())
                    .contains("There is no setting \"database.ssl.mode\"", "channel.exclude is \"a,b\"");
        }
    }

    private static String ownConnection(Case each) {
        try (Client client = new Client(each.url().connect())) {
            return client.query(HOW);
        } catch (WalNotifyException e) {
            assertThat(e.getMessage()).doesNotContain("secret");
            return "refused: " + e.getMessage();
        }
    }

    private static String connectionForAClient(Case each) {
        try {
            var connecting = ServerConnector.following(each.url(), () -> each.url(), "--db")
                    .get()
                    .connect(LOOPS.next())
                    .awaitUninterruptibly();
            if (!connecting.isSuccess()) {
                return "refused: " + connecting.cause();
            }
            Channel channel = connecting.getNow();
            String how = channel.pipeline().get(SslHandler.class) == null ? "plain" : "tls";
            channel.close();
            return how;
        } catch (WalNotifyException e) {
            return "refused: " + e.getMessage();
        }
    }

    private static String fill(String text) {
        return text.replaceAll("\\bPORT\\b", Integer.toString(SERVER.port()))
                .replaceAll("\\bCLOSED\\b", Integer.toString(CLOSED_PORT))
                .replaceAll("\\bDIR\\b", folder.toString());
    }
}
