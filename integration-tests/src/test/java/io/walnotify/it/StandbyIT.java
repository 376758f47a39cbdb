package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Decoding for a standby, and guarantee 4. */
@Tag("postgres")
class StandbyIT {
    @AutoClose
    private final Database primary = Database.installed();

    private final Database standby = primary.on(Shared.standby());

    @Test
    void theSlotIsOnTheStandbyWhereThatCanDecode() {
        try (standby;
                Receiver receiver = new Receiver(StreamOptions.durable(standby.url(), standby.slot(), null)
                        .withPrimary(primary.url()))) {
            primary.send("c", "1", "2");
            assertThat(receiver.payloads(primary)).containsExactly("1", "2");
            assertThat(standby.slotState("active") != null)
                    .isEqualTo(standby.server().major() >= 16);
            assertThat(primary.slotState("active") != null)
                    .isEqualTo(standby.server().major() < 16);
        }
    }

    @Test
    void aNotificationIsNeverAheadOfTheStandbysRows() {
        primary.execute("CREATE TABLE t (i int)");
        try (Receiver receiver =
                        new Receiver(StreamOptions.temporary(standby.url()).withPrimary(primary.url()));
                Client writer = primary.connect();
                Client reader = standby.connect()) {
            for (int i = 1; i <= 100; i++) {
                writer.execute("INSERT INTO t VALUES (" + i + "); SELECT walnotify.notify('c', '" + i + "')");
                assertThat(receiver.nextNotification().payload()).isEqualTo(reader.query("SELECT max(i) FROM t"));
            }
        }
    }

    @Test
    void aStandbyThatCannotDecodeSaysWhy() {
        try (Postgres server = Shared.SANDBOX.primary();
                Postgres quiet = Shared.SANDBOX.standbyOf(server, "quiet", Map.of("hot_standby_feedback", "off"))) {
            Database database = Database.installed(server).on(quiet);
            assertThatThrownBy(() -> Receiver.of(database))
                    .hasMessageContaining(quiet.major() >= 16 ? "hot_standby_feedback = on" : "needs 16 or later")
                    .hasMessageContaining("--primary");
        }
    }

    @Test
    void aCommitThatWaitsForASynchronousStandbyIsHeldBack() throws Exception {
        try (Postgres server = Shared.SANDBOX.primary()) {
            Database database = Database.installed(server);
            database.execute("CREATE TABLE t (i int)");
            try (Receiver receiver = Receiver.of(database)) {
                server.set("synchronous_standby_names", "absent");
                // The checkpointer is the one that puts the setting in force.
                database.execute("CHECKPOINT");
                var commit = CompletableFuture.runAsync(
                        () -> database.execute("INSERT INTO t VALUES (1); SELECT walnotify.notify('c', 'p')"));
                receiver.awaitStall();
                assertThat(database.query("SELECT count(*) FROM t")).isEqualTo("0");

                server.set("synchronous_standby_names", "");
                assertThat(receiver.nextNotification().payload()).isEqualTo("p");
                assertThat(database.query("SELECT count(*) FROM t")).isEqualTo("1");
                commit.get();
            }
        }
    }
}
