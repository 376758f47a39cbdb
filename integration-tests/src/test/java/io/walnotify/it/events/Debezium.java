package io.walnotify.it.events;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Postgres;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Debezium's outbox router, on a worker that has both plugins. */
final class Debezium {
    static final String LOCK = "Debezium";

    static final String OUTBOX =
            "CREATE TABLE outbox (id uuid PRIMARY KEY, aggregatetype text, aggregateid text, type text, payload %s)";

    static final ConnectWorker WORKER = Shared.SANDBOX.connect(
            Shared.kafka(),
            ConnectWorker.Options.of(
                            Checkout.connectorZip(),
                            Checkout.root().resolve("integration-tests/target/debezium-connector-postgres"))
                    .withExactlyOnce(true)
                    .withSetting("session.timeout.ms", "55000"));

    private Debezium() {}

    /** Its slot's name does not give it away. Its events go to {@code topics} and the aggregate's type. */
    static Map<String, String> config(Database database, String topics) {
        Map<String, String> config = new HashMap<>(Map.of(
                "connector.class",
                "io.debezium.connector.postgresql.PostgresConnector",
                "database.hostname",
                "127.0.0.1",
                "database.port",
                Integer.toString(database.server().port()),
                "database.user",
                "postgres",
                "database.password",
                Postgres.PASSWORD,
                "database.dbname",
                database.name(),
                "plugin.name",
                "pgoutput",
                "slot.name",
                "cdc_" + database.name(),
                "topic.prefix",
                "cdc_" + database.name(),
                "snapshot.mode",
                "no_data"));
        config.putAll(Map.of(
                "table.include.list", "public.outbox",
                "poll.interval.ms", "20",
                "topic.creation.default.partitions", "3",
                "topic.creation.default.replication.factor", "1",
                "transforms", "outbox",
                "transforms.outbox.type", "io.debezium.transforms.outbox.EventRouter",
                "transforms.outbox.route.topic.replacement", topics + "${routedByValue}",
                "transforms.outbox.route.tombstone.on.empty.payload", "true"));
        return config;
    }

    /** Returns when it streams with these settings. */
    static void deploy(String name, Database database, Map<String, String> config) {
        String reader =
                "SELECT active_pid FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid WHERE state <> 'startup' AND slot_name = '"
                        + config.get("slot.name") + "'";
        String before = database.query(reader);
        WORKER.deploy(name, config);
        Wait.withinLimit().until(() -> {
            WORKER.awaitRunning(name);
            return database.query(reader) != null && !Objects.equals(database.query(reader), before);
        });
    }
}
