package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.schema.Installer;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.postgresql.PGNotification;

/** What a gateway hears without {@code --hear}, and that no listener is left deaf when the database changes. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DefaultsIT")
class DefaultsIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.empty(PRIMARY, "UTF8");

    @Test
    void itHearsTheQueueAndFollowsAnInstallationAndItsRemoval() {
        try (RunningGateway gateway = RunningGateway.onStandby(database, STANDBY, RunningGateway.DEFAULT_HEARING);
                Client before = gateway.connect()) {
            assertThat(before.warningsOf("LISTEN c")).isEmpty();
            database.execute("NOTIFY c, 'stock'");
            assertThat(payloads(before, 1)).containsExactly("stock");

            database.install();
            assertThatThrownBy(() -> before.awaitHeard(1))
                    .hasMessageContainingAll("FATAL", "can now notify through the WAL");
            try (Client installed = gateway.connect().execute("LISTEN c")) {
                database.execute("NOTIFY c, 'stock'", "SELECT walnotify.notify('c', 'wal')");
                assertThat(payloads(installed, 2)).containsExactlyInAnyOrder("stock", "wal");

                Installer.uninstall(database.url(), true);
                assertThatThrownBy(() -> installed.awaitHeard(1)).hasMessageContaining("FATAL");
            }
            Wait.withinLimit().ignoreException(Client.Refused.class).untilAsserted(() -> {
                try (Client after = gateway.connect().execute("LISTEN c")) {
                    database.execute("NOTIFY c, 'again'");
                    assertThat(payloads(after, 1)).containsExactly("again");
                }
            });
        }
    }

    @Test
    void anOrdinaryLoginWillDoWhereNothingCanBeDecoded() {
        try (Postgres server = Shared.primaryThatCannotDecode()) {
            Database installed = Database.installed(server);
            try (RunningGateway gateway =
                            RunningGateway.start(installed.uri(installed.newRole("")), RunningGateway.DEFAULT_HEARING);
                    Client listener = gateway.connect().execute("LISTEN c")) {
                installed.execute("NOTIFY c, 'stock'");
                assertThat(payloads(listener, 1)).containsExactly("stock");
            }
        }
    }

    @Test
    void itStartsOnAnIdleClusterWithNothingButReplication() {
        String role = database.install().newRole("REPLICATION");
        try (RunningGateway gateway = RunningGateway.start(
                        database.on(STANDBY).uri(role),
                        "--primary",
                        database.uri(role),
                        RunningGateway.DEFAULT_HEARING);
                Client listener = gateway.connect().execute("LISTEN c")) {
            database.send("c", "wal");
            assertThat(payloads(listener, 1)).containsExactly("wal");
        }
    }

    @Test
    void itDoesNotStartIfItCannotReachAKindThatTheDatabaseCanSend() {
        String role = database.install().newRole("");

        Cli.run("gateway", "--port=0", "--db", database.on(STANDBY).uri()).assertFailed(1, "--primary", "--hear wal");
        Cli.run("gateway", "--port=0", "--db", database.uri(role)).assertFailed(1, "REPLICATION", "--hear stock");
    }

    @Test
    void aListenerThatHearsOnlyStockIsEndedWhenTheShadowIsInstalled() {
        Exporter exporter = new Exporter();
        try (RunningGateway gateway =
                        RunningGateway.onStandby(database, STANDBY, "--hear", "stock", exporter.option());
                Client listener = gateway.connect().execute("LISTEN c")) {
            Cli.run("install", "--shadow-pg-notify", "--db", database.uri()).assertSucceeded();

            assertThatThrownBy(() -> listener.awaitHeard(1)).hasMessageContainingAll("FATAL", "the shadow");
            assertThat(exporter.get("/health")).startsWith("503");
            gateway.command().awaitLog("--hear stock misses what the shadow sends");
        }
    }

    private static List<String> payloads(Client listener, int count) {
        return listener.awaitHeard(count).stream()
                .map(PGNotification::getParameter)
                .toList();
    }
}
