package io.walnotify.it.tenants;

import static io.walnotify.it.fixture.RunningGateway.DEFAULT_HEARING;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.PgBouncer;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One gateway, and the other databases of its cluster. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DatabasesIT")
class DatabasesIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary(Map.of("max_replication_slots", "8"));

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database own = Database.installed(PRIMARY);

    private static Client listen(RunningGateway gateway, Database database) {
        database.on(STANDBY);
        return gateway.withDatabase(database.name())
                .connect("prepareThreshold=0")
                .execute("LISTEN c");
    }

    private static int gatewayConnections(Postgres server, Database database) {
        return Integer.parseInt(server.query(
                "postgres",
                "SELECT count(*) FROM pg_stat_activity WHERE application_name LIKE 'walnotify%' AND datname = '"
                        + database.name() + "'"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"--max-logins=32", "--listen-only", "--history=1min"})
    void eachDatabaseHearsAndForwardsItsOwnOnAStandby(String mode) {
        try (RunningGateway gateway =
                RunningGateway.onStandby(own, STANDBY, DEFAULT_HEARING, "--forward-notify", mode)) {
            Database installed = Database.installed(PRIMARY);
            Database bare = Database.empty(PRIMARY, "UTF8");
            try (Client inOwn = listen(gateway, own);
                    Client inInstalled = listen(gateway, installed);
                    Client inBare = listen(gateway, bare)) {
                installed.send("c", "wal");
                assertThat(inInstalled.awaitPayloads(1)).containsExactly("wal");
                inInstalled.execute("NOTIFY c, 'forwarded'");
                assertThat(inInstalled.awaitPayloads(1)).containsExactly("forwarded");
                for (Database each : List.of(own, installed, bare)) {
                    each.execute("NOTIFY c, '" + each.name() + "'");
                }
                assertThat(inOwn.awaitPayloads(1)).containsExactly(own.name());
                assertThat(inInstalled.awaitPayloads(1)).containsExactly(installed.name());
                assertThat(inBare.awaitPayloads(1)).containsExactly(bare.name());
                Wait.withinLimit()
                        .until(() -> gatewayConnections(PRIMARY, bare) + gatewayConnections(STANDBY, bare) == 1);
            }
        }
    }

    @Test
    @Tag("clients")
    void aPoolersAliasHearsOthersInItsDatabaseAlsoThroughAFunction() throws IOException {
        Database other = Database.empty(PRIMARY, "UTF8");
        other.execute("CREATE FUNCTION subscribe() RETURNS void LANGUAGE plpgsql AS 'BEGIN LISTEN d; END'");
        try (PgBouncer pooler = PgBouncer.start(Shared.SANDBOX, PRIMARY, other.name(), "scram-sha-256");
                RunningGateway gateway = RunningGateway.start(own.uri(), DEFAULT_HEARING, "--server", pooler.url());
                Client listener = gateway.withDatabase(PgBouncer.ALIAS)
                        .connect("prepareThreshold=0")
                        .execute("SELECT subscribe()", "LISTEN c")) {
            own.execute("NOTIFY c, 'of the gateway''s own'");
            other.execute("NOTIFY c, '1'", "NOTIFY d, '2'");
            assertThat(listener.awaitPayloads(2)).containsExactly("1", "2");
        }
    }

    @Test
    void aDatabaseCanBeCopiedRenamedAndDroppedOnceItsLastClientHasLeft() {
        Database first = Database.empty(PRIMARY, "UTF8");
        String name = first.name();
        try (RunningGateway gateway = RunningGateway.start(own.uri(), DEFAULT_HEARING)) {
            gateway.withDatabase(name).connect().execute("SELECT 1").close();
            own.execute("CREATE DATABASE " + name + "_copy TEMPLATE " + name);
            listen(gateway, first).close();
            own.execute(
                    "ALTER DATABASE " + name + " RENAME TO " + name + "_old",
                    "ALTER DATABASE " + name + "_copy RENAME TO " + name);
            Database renamed = new Database(PRIMARY, name + "_old");
            first.install();
            try (Client inSuccessor = listen(gateway, first);
                    Client inRenamed = listen(gateway, renamed)) {
                renamed.execute("NOTIFY c, 'renamed'");
                first.send("c", "successor");
                assertThat(inRenamed.awaitPayloads(1)).containsExactly("renamed");
                assertThat(inSuccessor.awaitPayloads(1)).containsExactly("successor");
            }
            own.execute("DROP DATABASE " + renamed.name());
            Wait.withinLimit().ignoreExceptions().untilAsserted(() -> own.execute("DROP DATABASE " + name));
        }
    }

    @Test
    void aNameMayHaveAnyCharactersWhateverTheDatabasesEncoding() {
        String name = "café \\x \"=/?";
        own.execute("CREATE DATABASE \"" + name.replace("\"", "\"\"") + "\" TEMPLATE template0 ENCODING 'LATIN1'");
        Exporter exporter = new Exporter();
        try (RunningGateway gateway = RunningGateway.start(own.uri(), DEFAULT_HEARING, exporter.option());
                Client client = gateway.withDatabase(URLEncoder.encode(name, UTF_8))
                        .connect()
                        .execute("LISTEN c", "NOTIFY c, 'é'")) {
            assertThat(client.awaitPayloads(1)).containsExactly("é");
            assertThat(exporter.scrape())
                    .containsEntry("walnotify_gateway_database_listeners{database=\"café \\\\x \\\"=/?\"}", 1.0);
        }
    }

    @Test
    void afterAPromotionItsListenersAreToldAndServedAgain() {
        Database other = Database.empty(PRIMARY, "UTF8");
        try (Postgres standby = Shared.SANDBOX.standbyOf(PRIMARY, "promoted", Map.of());
                RunningGateway gateway = RunningGateway.onStandby(own, standby, DEFAULT_HEARING);
                Client before = listen(gateway, other)) {
            standby.promote();
            assertThat(before.awaitEnd().state()).isEqualTo("58000");
            try (Client after = listen(gateway, other)) {
                other.execute("NOTIFY c, 'on the old primary'");
                standby.execute(other.name(), "NOTIFY c, 'on the new'");
                assertThat(after.awaitPayloads(1)).containsExactly("on the new");
            }
        }
        own.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active");
    }

    @Test
    void aFileOfOptionsNamesDatabasesInAList(@TempDir Path folder) throws IOException {
        Database first = Database.empty(PRIMARY, "UTF8");
        Database second = Database.empty(PRIMARY, "UTF8");
        Path file = Files.writeString(
                folder.resolve("gateway.properties"), "databases = " + first.name() + " , " + second.name() + ", \r\n");
        try (RunningGateway gateway = RunningGateway.start(own.uri(), DEFAULT_HEARING, "--config", file.toString())) {
            Wait.withinLimit()
                    .until(() -> gatewayConnections(PRIMARY, first) == 1 && gatewayConnections(PRIMARY, second) == 1);
            assertThat(gateway.command().log()).doesNotContain("There is no database");
        }
    }

    @Test
    void anInstallationIsNoticedThroughTheOneConnection() {
        Database other = Database.empty(PRIMARY, "UTF8");
        try (RunningGateway gateway = RunningGateway.start(own.uri(), DEFAULT_HEARING);
                Client before = listen(gateway, other)) {
            Wait.withinLimit().until(() -> gatewayConnections(PRIMARY, other) == 1);
            other.install();
            assertThat(before.awaitEnd().state()).isEqualTo("58000");
            try (Client after = listen(gateway, other)) {
                other.send("c", "wal");
                assertThat(after.awaitPayloads(1)).containsExactly("wal");
            }
        }
    }

    @Test
    void aDatabaseThatCannotBeServedSaysWhyAndDisturbsNoOther() {
        Database closed = Database.empty(PRIMARY, "UTF8");
        Database withoutSlot = Database.installed(PRIMARY);
        Database oneTooMany = Database.empty(PRIMARY, "UTF8");
        String role = own.newRole("REPLICATION");
        own.execute("REVOKE CONNECT ON DATABASE " + closed.name() + " FROM PUBLIC");
        Exporter exporter = new Exporter();
        try (RunningGateway gateway =
                        RunningGateway.start(own.uri(role), DEFAULT_HEARING, "--max-databases=2", exporter.option());
                Client listener = listen(gateway, own);
                Client keepsClosedOpen =
                        gateway.withDatabase(closed.name()).connect().execute("SELECT 1");
                Client keepsOtherOpen =
                        gateway.withDatabase(withoutSlot.name()).connect().execute("SELECT 1")) {
            assertThatThrownBy(() -> listen(gateway, closed))
                    .hasMessageContaining("GRANT CONNECT ON DATABASE \"" + closed.name() + "\" TO \"" + role + '"');
            assertThatThrownBy(() -> listen(gateway, oneTooMany)).hasMessageContaining("--max-databases");
            own.execute(
                    "SELECT pg_create_physical_replication_slot('taken' || i) FROM generate_series(1, 6 - (SELECT count(*) FROM pg_replication_slots)) AS i");
            assertThatThrownBy(() -> listen(gateway, withoutSlot)).hasMessageContaining("last 2 replication slots");

            assertThat(exporter.get("/health")).isEqualTo("200 ok");
            assertThat(exporter.get("/health?database=" + closed.name()))
                    .startsWith("503")
                    .contains(closed.name());
            assertThat(exporter.scrape())
                    .containsEntry("walnotify_gateway_database_serving{database=\"" + withoutSlot.name() + "\"}", 0.0)
                    .containsEntry("walnotify_gateway_database_listeners{database=\"" + own.name() + "\"}", 1.0);
            own.send("c", "undisturbed");
            assertThat(listener.awaitPayloads(1)).containsExactly("undisturbed");

            own.execute(
                    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name LIKE 'taken%'");
            listen(gateway, withoutSlot).close();
        }
    }

    @Test
    void aFloodBehindAStalledListenerTakesNothingFromAnotherDatabase() {
        Database flooded = Database.installed(PRIMARY);
        try (RunningGateway gateway = RunningGateway.startProcess("-Xmx128m", own.uri(), List.of(DEFAULT_HEARING));
                Client patient = listen(gateway, own).execute("BEGIN");
                Client stalled = listen(gateway, flooded).execute("BEGIN")) {
            own.execute("SELECT walnotify.notify('c', i || repeat('.', 100000)) FROM generate_series(1, 20) AS i");
            flooded.execute("SELECT walnotify.notify('c', i || repeat('.', 100000)) FROM generate_series(1, 400) AS i");
            Wait.withinLimit().until(() -> gateway.command().log().contains("bytes of notifications behind"));
            assertThat(stalled.refusalOf("COMMIT").state()).isEqualTo("53000");
            assertThat(patient.execute("COMMIT").awaitHeard(20)).hasSize(20);
        }
    }

    @Test
    void aNamedDatabaseHasADurableSlotAndItsOwnIdsAndNoOtherIsServed() {
        Database named = Database.installed(PRIMARY);
        Database unnamed = Database.empty(PRIMARY, "UTF8");
        String[] options = {DEFAULT_HEARING, "--databases=later," + named.name(), "--slot=" + own.slot(), "--history=1h"
        };
        String id;
        try (RunningGateway gateway = RunningGateway.start(own.uri(), options)) {
            id = Resumer.position(gateway.withDatabase(named.name()));
            Resumer.assertRefused(gateway, id, "another cluster or database");
            assertThatThrownBy(() -> listen(gateway, unnamed)).hasMessageContaining("--databases");
            assertThat(gateway.command().log()).contains("There is no database \"later\"");
        }
        named.send("c", "missed");
        try (RunningGateway gateway = RunningGateway.start(own.uri(), options);
                Resumer resumer = Resumer.listen(gateway.withDatabase(named.name()), id, "c")) {
            assertThat(resumer.payloads(1)).containsExactly("missed");
        }
        assertThat(named.query("SELECT count(*) FROM pg_replication_slots JOIN pg_database AS d ON slot_name = '"
                        + own.slot() + "_' || d.oid WHERE datname = current_database()"))
                .isEqualTo("1");
        Wait.withinLimit()
                .ignoreExceptions()
                .untilAsserted(
                        () -> own.execute(
                                "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_type = 'logical' OR slot_name LIKE 'walnotify%'"));
    }
}
