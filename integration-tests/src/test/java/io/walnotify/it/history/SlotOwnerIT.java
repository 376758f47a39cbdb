package io.walnotify.it.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.Slots;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** A connector advances no slot but its own. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("SlotOwnerIT")
class SlotOwnerIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);

    @Test
    void anotherProgramsSlotIsLeftAloneWithAnOffsetOrWithout() {
        database.execute("SELECT pg_create_logical_replication_slot('debezium', 'pgoutput')");
        String unread = "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = 'debezium'";
        String before = database.query(unread);
        try (Deployment connector = deploy(database.name(), Map.of("slot.name", "debezium"))) {
            assertThat(connector.failure()).contains("Slot \"debezium\"", "slot.adopt=true");

            reconfigure(connector, Map.of());
            Wait.withinLimit().until(() -> connector.offset().has("lsn"));
            reconfigure(connector, Map.of("slot.name", "debezium"));
            assertThat(connector.failure()).contains("Slot \"debezium\"", "slot.adopt=true");
            assertThat(database.query(unread)).isEqualTo(before);

            database.send("a", "adopted");
            reconfigure(connector, Map.of("slot.name", "debezium", "slot.adopt", "true"));
            assertThat(connector.topics().valuesUntil("a", "adopted")).containsExactly("adopted");
            Wait.withinLimit().until(() -> !before.equals(database.query(unread)));
        }
    }

    @Test
    void aSecondConnectorFailsAtOnceAndNeverTakesTheFirstsSlot() {
        try (Deployment first = Deployment.exactlyOnce(database, Map.of());
                Deployment second = deploy(database.name() + "_second", Map.of())) {
            assertThat(second.failure()).contains("a second connector", "Choose another slot.name");

            first.stop();
            database.awaitSlotFree();
            database.send("a", "the first's");
            second.worker().restartTask(second.name());
            assertThat(second.failure()).contains("Choose another slot.name");
            first.resume();
            assertThat(first.topics().valuesUntil("a", "the first's")).hasSize(1);
            Wait.withinLimit().until(() -> slots().equals(database.name()));
        }
    }

    @Tag("postgres")
    @Test
    void untilAPositionIsStoredOnlyItsMakerTakesASlotEvenOnAStandby() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(server)) {
            StreamOptions options = StreamOptions.durable(database.on(standby).url(), database.slot(), null)
                    .withPrimary(database.url());
            new Receiver(options.ownedBy("one")).close();
            database.send("a", "kept");
            standby.kill();
            standby.start();

            assertThatThrownBy(() -> new Receiver(options.ownedBy("two")))
                    .hasMessageContaining("nothing shows that it is this reader's");
            try (Receiver again = new Receiver(options.ownedBy("one"))) {
                assertThat(again.nextNotification().payload()).isEqualTo("kept");
            }
        }
    }

    @Test
    void theServersLastFreeSlotIsEnoughAndDropSlotLeavesNoClaim() {
        StreamOptions options =
                StreamOptions.durable(database.url(), database.slot(), null).ownedBy("one");
        new Receiver(options).close();
        assertThat(slots()).contains("walnotify_claim_");
        database.awaitSlotFree();
        Slots.drop(database.url(), database.slot());
        assertThat(slots()).isNull();

        database.execute("SELECT pg_create_physical_replication_slot('s' || i)"
                + " FROM generate_series(2, current_setting('max_replication_slots')::int) AS i");
        try (Receiver receiver = new Receiver(options)) {
            assertThat(receiver.stream().hasCreatedSlot()).isTrue();
        }
    }

    private String slots() {
        return database.query("SELECT string_agg(slot_name, ',') FROM pg_replication_slots");
    }

    /** Does not wait for it to run. */
    private Deployment deploy(String name, Map<String, String> settings) {
        Deployment connector = new Deployment(Shared.exactlyOnceWorker(), name, new Subscription(Shared.kafka(), name));
        connector.worker().deploy(name, config(name, settings));
        return connector;
    }

    private void reconfigure(Deployment connector, Map<String, String> settings) {
        connector.stop();
        connector.worker().deploy(connector.name(), config(connector.name(), settings));
        connector.resume();
    }

    private Map<String, String> config(String name, Map<String, String> settings) {
        Map<String, String> config = Deployment.config(Deployment.EXACTLY_ONCE, database, settings);
        config.putAll(Map.of("topic.prefix", name, "offsets.storage.topic", "offsets-" + name));
        return config;
    }
}
