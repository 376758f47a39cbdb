package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.DatabaseUrl;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import io.walnotify.tools.doctor.Finding;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A large write to a table, which the server has to decode before any later notification. */
@Execution(ExecutionMode.CONCURRENT)
class BulkWriteIT {
    private static final String WRITE = "INSERT INTO t SELECT generate_series(1, 600000)";

    @Test
    void theWaitIsLoggedAndExportedWhileItLastsAndDoctorsFixEndsTheSpills() {
        Exporter exporter = new Exporter();
        try (Postgres server = Shared.SANDBOX.primary()) {
            Database database = Database.installed(server);
            ExaminedDatabase examined = ExaminedDatabase.on(database);
            database.execute("CREATE TABLE t (i int)");
            try (RunningGateway gateway = RunningGateway.start(database.uri(examined.role()), exporter.option());
                    Client listener = gateway.connect().execute("LISTEN c");
                    Client writer = database.connect().execute("BEGIN", WRITE);
                    Client locker = database.connect()) {
                // The walsender reads this catalog for the first row, so the lock makes the decoding last as long as
                // the test needs.
                locker.execute("BEGIN", "LOCK pg_publication_rel");
                writer.execute("COMMIT").send("c", "behind the bulk write");

                exporter.awaitAbove("walnotify_decoding_delay_seconds", 4);
                gateway.command().awaitLog("decodes a bulk write");
                locker.execute("COMMIT");
                assertThat(listener.awaitHeard(1)).hasSize(1);
                exporter.await("walnotify_decoding_delay_seconds", 0);

                Wait.withinLimit().until(() -> spilledBytes(database) > 64 << 20);
                examined.assertFixWorksForRole("slot-spills", Finding.Level.WARNING);
            }
            assertNoSpill(database, DatabaseUrl.parse(database.uri(examined.role())));
        }
    }

    @Test
    void aServerWithMuchMemoryDecodesInMemoryUnlessItsOperatorHasSetALimit() {
        try (Postgres server = Shared.SANDBOX.primary(Map.of("shared_buffers", "512MB"))) {
            Database database = Database.installed(server);
            database.execute("CREATE TABLE t (i int)");
            assertNoSpill(database, database.url());

            server.set("logical_decoding_work_mem", "64kB");
            try (Receiver receiver = Receiver.of(database)) {
                database.execute("INSERT INTO t SELECT generate_series(1, 1000)");
                receiver.payloads(database);
                assertThat(spilledBytes(database)).isPositive();
            }
        }
    }

    private static void assertNoSpill(Database database, DatabaseUrl reader) {
        try (Receiver receiver = new Receiver(StreamOptions.temporary(reader))) {
            database.execute(WRITE);
            receiver.payloads(database);

            Wait.withinLimit()
                    .until(() -> database.query("SELECT 1 FROM pg_stat_replication_slots WHERE total_bytes > 64 << 20")
                            != null);
            assertThat(spilledBytes(database)).isZero();
        }
    }

    private static long spilledBytes(Database database) {
        return Long.parseLong(database.query("SELECT coalesce(sum(spill_bytes), 0) FROM pg_stat_replication_slots"));
    }
}
