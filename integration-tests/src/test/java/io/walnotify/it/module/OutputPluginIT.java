package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.Slots;
import io.walnotify.sandbox.Postgres;
import java.util.ArrayList;
import java.util.List;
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

/** The module's output plugin, and moving a slot to it. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("OutputPluginIT")
class OutputPluginIT {
    @AutoClose
    private final Postgres primary = Shared.primaryWithModule(Map.of("logical_decoding_work_mem", "64kB"));

    private final Database database = Database.installed(primary);

    @Test
    void aNewSlotUsesItAndQueuesNoChangeToATable() {
        try (Receiver receiver = Receiver.durable(database, null)) {
            database.execute("CREATE TABLE t (i int PRIMARY KEY)", """
                    BEGIN;
                    SELECT walnotify.notify('c', 'before');
                    INSERT INTO t SELECT i FROM generate_series(1, 50000) i ON CONFLICT DO NOTHING;
                    SAVEPOINT s; UPDATE t SET i = -i; SELECT walnotify.notify('c', 'undone'); ROLLBACK TO s;
                    COPY t (i) FROM PROGRAM 'seq 50001 100000';
                    DELETE FROM t;
                    SELECT walnotify.notify('c', 'after');
                    COMMIT""", "TRUNCATE t");

            assertThat(receiver.payloads(database)).containsExactly("before", "after");
            assertThat(database.slotState("plugin")).isEqualTo("walnotify");
            Wait.withinLimit()
                    .until(() ->
                            database.query("SELECT 1 FROM pg_stat_replication_slots WHERE total_txns >= 2") != null);
            assertThat(database.query("SELECT spill_bytes = 0 AND total_bytes < 65536 FROM pg_stat_replication_slots"))
                    .isEqualTo("t");
        }
    }

    @Test
    void aSlotMovesOverAndBackWithNoGap() {
        Position position;
        try (Receiver receiver = Receiver.durable(database, null)) {
            position = receiver.start();
            Cli.run("move-slot", database.name(), "--plugin=pgoutput", "--db", database.uri())
                    .assertFailed(1, "is in use");
        }
        List<String> sent = new ArrayList<>();
        for (String plugin : List.of("pgoutput", "walnotify", "walnotify")) {
            sent.add(plugin + sent.size());
            database.send("c", sent.get(sent.size() - 1));
            database.awaitSlotFree();
            assertThat(Cli.run("move-slot", database.name(), "--plugin", plugin, "--db", database.uri())
                            .assertSucceeded())
                    .contains("uses " + plugin);

            assertThat(slots()).isEqualTo(database.name() + " " + plugin);
            assertThat(database.query("SELECT to_jsonb(s) ->> 'failover' FROM pg_replication_slots AS s"))
                    .isEqualTo(primary.major() >= 17 ? "true" : null);
            try (Receiver receiver = Receiver.durable(database, position)) {
                assertThat(Stream.generate(receiver::nextNotification).limit(sent.size()))
                        .extracting(Notification::payload)
                        .isEqualTo(sent);
            }
        }
    }

    @Test
    void aMoveThatWasInterruptedIsFinishedByTheNext() {
        Position position;
        try (Receiver receiver = Receiver.durable(database, null)) {
            position = receiver.start();
        }
        database.send("c", "kept");
        database.awaitSlotFree();
        String interim =
                "walnotify_moving_" + Integer.toHexString(database.name().hashCode());
        database.execute(
                "SELECT pg_copy_logical_replication_slot('" + database.slot() + "', '" + interim
                        + "', false, 'pgoutput')",
                "SELECT pg_drop_replication_slot('" + database.slot() + "')");

        Slots.move(database.url(), database.slot(), false);
        assertThat(slots()).isEqualTo(database.name() + " pgoutput");
        try (Receiver receiver = Receiver.durable(database, position)) {
            assertThat(receiver.payloads(database)).containsExactly("kept");
        }
    }

    @ParameterizedTest
    @CsvSource({"output_plugin_libraries, pgoutput", "dynamic_library_path, $libdir"})
    void whereTheServerRefusesThePluginANewSlotFallsBackAndAMoveChangesNothing(String setting, String value) {
        assumeTrue(
                database.query("SELECT current_setting('" + setting + "', true)") != null,
                "Older minor versions allow every plugin");
        primary.set(setting, value);
        try (Receiver receiver = Receiver.durable(database, null)) {
            database.send("c", "1");
            assertThat(receiver.payloads(database)).containsExactly("1");
        }
        database.awaitSlotFree();

        Cli.run("move-slot", database.name(), "--plugin=walnotify", "--db", database.uri())
                .assertFailed(1, "walnotify");
        assertThat(slots()).isEqualTo(database.name() + " pgoutput");
    }

    private String slots() {
        return database.query("SELECT string_agg(slot_name || ' ' || plugin, ',') FROM pg_replication_slots");
    }
}
