package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.PgBouncer;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGNotification;

/**
 * Libraries that are built on LISTEN and NOTIFY, unmodified, and given nothing but a gateway's URL.
 *
 * <p>A script in {@code resources/libraries} prints each message that it gets. One for a standby publishes a message, is sent
 * another by a stock writer on the primary, and ends.
 */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("LibrariesIT")
public class LibrariesIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary(Map.of("wal_level", "replica"));

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    @ParameterizedTest
    @CsvSource({
        "node, pg_listen.js, false", "node, postgres_js.js, false", "ruby, action_cable.rb, false",
        "node, pg_listen.js, true", "node, postgres_js.js, true", "ruby, action_cable.rb, true"
    })
    void publishAndListenThroughAStandby(String interpreter, String script, boolean listenOnly) {
        Database database = Database.installed(PRIMARY);
        try (RunningGateway gateway = RunningGateway.onStandby(
                        database, STANDBY, "--hear", "stock", "--forward-notify", "--listen-only=" + listenOnly);
                Client onPrimary = database.connect().execute("LISTEN news")) {
            Program library = start(interpreter, script, gateway.uri());
            List<PGNotification> published = new ArrayList<>();
            Wait.withinLimit().until(() -> published.addAll(onPrimary.heard()) || !library.isAlive());
            assertThat(published)
                    .as(library::stderr)
                    .extracting(PGNotification::getParameter)
                    .containsExactly("\"it's own\"");
            onPrimary.execute("NOTIFY news, '\"from the primary\"'");

            assertThat(Cli.finish(library).assertSucceeded().lines()).containsExactly("it's own", "from the primary");
        }
    }

    @ParameterizedTest
    @CsvSource({"graphile_worker.js, job 1|job 2|job 3", "socket_io.js, to the other server|a large one: 20000"})
    void workThroughPgBouncer(String script, String lines) throws IOException {
        Database database = Database.empty(PRIMARY, "UTF8");
        try (PgBouncer pooler = PgBouncer.start(Shared.SANDBOX, database.server(), database.name(), "scram-sha-256");
                RunningGateway gateway =
                        RunningGateway.start(database.uri(), "--server", pooler.url(), "--hear", "stock")) {
            assertThat(Cli.finish(start("node", script, gateway.uri()))
                            .assertSucceeded()
                            .lines())
                    .containsExactly(lines.split("\\|"));
        }
    }

    /** It refuses the few rounds of SCRAM with which the tests' servers save time. */
    static Postgres forLibPq(Postgres primary) {
        primary.execute(
                "postgres",
                "SELECT set_config(name, '4096', false) FROM pg_settings WHERE name = 'scram_iterations'",
                "ALTER ROLE postgres PASSWORD '" + Postgres.PASSWORD + "'");
        return primary;
    }

    public static Program start(String interpreter, String script, String... arguments) {
        Path module = Checkout.root().resolve("integration-tests");
        return Shared.SANDBOX.launch(
                script,
                Stream.concat(
                                Stream.of(
                                        interpreter,
                                        module.resolve("src/test/resources/libraries/" + script)
                                                .toString()),
                                Stream.of(arguments))
                        .toList(),
                Map.of("NODE_PATH", module.resolve("target/node/node_modules").toString()));
    }
}
