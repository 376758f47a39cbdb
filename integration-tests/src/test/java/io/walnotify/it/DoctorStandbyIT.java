package io.walnotify.it;

import static io.walnotify.tools.doctor.Finding.Level.FAILURE;
import static io.walnotify.tools.doctor.Finding.Level.SKIPPED;
import static io.walnotify.tools.doctor.Finding.Level.WARNING;
import static org.assertj.core.api.Assertions.assertThat;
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
import io.walnotify.tools.doctor.Finding;
import io.walnotify.tools.doctor.SlotReport;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** {@code doctor} and {@code status} on a primary and its standby. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DoctorStandbyIT")
class DoctorStandbyIT {
    @AutoClose
    private static final Postgres PRIMARY =
            Shared.SANDBOX.primary(Map.of("max_slot_wal_keep_size", "1GB", "autovacuum", "off"));

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY, "replica", Map.of());

    @AutoClose
    private final Database database = Database.installed(PRIMARY);

    private final ExaminedDatabase primary = ExaminedDatabase.on(database);
    private final ExaminedDatabase standby = primary.on(STANDBY);

    @Test
    void aHealthyPairHasOnlyWhatItsVersionLacks() {
        assertThat(primary.asSuperuser()).isEmpty();
        assertThat(standby.asSuperuser())
                .extracting(Finding::check)
                .isEqualTo(
                        PRIMARY.major() < 16
                                ? List.of("standby-version")
                                : PRIMARY.major() < 17 ? List.of() : List.of("slot-sync"));
    }

    @Test
    void anyStandbyIsSynchronous() {
        PRIMARY.set("synchronous_standby_names", "ANY 1 (*, walnotify, \"far away\")");
        try {
            primary.assertFixWorks("synchronous-reader", FAILURE);
            assertThat(database.query("SHOW synchronous_standby_names")).isEqualTo("ANY 1 (\"replica\", \"far away\")");
            assertThat(primary.asSuperuser()).isEmpty();
        } finally {
            PRIMARY.set("synchronous_standby_names", "");
        }
    }

    @Test
    void replayIsHeldBack() {
        STANDBY.execute("postgres", "SELECT pg_wal_replay_pause()");
        standby.assertFixWorks("replay-paused", FAILURE);

        STANDBY.set("recovery_min_apply_delay", "1h");
        standby.assertFixWorks("replay-delay", WARNING);

        String conninfo = STANDBY.query("postgres", "SHOW primary_conninfo");
        STANDBY.set("primary_conninfo", "");
        standby.awaitFinding("not-streaming", WARNING);
        STANDBY.set("primary_conninfo", conninfo);
        standby.awaitClear("not-streaming");
    }

    @Test
    void aFixForTheCatalogGoesToThePrimary() {
        database.execute("DROP PUBLICATION walnotify");
        standby.awaitFinding("installation", FAILURE);

        assertThat(Cli.run("doctor", "--db", standby.database().uri()).out())
                .contains(" standby.\n", "-- On the primary:", "$ walnotify install --db 'PRIMARY_URL'");
        standby.assertFixWorks("installation", FAILURE);
    }

    @Test
    void aStandbyIsNotFitToDecode() {
        assumeTrue(PRIMARY.major() >= 16, "Older standbys cannot decode");
        standby.assertFixWorksForRole("standby-snapshot", WARNING);

        STANDBY.set("hot_standby_feedback", "off");
        standby.assertFixWorks("standby-feedback", WARNING);

        STANDBY.set("primary_slot_name", "");
        standby.assertFixWorks("standby-slot", WARNING);
        String made = STANDBY.query("postgres", "SHOW primary_slot_name");
        awaitUseOf(made);

        STANDBY.set("primary_slot_name", "replica");
        awaitUseOf("replica");
        database.execute("SELECT pg_drop_replication_slot('" + made + "')");
    }

    @Test
    void theFixesMakeASlotReadyForFailover() {
        makeSlot();
        assertThat(readiness(database)).startsWith("false");
        if (PRIMARY.major() < 17) {
            assertThat(primary.awaitFinding("failover-slot", WARNING).problem()).contains("a failover is a gap");
            return;
        }
        String conninfo = STANDBY.query("postgres", "SHOW primary_conninfo");
        try {
            primary.assertFixWorks("failover-slot", WARNING);
            assertThat(readiness(database)).isEqualTo("false synchronized_standby_slots is empty");
            primary.assertFixWorks("failover-order", WARNING);
            assertThat(readiness(database)).isEqualTo("null run status on the standby");

            STANDBY.set("primary_conninfo", conninfo.replace("dbname=postgres", ""));
            standby.assertFixWorks("slot-sync", WARNING);
            standby.awaitFinding("slot-sync-stopped", FAILURE);
            standby.assertFixWorksForRole("slot-sync-dbname", SKIPPED);
            assertThat(standby.awaitFinding("slot-sync-dbname", FAILURE).toString())
                    .doesNotContain(Postgres.PASSWORD);
            standby.assertFixWorks("slot-sync-dbname", FAILURE);
            // The server starts a worker that has failed only once a minute.
            STANDBY.restart();
            standby.awaitFinding("slot-copy", WARNING);
            Wait.withinLimit().until(() -> {
                database.execute("SELECT pg_log_standby_snapshot()", advance());
                return readiness(standby.database()).equals("true it is a copy of the primary's");
            });
            standby.awaitClear("slot-copy");
            standby.awaitClear("slot-sync-stopped");

            STANDBY.set("sync_replication_slots", "off");
            standby.awaitFinding("slot-sync", FAILURE);
            assertThat(readiness(standby.database()))
                    .isEqualTo("false the copy is not being synced, since sync_replication_slots is off");

            STANDBY.stop();
            assertThat(primary.awaitFinding("awaited-standby", FAILURE).problem())
                    .contains("replica");
            assertThat(readiness(database)).isEqualTo("false no standby is using replica");
            primary.assertFixWorks("awaited-standby", FAILURE);
            STANDBY.start();
            awaitUseOf("replica");
        } finally {
            PRIMARY.set("synchronized_standby_slots", "");
            STANDBY.set("sync_replication_slots", "off");
        }
    }

    @Test
    void statusMeasuresLagAndRetainedWal() throws IOException {
        assertThat(SlotReport.read(database.url()).text()).contains("no pgoutput slot");
        makeSlot();
        database.send("c", "x".repeat(900_000));

        JsonNode behind = new ObjectMapper()
                .readTree(Cli.run("status", "--json", "--db", database.uri(primary.role()))
                        .assertSucceeded())
                .at("/slots/0");
        assertThat(behind.get("name").asText()).isEqualTo(database.name());
        assertThat(behind.get("confirmed_lsn").asText()).isEqualTo(database.slotState("confirmed_flush_lsn"));
        assertThat(behind.get("lag_bytes").asLong()).isBetween(900_000L, 1_000_000L);
        assertThat(behind.get("retained_bytes").asLong())
                .isGreaterThan(behind.get("lag_bytes").asLong());
        assertThat(behind.get("headroom_bytes").asLong()).isBetween(1000L << 20, 1040L << 20);
        assertThat(Cli.run("status", "--db", database.uri()).assertSucceeded())
                .containsPattern(database.name() + " +inactive +[89]\\d\\d kB +\\d+ kB +10\\d\\d MB +no: ");

        database.execute(advance());
        assertThat(slotOf(database).get("lag_bytes").asLong()).isLessThan(100_000);
    }

    @Test
    void statusShowsATemporarySlotAsActive() {
        try (Client reader =
                database.connect().execute("SELECT pg_create_logical_replication_slot('brief', 'pgoutput', true)")) {
            assertThat(slotOf(database).get("state").asText()).isEqualTo("active");
            assertThat(slotOf(database).get("pid").asInt()).isEqualTo(reader.pid());
            assertThat(readiness(database)).isEqualTo("false it ends with its connection");
            assertThat(primary.asSuperuser()).isEmpty();
        }
    }

    @Test
    void aStandbysOwnSlotSurvivesItsPromotionIfItHasFeedback() {
        assumeTrue(PRIMARY.major() >= 16, "Older standbys cannot decode");
        try (Database replica = standby.database()) {
            try (Client gateway = replica.connect()) {
                makeSlotOnStandby(gateway, "'brief', 'pgoutput', true");
                assertThat(standby.asSuperuser())
                        .as("a gateway's slot is no sign that the connector reads here")
                        .extracting(Finding::check)
                        .isEqualTo(PRIMARY.major() < 17 ? List.of() : List.of("slot-sync"));
                makeSlotOnStandby(gateway.execute("SELECT pg_drop_replication_slot('brief')"), "'own', 'pgoutput'");
            }
            assertThat(standby.asSuperuser()).extracting(Finding::check).containsExactly("slot-inactive");
            assertThat(readiness(replica)).isEqualTo("true it survives this standby's promotion");

            STANDBY.set("hot_standby_feedback", "off");
            standby.assertFixWorks("standby-feedback", FAILURE);
        }
    }

    private void makeSlot() {
        database.execute("SELECT pg_create_logical_replication_slot('" + database.slot() + "', 'pgoutput')");
    }

    private void makeSlotOnStandby(Client client, String arguments) {
        var made = CompletableFuture.runAsync(
                () -> client.execute("SELECT pg_create_logical_replication_slot(" + arguments + ")"));
        Wait.withinLimit().until(() -> database.query("SELECT pg_log_standby_snapshot()") != null && made.isDone());
        made.join();
    }

    private String advance() {
        return "SELECT pg_replication_slot_advance('" + database.slot() + "', pg_current_wal_flush_lsn())";
    }

    private void awaitUseOf(String slot) {
        Wait.withinLimit()
                .until(() -> slot.equals(database.query("SELECT slot_name FROM pg_replication_slots WHERE active")));
    }

    private static JsonNode slotOf(Database database) {
        return SlotReport.read(database.url()).json().at("/slots/0");
    }

    private static String readiness(Database database) {
        JsonNode slot = slotOf(database);
        return slot.path("failover_ready").asText() + " "
                + slot.path("failover_reason").asText();
    }
}
