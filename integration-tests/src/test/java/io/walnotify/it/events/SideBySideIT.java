package io.walnotify.it.events;

import static io.walnotify.it.fixture.Subscription.header;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExactTopics;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Debezium's outbox router and walnotify, on the same events. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Debezium.LOCK)
class SideBySideIT {
    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";
    private static final String ORDER =
            "jsonb_build_object('id', i, 'item', 'tëa \"pot\"', 'price', i + 0.25, 'lines', jsonb_build_array(jsonb_build_object('n', 9007199254740993)))";

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private final Database database = Database.empty(SERVER, "UTF8");
    private final String debezium = "debezium-" + database.name();

    @AutoClose
    private final ExactTopics topics = new ExactTopics(database.name() + ".");

    @AfterEach
    void stop() {
        Debezium.WORKER.delete(debezium);
    }

    static Stream<Arguments> aConsumerFindsTheSameRecords() {
        Map<String, String> objects = Map.of("value.converter", JSON, "value.converter.schemas.enable", "false");
        return Stream.of(
                arguments("jsonb", ORDER, Map.of(), "payload", Map.of()),
                arguments(
                        "jsonb",
                        ORDER,
                        with(objects, "transforms.outbox.table.expand.json.payload", "true"),
                        "json",
                        objects),
                arguments(
                        "bytea",
                        "int8send(-i) || '\\x00'",
                        Map.of(
                                "value.converter",
                                "io.debezium.converters.BinaryDataConverter",
                                "value.converter.delegate.converter.type",
                                JSON),
                        "bytes",
                        Map.of("value.converter", "org.apache.kafka.connect.converters.ByteArrayConverter")));
    }

    @ParameterizedTest(name = "{0} as {3}")
    @MethodSource
    void aConsumerFindsTheSameRecords(
            String type, String value, Map<String, String> theirs, String format, Map<String, String> ours) {
        database.install().execute(Debezium.OUTBOX.formatted(type));
        Map<String, String> router = with(
                Debezium.config(database, database.name() + ".theirs.outbox.event."),
                "message.prefix.exclude.list",
                "walnotify");
        router.putAll(theirs);
        Debezium.deploy(debezium, database, router);
        Map<String, String> settings = with(ours, "value.format", format);
        settings.putAll(Map.of(
                "topic.template",
                database.name() + ".ours.outbox.event.{channel}",
                "topic.creation.default.partitions",
                "3"));

        try (Deployment ignored = Deployment.start(
                Shared.kafka(), Debezium.WORKER, Deployment.config(Deployment.EXACTLY_ONCE, database, settings))) {
            database.execute("""
                    WITH event AS (
                        INSERT INTO outbox
                        SELECT gen_random_uuid(), (ARRAY['Order', 'line_Item'])[1 + i %% 2], 'k' || i %% 7, 'Changed', CASE WHEN i %% 5 > 0 THEN %s END
                        FROM generate_series(1, 100) i RETURNING *)
                    SELECT walnotify.publish(aggregatetype, payload, aggregateid, jsonb_build_object('id', id)) FROM event""".formatted(value));

            for (String channel : List.of("Order", "line_Item")) {
                assertThat(records("ours.outbox.event." + channel))
                        .isEqualTo(records("theirs.outbox.event." + channel))
                        .hasSize(50);
                assertThat(topics.poll("ours.outbox.event." + channel))
                        .filteredOn(record -> record.value() == null)
                        .hasSize(10);
            }
        }
    }

    @Test
    void installAndDoctorFindDebeziumWhoseTaskOnlyTheLineThatTheyGiveSaves() {
        database.execute(Debezium.OUTBOX.formatted("jsonb"), "CREATE PUBLICATION own FOR ALL TABLES");
        Map<String, String> router = Debezium.config(database, database.name() + ".");
        router.putAll(Map.of(
                "publication.name",
                "own",
                "transforms",
                "decode,outbox",
                "transforms.decode.type",
                "io.debezium.connector.postgresql.transforms.DecodeLogicalDecodingMessageContent"));
        Debezium.deploy(debezium, database, router);
        String line = "\"message.prefix.exclude.list\": \"walnotify\"";

        Cli.run("install", "--db", database.uri(database.newRole("")))
                .assertFailed(1, router.get("slot.name"), line, "--beside-debezium");
        assertThat(ExaminedDatabase.examine(database.uri()))
                .filteredOn(finding -> finding.check().equals("debezium"))
                .singleElement()
                .asString()
                .contains(line);
        Debezium.WORKER.stopConnector(debezium);
        Wait.withinLimit()
                .until(() -> database.query(
                                "SELECT 1 FROM pg_replication_slots WHERE active AND database = current_database()")
                        == null);
        Cli.run("install", "--db", database.uri()).assertFailed(1, router.get("slot.name"));
        assertThat(database.query("SELECT to_regnamespace('walnotify')")).isNull();

        Cli.run("install", "--beside-debezium", "--db", database.uri()).assertSucceeded();
        Cli.run("install", "--db", database.uri()).assertSucceeded();
        database.execute(
                "SELECT walnotify.notify('c', 'p')",
                "INSERT INTO outbox VALUES (gen_random_uuid(), 'Order', 'k', 't', '{}')");
        Debezium.WORKER.resume(debezium);
        Wait.withinLimit().until(() -> Debezium.WORKER.taskState(debezium).equals("FAILED"));

        Debezium.WORKER.deploy(debezium, with(router, "message.prefix.exclude.list", "walnotify"));
        assertThat(topics.await("Order", 1)).extracting(ConsumerRecord::key).containsExactly("k");
    }

    /** In each partition's order. */
    private List<Tuple> records(String topic) {
        return topics.await(topic, 50).stream()
                .sorted(Comparator.comparing(ConsumerRecord::partition))
                .map(record -> tuple(record.partition(), record.key(), record.value(), header(record, "id")))
                .toList();
    }

    private static Map<String, String> with(Map<String, String> settings, String key, String value) {
        Map<String, String> more = new HashMap<>(settings);
        more.put(key, value);
        return more;
    }
}
