package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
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
    void aGatewayThatHearsOnlyStockWarnsWhenThatIsBypassed() {
        Database database = Database.capturing(PRIMARY, "wal");
        Exporter exporter = new Exporter();
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--hear", "stock", exporter.option());
                Client listener = gateway.connect()) {
            exporter.awaitHealth("503 --hear stock misses what walnotify.capture = wal sends");

            assertThat(listener.warningsOf("LISTEN c"))
                    .singleElement()
                    .asString()
                    .contains("will not hear captured notifications");
            assertThat(Cli.run("doctor", "--hear", "stock", "--db", database.uri())
                            .out())
                    .contains("stock-capture");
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
