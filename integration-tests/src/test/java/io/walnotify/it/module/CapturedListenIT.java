package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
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

/** Listeners of each kind, in a database that captures. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("CapturedListenIT")
class CapturedListenIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.primaryWithModule(Map.of());

    @ParameterizedTest
    @CsvSource({"wal, wal", "wal, both", "both, wal", "both, both", "both, stock"})
    void aGatewayDeliversOnceAndOnlyANativeListenerIsWarned(String mode, String hear) {
        Database database = Database.capturing(PRIMARY, mode);
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--hear", hear);
                Client listener = gateway.connect();
                Client direct = database.connect()) {
            assertThat(listener.warningsOf("LISTEN c")).isEmpty();
            assertThat(direct.warningsOf("LISTEN c"))
                    .hasSize(mode.equals("wal") ? 1 : 0)
                    .allMatch(warning -> warning.contains("will not hear captured notifications"));
            assertThat(direct.execute("SET walnotify.warn_on_listen = off").warningsOf("LISTEN c"))
                    .isEmpty();
            database.execute(
                    "NOTIFY c, '1'",
                    "SELECT pg_notify('c', '2')",
                    hear.equals("stock") ? "NOTIFY c, '3'" : "SELECT walnotify.notify('c', '3')");

            assertThat(listener.awaitHeard(3))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("1", "2", "3");
        }
    }

    @Test
    void aListenerThatHearsOnlyStockIsEndedWhenThatIsBypassed() {
        Database database = Database.capturing(PRIMARY, "both");
        Exporter exporter = new Exporter();
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--hear", "stock", exporter.option());
                Client listener = gateway.connect().execute("LISTEN c");
                Client late = gateway.connect()) {
            database.execute("ALTER DATABASE " + database.name() + " SET walnotify.capture = wal");

            assertThatThrownBy(() -> listener.awaitHeard(1))
                    .hasMessageContainingAll("FATAL", "walnotify.capture = wal");
            assertThat(late.refusalOf("LISTEN c")).hasMessageContainingAll("FATAL", "walnotify.capture = wal");
            assertThat(exporter.get("/health")).startsWith("503");
            assertThat(Cli.run("doctor", "--hear", "stock", "--db", database.uri())
                            .out())
                    .contains("stock-capture");

            database.execute("ALTER DATABASE " + database.name() + " RESET walnotify.capture");
            exporter.awaitHealth("200 ok");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"both", "wal"})
    void whereAllIsCapturedARestartOfThePrimaryEndsNoListener(String mode) {
        try (Postgres primary = Shared.primaryWithModule(Map.of());
                Postgres standby = Shared.SANDBOX.standbyOf(primary)) {
            Database database = Database.capturing(primary, mode);
            try (RunningGateway gateway =
                            RunningGateway.onStandby(database, standby, RunningGateway.DEFAULT_HEARING, "--slot=kept");
                    Client listener = gateway.connect().execute("LISTEN c");
                    Client late = gateway.connect()) {
                database.execute("NOTIFY c, 'before'");
                assertThat(listener.awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("before");

                primary.stop();
                late.execute("LISTEN c");
                primary.start();
                database.execute("NOTIFY c, 'at once'", "NOTIFY c, 'next'");

                for (Client client : List.of(listener, late)) {
                    assertThat(client.awaitHeard(2))
                            .extracting(PGNotification::getParameter)
                            .containsExactly("at once", "next");
                }
            }
        }
    }

    @Test
    void aLargeCapturedTransactionIsHeardOnceAndSoIsWhatEscapesCapture() {
        Database database = Database.capturing(PRIMARY, "both");
        try (RunningGateway gateway = RunningGateway.start(database.uri(), RunningGateway.DEFAULT_HEARING);
                WireClient listener = WireClient.login(gateway.port(), database.name())) {
            listener.query("LISTEN c");

            database.execute(
                    "SELECT count(pg_notify('c', i || repeat('x', 1000))) FROM generate_series(1, 20000) i",
                    "SET walnotify.capture = off",
                    "NOTIFY c, 'uncopied'");

            for (int i = 1; i <= 20_000; i++) {
                assertThat(listener.next()).startsWith("A c " + i + "x");
            }
            assertThat(listener.next()).isEqualTo("A c uncopied");
        }
    }

    @Test
    void aForwardedNotificationKeepsItsSenderAndLeavesNoMarker() {
        Database database = Database.capturing(PRIMARY, "wal");
        try (Postgres standby = Shared.SANDBOX.standbyOf(PRIMARY);
                Receiver receiver = Receiver.of(database);
                RunningGateway gateway =
                        RunningGateway.onStandby(database, standby, "--hear", "both", "--forward-notify");
                Client client = gateway.connect().execute("NOTIFY c, 'forwarded'");
                Client direct = new Client(standby.connect(database.name()))) {
            assertThat(receiver.notifications(database))
                    .extracting("channel", "pid")
                    .containsExactly(tuple("c", client.pid()));
            assertThat(Stream.of("NOTIFY c", "SELECT pg_notify('c', '')"))
                    .allMatch(sql -> direct.refusalOf(sql).state().equals("25006"));
        }
    }
}
