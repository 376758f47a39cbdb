package io.walnotify.it;

import static io.walnotify.tools.doctor.Finding.Level.FAILURE;
import static io.walnotify.tools.doctor.Finding.Level.SKIPPED;
import static io.walnotify.tools.doctor.Finding.Level.WARNING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.schema.Shadow;
import io.walnotify.tools.doctor.Finding;
import io.walnotify.tools.doctor.Step;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledIfSystemProperty;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;

/** Each test breaks a healthy primary in one way, and applies the fix that is printed. */
@Tag("postgres")
@DisabledIfSystemProperty(
        named = "walnotify.postgres",
        matches = "16",
        disabledReason = "Only its standbys differ from 14")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DoctorIT")
class DoctorIT {
    @AutoClose
    private static final Postgres SERVER =
            Shared.SANDBOX.primary(Map.of("max_slot_wal_keep_size", "1GB", "autovacuum", "off"));

    private final Database database = Database.installed(SERVER);
    private final ExaminedDatabase examined = ExaminedDatabase.on(database);

    @AfterEach
    void restore() {
        database.close();
        SERVER.set("max_slot_wal_keep_size", "1GB");
    }

    @Test
    void aHealthyPrimaryHasNoFinding() {
        assertThat(examined.asSuperuser()).isEmpty();
        assertThat(examined.asPlainRole())
                .extracting(Finding::level, Finding::check)
                .containsExactly(tuple(SKIPPED, "open-transaction"));
    }

    @Test
    void aServerAsItComesFailsAndThenOnlyWarns() throws IOException {
        String level = Sandbox.defaultMajor() < 19 ? "replica" : "minimal";
        var meagre = Map.of("wal_level", level, "max_replication_slots", "0", "max_wal_senders", "0");
        try (Postgres fresh = Shared.SANDBOX.primary(meagre)) {
            ExaminedDatabase unconfigured = ExaminedDatabase.on(new Database(fresh, "postgres"));

            Cli.Result before =
                    Cli.run("doctor", "--db", unconfigured.database().uri());
            assertThat(before.exit()).isEqualTo(1);
            assertThat(before.out())
                    .doesNotContain(Postgres.PASSWORD)
                    .endsWith("Failures: 4. Warnings: 1.\n")
                    .contains("""
                    FAILURE wal-level
                      wal_level is %s, at which no notification can be read here.
                        ALTER SYSTEM SET wal_level = 'logical';
                        -- Restart the server.
                    """.formatted(level));
            for (String check : List.of("wal-level", "free-slots", "free-walsenders", "installation")) {
                unconfigured.assertFixWorks(check, FAILURE);
            }

            JsonNode after = new ObjectMapper()
                    .readTree(Cli.run(
                                    "doctor",
                                    "--json",
                                    "--db",
                                    unconfigured.database().uri())
                            .assertSucceeded());
            assertThat(after.get("ok").booleanValue()).isTrue();
            assertThat(after.findValuesAsText("check")).containsExactly("wal-limit");
            assertThat(after.at("/findings/0/level").asText()).isEqualTo("warning");
            assertThat(after.at("/findings/0/fix/2"))
                    .hasToString("{\"action\":\"sql\",\"on\":\"primary\",\"text\":\"SELECT pg_reload_conf();\"}");
            unconfigured.assertFixWorks("wal-limit", WARNING);
        }
    }

    @Test
    void aRolesNameStaysTextInTheFix() {
        String name = "o'\"; --\\\u001b[2J";
        database.execute("CREATE ROLE \"" + name.replace("\"", "\"\"") + "\" LOGIN PASSWORD 'x'");
        String uri = SERVER.url(database.name(), name, "x");

        Finding finding = ExaminedDatabase.examine(uri).get(0);
        assertThat(finding.check()).isEqualTo("replication-login");
        assertThat(finding.toString()).doesNotContain("\u001b");
        examined.apply(finding);

        assertThat(ExaminedDatabase.examine(uri)).extracting(Finding::level).containsOnly(SKIPPED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"DROP PUBLICATION walnotify", "DROP FUNCTION walnotify.notify"})
    void aPartOfTheInstallationIsGone(String damage) {
        database.execute(damage);
        examined.assertFixWorks("installation", FAILURE);
    }

    @Test
    void aNewerSchemaIsLeftAlone() {
        database.execute("COMMENT ON SCHEMA walnotify IS 'walnotify schema version 999'");
        assertThat(examined.awaitFinding("installation", FAILURE).fix())
                .extracting(Step::action)
                .containsOnly(Step.Action.MANUAL);
    }

    @Test
    void thePublicationHasATable() {
        database.execute("CREATE TABLE t ()", "ALTER PUBLICATION walnotify ADD TABLE t");
        examined.assertFixWorks("publication-tables", FAILURE);
        assertThat(examined.asSuperuser()).isEmpty();
    }

    @Test
    void writersMayNotEmit() {
        database.execute("REVOKE EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, bytea%s) FROM PUBLIC"
                .formatted(SERVER.major() >= 17 ? ", boolean" : ""));
        examined.assertFixWorks("writer-privilege", WARNING);
    }

    @Test
    void theShadowIsBypassed() {
        Shadow.install(database.url());
        try (Client other = database.connect().execute("SELECT 1")) {
            assertThat(examined.asSuperuser()).isEmpty();
            other.execute(
                    "CREATE FUNCTION loud() RETURNS void LANGUAGE sql AS 'NOTIFY c'",
                    "ALTER DATABASE " + database.name() + " SET search_path = public");
        }
        assertThat(examined.awaitFinding("shadow-miss", WARNING).problem()).contains("loud()");
        examined.assertFixWorks("shadow-path", FAILURE);
    }

    @Test
    void commitsAreAsynchronous() {
        database.execute("ALTER DATABASE " + database.name() + " SET synchronous_commit = off");
        examined.assertFixWorks("asynchronous-commit", WARNING);
    }

    @Test
    void theSynchronousStandbyIsAway() {
        SERVER.set("synchronous_standby_names", "gone");
        examined.assertFixWorks("synchronous-standby", FAILURE);
    }

    @Test
    void transactionsAreLeftOpen() {
        try (Client writer = database.connect()) {
            writer.execute("BEGIN")
                    .send("c", "")
                    .execute("PREPARE TRANSACTION 'it''s\n\\'", "BEGIN")
                    .send("c", "");

            examined.assertFixWorksForRole("open-transaction", SKIPPED);
            examined.assertFixWorks("open-transaction", WARNING);
            examined.assertFixWorks("prepared-transaction", WARNING);
        }
    }

    @Test
    void aSlotIsAbandoned() {
        makeSlot();
        assertThat(examined.asSuperuser()).extracting(Finding::check).containsExactly("slot-inactive");
        examined.assertFixWorks("slot-inactive", WARNING);
    }

    @Test
    void aSlotNearsTheLimitAndPassesIt() {
        makeSlot();
        SERVER.set("max_slot_wal_keep_size", "16MB");
        for (int i = 0; i < 3; i++) {
            database.execute("SELECT walnotify.notify('c')", "SELECT pg_switch_wal()");
        }
        examined.assertFixWorks("slot-near-limit", WARNING);

        SERVER.set("max_slot_wal_keep_size", "16MB");
        Wait.withinLimit().until(() -> {
            database.execute("CHECKPOINT");
            return database.slotState("wal_status").equals("lost");
        });
        examined.assertFixWorks("slot-invalidated", FAILURE);
    }

    @Test
    void aSlotIsConfirmedPastTheWal() throws SQLException {
        makeSlot();
        try (Client walsender = examined.walsender()) {
            var stream = walsender
                    .connection()
                    .unwrap(PGConnection.class)
                    .getReplicationAPI()
                    .replicationStream()
                    .logical()
                    .withSlotName(database.slot().value())
                    .withSlotOption("proto_version", 1)
                    .withSlotOption("publication_names", "walnotify")
                    .start();
            stream.setFlushedLSN(LogSequenceNumber.valueOf("99/0"));
            stream.forceUpdateStatus();
            Wait.withinLimit()
                    .until(() ->
                            database.slotState("confirmed_flush_lsn = '99/0'").equals("t"));
        }
        database.awaitSlotFree();
        examined.assertFixWorks("slot-ahead", FAILURE);
    }

    @Test
    void aSlotIsOlderThanThePublication() {
        assumeTrue(SERVER.major() < 18, "18 reads past a missing publication");
        database.execute("DROP PUBLICATION walnotify");
        makeSlot();
        database.install();
        examined.assertFixWorks("slot-before-publication", WARNING);
    }

    @Test
    void idleSlotsTimeOut() {
        assumeTrue(SERVER.major() >= 18, "The setting is new in 18");
        SERVER.set("idle_replication_slot_timeout", "1d");
        examined.assertFixWorks("idle-slot-timeout", WARNING);
    }

    private void makeSlot() {
        database.execute("SELECT pg_create_logical_replication_slot('" + database.slot() + "', 'pgoutput')");
    }
}
