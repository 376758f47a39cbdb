package io.walnotify.it.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.pkitesting.X509Bundle;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Other clients than pgjdbc, unchanged, through a gateway to a standby that has TLS.
 *
 * <p>Each script in {@code resources/clients} listens to {@code orders} and prints "listening". It prints the first
 * notification with the row that it names. It resets its session in its driver's way, listens to another channel and
 * prints "moved". Then it prints the next notification and ends.
 */
@Tag("clients")
class ClientsIT {
    private static final Certificates AUTHORITY = new Certificates();
    private static final X509Bundle SERVERS = AUTHORITY.issue("server", LoginClient.LOCAL);
    private static final AtomicInteger ORDERS = new AtomicInteger();

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private static final Database PRIMARY = Database.installed(SERVER);

    private static Postgres standby;
    private static RunningGateway own;
    private static RunningGateway twin;

    enum Route {
        PLAIN,
        /** The gateway has its own certificate, and answers the server's challenge. */
        TLS,
        /** The gateway has the server's certificate. */
        BOUND;

        String uri() {
            return switch (this) {
                case PLAIN -> own.uri() + "?sslmode=disable";
                case TLS -> own.uri() + "?" + AUTHORITY.verifyFull();
                case BOUND -> twin.uri() + "?channel_binding=require&" + AUTHORITY.verifyFull();
            };
        }
    }

    @BeforeAll
    static void start() {
        PRIMARY.execute("CREATE TABLE orders (id int, item text)");
        AUTHORITY.install(SERVER, SERVERS);
        standby = Shared.SANDBOX.standbyOf(SERVER);
        own = RunningGateway.onStandby(
                PRIMARY, standby, Certificates.options(AUTHORITY.issue("gateway", LoginClient.LOCAL)));
        twin = RunningGateway.onStandby(PRIMARY, standby, Certificates.options(SERVERS));
    }

    @AfterAll
    static void stop() {
        own.close();
        twin.close();
        standby.close();
    }

    @ParameterizedTest
    @EnumSource
    void psycopg2(Route route) {
        play("/usr/bin/python3", "with_psycopg2.py", route);
    }

    @ParameterizedTest
    @EnumSource
    void psycopg3(Route route) {
        play("/usr/bin/python3", "with_psycopg3.py", route);
    }

    /** It has no channel binding. */
    @ParameterizedTest
    @EnumSource(names = {"PLAIN", "TLS"})
    void asyncpg(Route route) {
        play("/usr/bin/python3", "with_asyncpg.py", route);
    }

    @ParameterizedTest
    @EnumSource
    void nodePostgres(Route route) {
        play("node", "with_node_postgres.js", route);
    }

    /** It looks for notifications only after a statement. */
    @ParameterizedTest
    @EnumSource
    void psql(Route route, @TempDir Path folder) throws Exception {
        Path output = folder.resolve("output");
        var command = new ProcessBuilder("psql", "-XAt", "-v", "ON_ERROR_STOP=1", route.uri())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        command.environment().keySet().removeIf(name -> name.startsWith("PG"));
        command.environment().put("LC_ALL", "C");
        Process psql = command.start();
        int id = ORDERS.incrementAndGet();
        int writer;
        try (var keyboard = new PrintWriter(psql.getOutputStream(), true, UTF_8)) {
            keyboard.println("LISTEN Orders;");
            Wait.withinLimit()
                    .until(() -> !psql.isAlive() || Files.readString(output).contains("LISTEN"));
            writer = order(id);
            Wait.withinLimit().until(() -> {
                keyboard.println("SELECT WHERE false;");
                return !psql.isAlive() || Files.readString(output).contains("notification");
            });
            keyboard.println("SELECT item FROM orders WHERE id = " + id + " AND pg_is_in_recovery();");
        }
        Wait.withinLimit().until(() -> !psql.isAlive());

        assertThat(Files.readAllLines(output))
                .containsExactly(
                        "LISTEN",
                        "Asynchronous notification \"orders\" with payload \"%d\" received from server process with PID %d."
                                .formatted(id, writer),
                        "teapot");
    }

    private static void play(String interpreter, String script, Route route) {
        Path module = Checkout.root().resolve("integration-tests");
        Program client = Shared.SANDBOX.launch(
                script,
                List.of(
                        interpreter,
                        module.resolve("src/test/resources/clients/" + script).toString(),
                        route.uri()),
                Map.of(
                        "PYTHONUNBUFFERED", "1",
                        "PYTHONUTF8", "1",
                        "NODE_PATH", module.resolve("target/node/node_modules").toString()));

        awaitLine(client, "listening");
        int writer = order(ORDERS.incrementAndGet());
        awaitLine(client, "moved");
        order(ORDERS.incrementAndGet());
        PRIMARY.send("Jobs.v1:done", "né 🐘");

        assertThat(Cli.finish(client).assertSucceeded().lines())
                .containsExactly("listening", "orders " + writer + " teapot", "moved", "Jobs.v1:done né 🐘");
    }

    private static void awaitLine(Program client, String line) {
        Wait.withinLimit().until(() -> !client.isAlive() || client.stdout().contains(line));
        assertThat(client.stdout()).as(client.stderr()).contains(line);
    }

    /** Returns the writer's pid. */
    private static int order(int id) {
        try (Client writer = PRIMARY.connect()) {
            return writer.execute("BEGIN", "INSERT INTO orders VALUES (" + id + ", 'teapot')")
                    .send("orders", Integer.toString(id))
                    .execute("COMMIT")
                    .pid();
        }
    }
}
