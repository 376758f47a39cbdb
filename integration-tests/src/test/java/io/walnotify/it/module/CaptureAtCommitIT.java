package io.walnotify.it.module;

import static io.walnotify.it.module.CaptureServer.PRIMARY;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** Like stock NOTIFY, capture takes no transaction id before the commit. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class CaptureAtCommitIT {
    private static final String OBJECTS = """
            CREATE FUNCTION indexed(i int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$BEGIN PERFORM pg_notify('c', 'indexed'); RETURN i; END$$;
            CREATE TABLE t (i int) WITH (autovacuum_enabled = off);
            INSERT INTO t VALUES (1);
            CREATE TABLE whole (i int) PARTITION BY LIST (i);
            CREATE TABLE part PARTITION OF whole FOR VALUES IN (1);
            CREATE FUNCTION announce() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
                NOTIFY c, 'statement'; PERFORM pg_notify('c', TG_EVENT || ' ' || TG_TAG); END$$;
            CREATE EVENT TRIGGER starts ON ddl_command_start EXECUTE FUNCTION announce();
            CREATE EVENT TRIGGER drops ON sql_drop EXECUTE FUNCTION announce();
            CREATE EVENT TRIGGER ends ON ddl_command_end EXECUTE FUNCTION announce()""";

    @ParameterizedTest
    @ValueSource(strings = {"wal", "both"})
    void statementsThatCommitByThemselvesNotifyAsOnStock(String mode) {
        String[] script = {
            "CREATE INDEX CONCURRENTLY x ON t (indexed(i))",
            "REINDEX INDEX CONCURRENTLY x",
            "REINDEX TABLE CONCURRENTLY t",
            "VACUUM ANALYZE t",
            "VACUUM FULL t",
            "CLUSTER t USING x",
            "DROP INDEX CONCURRENTLY x",
            "ALTER TABLE whole DETACH PARTITION part CONCURRENTLY",
            "DO $$BEGIN NOTIFY c, 'kept'; COMMIT; NOTIFY c, 'undone'; ROLLBACK; NOTIFY c, 'kept'; END$$"
        };
        Database stock = Database.empty(PRIMARY, "UTF8");
        Database database = Database.capturing(PRIMARY, mode);
        stock.execute(OBJECTS);
        database.execute(OBJECTS);
        try (Receiver receiver = Receiver.of(database);
                Client listener = stock.connect().execute("LISTEN c")) {
            stock.execute(script);
            database.execute(script);
            List<String> captured = receiver.payloads(database);

            assertThat(captured)
                    .contains("indexed", "ddl_command_start DROP INDEX", "ddl_command_end ALTER TABLE")
                    .isEqualTo(listener.execute("SELECT").awaitHeard(captured.size()).stream()
                            .map(PGNotification::getParameter)
                            .toList());
        }
    }

    @Test
    void aTransactionThatHasNotifiedMayImportASnapshotAndMakeASlot() {
        Database database = Database.capturing(PRIMARY, "wal");
        try (Receiver receiver = Receiver.of(database);
                Client exporter = database.connect().execute("BEGIN ISOLATION LEVEL REPEATABLE READ");
                Client writer = database.connect()) {
            writer.execute(
                    "BEGIN ISOLATION LEVEL REPEATABLE READ",
                    "NOTIFY c, 'snapshot'",
                    "SET TRANSACTION SNAPSHOT '" + exporter.query("SELECT pg_export_snapshot()") + "'",
                    "COMMIT");
            exporter.execute("COMMIT");
            writer.execute(
                    "BEGIN",
                    "SELECT pg_notify('c', 'slot')",
                    "SELECT pg_create_logical_replication_slot('after_notify', 'pgoutput', true)");
            assertThat(writer.query("SELECT pg_current_xact_id_if_assigned()")).isNull();
            writer.execute("COMMIT");

            assertThat(receiver.payloads(database)).containsExactly("snapshot", "slot");
        }
    }

    @Test
    void capturedNotificationsKeepTheirPlaceAmongThoseWrittenAtOnce() {
        Database database = Database.capturing(PRIMARY, "wal");
        try (Receiver receiver = Receiver.of(database);
                Client writer = database.connect().execute("SET jit_above_cost = 0")) {
            for (String atOnce : List.of(
                    "walnotify.notify('c', '%s')",
                    "walnotify.notify('c', '%s', headers => '{}')",
                    "pg_logical_emit_message(true, 'walnotify', walnotify.notify_data('c', '%s', NULL, NULL))")) {
                String undone =
                        "SAVEPOINT s; NOTIFY c, 'undone'; SELECT " + atOnce.formatted("undone too") + "; ROLLBACK TO s";
                writer.execute("SELECT pg_notify('c', '1'), " + atOnce.formatted("2") + ", pg_notify('c', '3')");
                writer.execute("BEGIN; NOTIFY c, '4'", undone, "COMMIT");
                writer.execute(
                        "BEGIN; NOTIFY c, '5'",
                        undone,
                        "SELECT " + atOnce.formatted("6"),
                        undone,
                        "NOTIFY c, '5'; COMMIT");

                assertThat(receiver.payloads(database)).as(atOnce).containsExactly("1", "2", "3", "4", "5", "6");
            }
        }
    }
}
