package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.DatabaseUrl;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Servers whose settings, history or platform are not the usual ones. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
class ServerSettingsIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);

    @Test
    void noTimeoutOnTheRoleEndsTheReader() throws InterruptedException {
        String role = database.newRole("REPLICATION");
        for (String timeout : List.of(
                "lock",
                "statement",
                "idle_session",
                "idle_in_transaction_session",
                server.major() < 17 ? "lock" : "transaction")) {
            database.execute("ALTER ROLE " + role + " SET " + timeout + "_timeout = '900ms'");
        }
        DatabaseUrl url = DatabaseUrl.parse(database.uri(role));
        try (Client writer = database.connect().execute("BEGIN", "SELECT pg_current_xact_id()");
                NotificationStream stream = NotificationStream.open(StreamOptions.temporary(url))) {
            Wait.withinLimit()
                    .until(() -> stream.poll(Duration.ofMillis(50)).isEmpty()
                            && database.query(
                                            "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid' AND query_start < now() - interval '2 s'")
                                    != null);
            writer.execute("COMMIT");

            assertThat(stream.poll(Wait.LIMIT)).first().isInstanceOf(Progress.class);
            Wait.throughout(Duration.ofMillis(1500)).until(() -> stream.status().connected());
            assertThat(server.log()).doesNotContain("timeout");
        }
    }

    @Test
    void onlyAResumeAcrossAPromotionNeedsTheTimelinesHistory() throws IOException {
        Position beforePromotion;
        try (Receiver receiver = Receiver.durable(database, null)) {
            beforePromotion = receiver.start();
        }
        server.stop();
        server.writeFile("standby.signal", "");
        server.start();
        server.promote();
        Files.delete(server.dataDirectory().resolve("pg_wal/00000002.history"));

        assertThatThrownBy(() -> Receiver.durable(database, beforePromotion))
                .hasMessageContaining("refuses TIMELINE_HISTORY");
        database.close();
        Position start;
        try (Receiver first = Receiver.durable(database, null)) {
            start = first.start();
        }
        database.send("c", "on timeline 2");
        try (Receiver resumed = Receiver.durable(database, start)) {
            assertThat(resumed.nextNotification().position().timeline()).isEqualTo(2);
        }
    }

    /** With no slots allowed, the standby stands in for one whose platform has turned decoding off. */
    @Test
    void thePrimaryIsDecodedIfTheStandbyRefusesASlotAtTheStartAndAfterARestart() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(server, "refusing", Map.of("max_replication_slots", "0"))) {
            DatabaseUrl url = database.on(standby).url();
            Position start;
            try (Receiver first = new Receiver(
                    StreamOptions.durable(url, database.slot(), null).withPrimary(database.url()))) {
                start = first.start();
            }
            database.send("c", "while away");

            try (Receiver resumed = new Receiver(
                    StreamOptions.durable(url, database.slot(), start).withPrimary(database.url()))) {
                assertThat(resumed.payloads(database)).containsExactly("while away");
                assertThat(database.slotState("active")).isEqualTo("t");
            }
        }
    }

    @Test
    void aSlotThatIsLostOnAStandbyThatDecodesIsAGapWhateverThePrimaryHas() {
        assumeTrue(server.major() >= 16, "decoding on a standby");
        Receiver.durable(database, null).close();
        try (Postgres standby = Shared.SANDBOX.standbyOf(server);
                Receiver later = Receiver.of(database)) {
            Database replica = database.on(standby);

            assertThatThrownBy(() -> new Receiver(StreamOptions.durable(replica.url(), database.slot(), later.start())
                            .withPrimary(database.url())))
                    .hasMessageContaining("the slot does not exist");
        }
    }

    @Test
    void aFirstStartThatFailsLeavesNoSlot() {
        String role = database.newRole("REPLICATION");
        database.execute("REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC");
        try (Postgres standby = Shared.SANDBOX.standbyOf(server, "without_feedback", Map.of())) {
            standby.set("hot_standby_feedback", "off");
            DatabaseUrl url = DatabaseUrl.parse(database.on(standby).uri(role));

            assertThatThrownBy(() -> new Receiver(StreamOptions.durable(url, database.slot(), null)
                            .withPrimary(DatabaseUrl.parse(database.uri(role)))))
                    .hasMessageContaining("pg_control_system");
            assertThat(server.log()).contains("starting logical decoding for slot \"" + database.slot() + "\"");
            assertThat(database.slotState("slot_name")).isNull();
        }
    }
}
