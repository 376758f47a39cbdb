package io.walnotify.it.module;

import static io.walnotify.it.module.CaptureServer.PRIMARY;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Notification;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who may send through capture, and how much. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class CaptureLimitsIT {
    private static final String LIFT = "SET walnotify.max_payload_size = 1000000";

    @ParameterizedTest
    @ValueSource(strings = {"wal", "off"})
    void aRoleThatMayNotCallPgNotifyMayNotCallItsReplacement(String mode) {
        Database database = Database.capturing(PRIMARY, mode);
        String role = database.newRole("");
        database.execute("REVOKE EXECUTE ON FUNCTION pg_catalog.pg_notify FROM PUBLIC");
        assertDenied(database, role);

        database.execute("GRANT EXECUTE ON FUNCTION pg_catalog.pg_notify TO " + role);
        try (Receiver receiver = Receiver.of(database);
                Client writer = new Client(PRIMARY.connect(database.name(), role, role))) {
            writer.execute("SELECT walnotify_module.pg_notify('c', 'granted')");

            assertThat(receiver.payloads(database)).hasSize(mode.equals("wal") ? 1 : 0);
        }
    }

    @Test
    void norWhereTheLibraryIsNotPreloaded() {
        try (var server = Shared.primaryWithModule(Map.of("shared_preload_libraries", ""))) {
            Database database = Database.capturing(server, "off");
            database.execute("REVOKE EXECUTE ON FUNCTION pg_catalog.pg_notify FROM PUBLIC");

            assertDenied(database, database.newRole(""));
        }
    }

    @Test
    void pgNotifyNeedsNoPrivilegeOnItsReplacement() {
        Database database = Database.capturing(PRIMARY, "wal");
        String role = database.newRole("");
        try (Receiver receiver = Receiver.of(database);
                Client writer = new Client(PRIMARY.connect(database.name(), role, role))) {
            writer.execute("PREPARE p AS SELECT pg_notify('c', 'allowed')", "EXECUTE p");
            database.execute("REVOKE ALL ON ALL FUNCTIONS IN SCHEMA walnotify_module FROM PUBLIC");
            writer.execute("EXECUTE p");

            assertThat(receiver.payloads(database)).containsExactly("allowed", "allowed");
        }
    }

    private static void assertDenied(Database database, String role) {
        try (Client writer = new Client(database.server().connect(database.name(), role, role))) {
            assertThat(writer.refusalOf("SELECT walnotify_module.pg_notify('c', 'denied')"))
                    .hasMessageContaining("permission denied for function pg_notify");
        }
    }

    @Test
    void aSuperuserLiftsThePayloadsLimitForARole() {
        Database database = Database.capturing(PRIMARY, "wal");
        String role = database.newRole("");
        database.execute("ALTER ROLE " + role + " " + LIFT);
        try (Receiver receiver = Receiver.of(database);
                Client writer = new Client(PRIMARY.connect(database.name(), role, role));
                Client other = database.connect()) {
            writer.execute("SELECT pg_notify('c', repeat('é', 500000))", "NOTIFY c, '" + "x".repeat(8000) + "'");
            assertTooLong(writer, "repeat('é', 500000) || 'x'", "1000000");
            assertTooLong(other, "repeat('x', 8000)", "walnotify.max_payload_size");
            assertThat(writer.refusalOf(LIFT).state()).isEqualTo("42501");
            assertThat(other.refusalOf("SET walnotify.max_payload_size = 1000001")
                            .state())
                    .isEqualTo("22023");
            assertTooLong(other.execute(LIFT, "SET walnotify.capture = 'both'"), "repeat('x', 8000)", "too long");

            assertThat(receiver.payloads(database)).containsExactly("é".repeat(500_000), "x".repeat(8000));
        }
    }

    @Test
    void longPayloadsAreFoldedAndUndoneAndAWritingTransactionDoesNotKeepThem() {
        Database database = Database.capturing(PRIMARY, "wal");
        String memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE name = 'TopTransactionContext'";
        String send = "SELECT pg_notify('c', repeat('%s', 900000))";
        try (Receiver receiver = Receiver.of(database);
                Client writer = database.connect().execute(LIFT)) {
            writer.execute("BEGIN; NOTIFY c, 'first'; CREATE TABLE t (i int)", send.formatted("a"));
            writer.execute(
                    "SAVEPOINT s", send.formatted("b"), "ROLLBACK TO s", send.formatted("a"), send.formatted("c"));
            assertThat(Long.parseLong(writer.query(memory))).isLessThan(900_000);
            writer.execute("COMMIT; BEGIN; INSERT INTO t VALUES (1)", send.formatted("d"));
            assertThat(writer.refusalOf("PREPARE TRANSACTION 'long'").state()).isEqualTo("0A000");

            assertThat(receiver.notifications(database))
                    .extracting(Notification::payload)
                    .containsExactly("first", "a".repeat(900_000), "c".repeat(900_000));
        }
    }

    @Test
    void aLongPayloadIsMeasuredInUtf8AndMustHaveThatForm() {
        Database database = Database.empty(PRIMARY, "WIN1252").install().capture("wal");
        try (Receiver receiver = Receiver.of(database);
                Client writer = database.connect()) {
            writer.execute(
                    "SELECT pg_notify('c', repeat('é', 7999))", LIFT, "SELECT pg_notify('c', repeat('é', 500000))");
            assertTooLong(writer, "repeat('é', 500001)", "1000000");
            assertThat(writer.refusalOf("SELECT pg_notify('c', repeat(E'\\201', 8000))"))
                    .hasMessageContaining("no UTF-8 form");

            assertThat(receiver.payloads(database)).containsExactly("é".repeat(7999), "é".repeat(500_000));
        }
    }

    private static void assertTooLong(Client writer, String payload, String explanation) {
        Client.Refused refusal = writer.refusalOf("SELECT pg_notify('c', " + payload + ")");
        assertThat(refusal).hasMessageContainingAll("payload string too long", explanation);
        assertThat(refusal.state()).isEqualTo("22023");
    }
}
