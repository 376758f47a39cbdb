package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;
import static org.awaitility.Awaitility.await;

import io.walnotify.hub.fanout.CatchUp;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** LISTEN and UNLISTEN have the same order to others' commits as on a primary, though the standby is always a little behind. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("OrderIT")
class OrderIT {
    private static final int TRIES = 24;

    /** In the extended protocol, the last two come behind other messages, as any does when the driver has a statement to close. */
    private static final List<String> WAYS_TO_STOP = List.of(
            "UNLISTEN c",
            "UNLISTEN *",
            "BEGIN|UNLISTEN c|COMMIT",
            "DISCARD ALL",
            "SELECT 1; UNLISTEN c",
            "SELECT 1; BEGIN|UNLISTEN c|COMMIT");

    @AutoClose
    private static final Postgres PRIMARY = LibrariesIT.forLibPq(Shared.SANDBOX.primary());

    @AutoClose
    private static final Postgres STANDBY =
            Shared.SANDBOX.standbyOf(PRIMARY, "late", Map.of("recovery_min_apply_delay", "20ms"));

    private final Database database = Database.installed(PRIMARY);

    @ParameterizedTest
    @CsvSource({
        "pg_notify, false, preferQueryMode=simple",
        "pg_notify, true, prepareThreshold=1",
        "walnotify.notify, false, prepareThreshold=1",
        "walnotify.notify, true, preferQueryMode=simple"
    })
    void whatCommitsBetweenTheTwoIsHeardAndNothingElse(String function, boolean listenOnly, String mode) {
        try (RunningGateway gateway = gateway("--listen-only=" + listenOnly);
                Client witness = gateway.connect().execute("LISTEN c");
                Client listener = gateway.connect(mode);
                Client writer = database.connect()) {
            int checked = 0;
            for (int i = 0; i < TRIES; i++) {
                long start = System.nanoTime();
                writer.query("SELECT " + function + "('c', 'before'), pg_current_xact_id()");
                listener.execute("LISTEN c");
                writer.query("SELECT " + function + "('c', ?), pg_current_xact_id()", "between " + i);
                listener.execute(WAYS_TO_STOP.get(i % WAYS_TO_STOP.size()).split("\\|"));

                List<PGNotification> heard = listener.heard();
                // A machine that stalls for longer than the gateway waits says nothing about the order.
                if (System.nanoTime() - start < CatchUp.LIMIT.toNanos()) {
                    assertThat(heard).extracting(PGNotification::getParameter).containsExactly("between " + i);
                    checked++;
                }
                assertThat(witness.awaitHeard(2)).hasSize(2);
            }
            assertThat(checked).isPositive();
        }
    }

    @Test
    void aSessionWithoutAServerConnectionKeepsThatOrderToo() {
        try (RunningGateway gateway = gateway("--listen-only");
                Client listener = gateway.connect("ApplicationName=released").execute("LISTEN other")) {
            await().until(() -> "0"
                    .equals(STANDBY.query(
                            "postgres", "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'released'")));
            for (String way : WAYS_TO_STOP) {
                long start = System.nanoTime();
                listener.execute("LISTEN c");
                database.send("c", way);
                listener.execute(way.split("\\|"));

                List<PGNotification> heard = listener.heard();
                assumeThat(System.nanoTime() - start).isLessThan(CatchUp.LIMIT.toNanos());
                assertThat(heard).extracting(PGNotification::getParameter).containsExactly(way);
            }
        }
    }

    @Test
    void theWaitIsBounded() {
        try (RunningGateway gateway = gateway();
                Client listener = gateway.connect().execute("LISTEN c")) {
            STANDBY.execute("postgres", "SELECT pg_wal_replay_pause()");
            database.send("c", "held");

            assertThat(listener.execute("UNLISTEN c").query("SELECT count(*) FROM pg_listening_channels()"))
                    .isEqualTo("0");
        } finally {
            STANDBY.execute("postgres", "SELECT pg_wal_replay_resume()");
        }
    }

    /** From Debian's package, as {@code .ci/run} has built them. */
    @Tag("clients")
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void libPqPassesItsOwnNotificationTests(boolean onStandby) {
        try (RunningGateway gateway = onStandby
                ? gateway("--forward-notify")
                : RunningGateway.start(database.uri(), RunningGateway.DEFAULT_HEARING)) {
            Program tests = Shared.SANDBOX.launch(
                    "pq",
                    List.of(
                            Checkout.root()
                                    .resolve("integration-tests/target/go/pq.test")
                                    .toString(),
                            "-test.v",
                            "-test.run",
                            "Listen|^TestConn(Unlisten|Close$|Ping$|ExecDeadlock)|^TestNotifyExtra|NotificationHandler"),
                    Map.of(
                            "PGHOST",
                            "127.0.0.1",
                            "PGPORT",
                            Integer.toString(gateway.port()),
                            "PGDATABASE",
                            database.name(),
                            "PGUSER",
                            "postgres",
                            "PGPASSWORD",
                            Postgres.PASSWORD));

            Cli.Result result = Cli.finish(tests);
            assertThat(result.out().lines().filter(line -> line.startsWith("--- PASS")))
                    .as(result.out() + result.err())
                    .hasSize(17);
            result.assertSucceeded();
        }
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.onStandby(
                database,
                STANDBY,
                Stream.concat(Stream.of(RunningGateway.DEFAULT_HEARING), Stream.of(options))
                        .toArray(String[]::new));
    }
}
