package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.Slots;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Guarantee 5: each way to skip commits fails the task, and an operator can accept the gap. */
@Execution(ExecutionMode.CONCURRENT)
class GapsIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    @AutoClose
    private final TcpProxy proxy = new TcpProxy(server);

    private final Database database = Database.installed(server);

    @AutoClose
    private final Deployment connector =
            Deployment.exactlyOnce(database, Map.of("database.url", TcpProxy.uri(database.name(), proxy)));

    @Test
    void aSlotDroppedBeforeAnyNotificationAndThenMadeAgain() {
        stop();
        database.slotState("pg_drop_replication_slot(slot_name)");
        assertGap("does not exist");

        stop();
        database.execute("SELECT pg_create_logical_replication_slot('" + database.slot() + "', 'pgoutput')");
        assertGap("the slot is at " + database.slotState("confirmed_flush_lsn"));
    }

    @Test
    void anAdvancedSlotAndAnOffsetSetOnPurpose() {
        stop();
        database.send("c", "skipped");
        String advanced = database.slotState("(pg_replication_slot_advance(slot_name, pg_current_wal_lsn())).end_lsn");
        database.send("c", "kept");
        assertGap("the slot is at " + advanced);

        stop();
        JsonNode offsets = connector.worker().offsets(connector.name());
        ObjectNode offset = (ObjectNode) offsets.at("/offsets/0/offset");
        offset.put("lsn", "soon");
        assertThatThrownBy(() -> connector.worker().alterOffsets(connector.name(), offsets))
                .hasMessageContaining("is not an LSN");
        offset.put("lsn", advanced);
        connector.worker().alterOffsets(connector.name(), offsets);
        connector.resume();
        assertThat(connector.topics().valuesUntil("c", "kept")).containsExactly("kept");
    }

    @Test
    void anInvalidatedSlotAndAnOffsetResetOnPurpose() {
        stop();
        server.set("max_slot_wal_keep_size", "0");
        Wait.withinLimit().until(() -> {
            database.execute("SELECT walnotify.notify('c', 'lost')", "SELECT pg_switch_wal()", "CHECKPOINT");
            return database.slotState("wal_status").equals("lost");
        });
        assertGap("invalidated");

        stop();
        server.set("max_slot_wal_keep_size", "-1");
        Slots.drop(database.url(), database.slot());
        connector.worker().alterOffsets(connector.name(), Subscription.json("""
                {"offsets": [{"partition": {"stream": "walnotify"}, "offset": {"version": 1, "kind": "reset"}}]}"""));
        connector.resume();
        Wait.withinLimit().until(() -> connector.offset().has("lsn"));
        database.send("c", "new");
        assertThat(connector.topics().valuesUntil("c", "new")).containsExactly("new");
    }

    @Test
    void anotherClusterAtTheSameAddress() {
        try (Postgres other = Shared.SANDBOX.primary()) {
            stop();
            other.execute("postgres", "CREATE DATABASE " + database.name());
            new Database(other, database.name()).install();
            proxy.redirectTo(other);
            assertGap("another cluster");
        }
    }

    @Test
    void aTimelineThatLacksWhatWasPublished() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(server)) {
            standby.stop();
            database.send("c", "only on the old primary");
            connector.topics().await(".c", 1);
            stop();
            server.kill();
            standby.start();
            standby.promote();
            // The new timeline passes the stored LSN, so the LSN alone would not show the loss.
            new Database(standby, database.name()).execute("CREATE TABLE t AS SELECT generate_series(1, 100000)");
            proxy.redirectTo(standby);
            assertGap("it left timeline 1 at");
        }
    }

    private void stop() {
        connector.stop();
        database.awaitSlotFree();
    }

    private void assertGap(String cause) {
        String stored = connector.offset().get("lsn").asText();
        connector.resume();
        assertThat(connector.failure())
                .contains("Slot " + database.slot().quoted(), "from " + stored, cause, "To accept the gap");
    }
}
