package io.walnotify.it.events;

import static io.walnotify.it.fixture.Subscription.header;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.CloudEventDeserializer;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExactTopics;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Events on their way to exact topics, in each host. */
class EventRecordsIT {
    enum Host {
        EXACTLY_ONCE,
        RUN
    }

    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";

    private final Database database = Database.installed();
    private final String name = database.name() + "_run";
    private final List<AutoCloseable> started = new ArrayList<>();

    @AutoClose
    private final ExactTopics topics = new ExactTopics(name);

    @AutoClose
    private final Admin admin = Shared.kafka().admin();

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : started) {
            each.close();
        }
        database.close();
    }

    @ParameterizedTest
    @EnumSource
    void bytesGoToThePartitionThatIsNamedAndNoBadEventStopsTheTask(Host host) throws Exception {
        admin.createTopics(List.of(new NewTopic(name + ".E.old_one", 2, (short) 1)))
                .all()
                .get();
        Map<String, String> settings = new HashMap<>(Map.of(
                "value.format",
                "bytes",
                "topic.creation.default.partitions",
                "3",
                "topic.creation.default.replication.factor",
                "1"));
        if (host != Host.RUN) {
            settings.put("value.converter", "org.apache.kafka.connect.converters.ByteArrayConverter");
        }
        start(host, settings);

        database.execute("""
                SELECT walnotify.publish(channel, '\\x00ff'::bytea, 'k', partition => partition)
                FROM (VALUES ('old_one', 2), ('old_one', 1), ('old.one', 0), ('New_one', 3), ('New_one', 2), ('New.one', 0), ('no way', 0)) AS e (channel, partition)""");

        assertThat(topics.await("-rejected", 5))
                .extracting(
                        ConsumerRecord::key,
                        record -> Subscription.json(ExactTopics.text(record))
                                .get("reason")
                                .asText())
                .containsExactlyInAnyOrder(
                        tuple("old_one", "no-such-partition"),
                        tuple("old.one", "invalid-topic"),
                        tuple("New_one", "no-such-partition"),
                        tuple("New.one", "invalid-topic"),
                        tuple("no way", "invalid-topic"));
        assertThat(topics.await(".E.New_one", 1))
                .extracting(ConsumerRecord::partition, ConsumerRecord::value)
                .containsExactly(tuple(2, new byte[] {0, -1}));

        admin.createPartitions(Map.of(name + ".E.old_one", NewPartitions.increaseTo(3)))
                .all()
                .get();
        Wait.withinLimit()
                .until(() -> admin.describeTopics(List.of(name + ".E.old_one"))
                                .allTopicNames()
                                .get()
                                .get(name + ".E.old_one")
                                .partitions()
                                .size()
                        == 3);
        database.execute("CALL walnotify.publish_event('old_one', NULL, 'k', partition => 2)");

        assertThat(topics.await(".E.old_one", 2))
                .extracting(ConsumerRecord::partition, ConsumerRecord::value)
                .containsExactlyInAnyOrder(tuple(1, new byte[] {0, -1}), tuple(2, null));
    }

    @ParameterizedTest
    @EnumSource
    void jsonIsAnObjectThatTheCloudEventsSdkReads(Host host) {
        Map<String, String> settings = new HashMap<>(Map.of("value.format", "json", "cloudevents.source", "/shop"));
        if (host != Host.RUN) {
            settings.putAll(Map.of(
                    "value.converter",
                    JSON,
                    "value.converter.schemas.enable",
                    "false",
                    "value.converter.decimal.format",
                    "NUMERIC"));
        }
        start(host, settings);
        String json = "{\"id\":12345678901234567890123,\"price\":19.99,\"tags\":[\"a\"]}";

        database.execute(
                "CALL walnotify.publish_event('Order', '" + json + "'::json, 'k', '{\"traceparent\": \"00-1-2-01\"}')",
                "CALL walnotify.publish_event('Order', 'no JSON', 'k')",
                "CALL walnotify.publish_event('Order', NULL, 'k', '{\"ce_type\": \"OrderGone\"}')");

        List<ConsumerRecord<String, byte[]>> records = topics.await(".E.Order", 2);
        try (CloudEventDeserializer sdk = new CloudEventDeserializer()) {
            CloudEvent event = sdk.deserialize(
                    "t", records.get(0).headers(), records.get(0).value());
            assertThat(event)
                    .extracting(
                            CloudEvent::getId,
                            CloudEvent::getType,
                            each -> each.getSource().toString(),
                            CloudEvent::getDataContentType,
                            each -> each.getTime().toInstant().toEpochMilli())
                    .containsExactly(
                            header(records.get(0), "walnotify.id"),
                            "Order",
                            "/shop",
                            "application/json",
                            records.get(0).timestamp());
            assertThat(event.getData().toBytes()).asString(UTF_8).isEqualTo(json);
            assertThat(sdk.deserialize(
                            "t", records.get(1).headers(), records.get(1).value()))
                    .extracting(CloudEvent::getType, CloudEvent::getData)
                    .containsExactly("OrderGone", null);
        }
        assertThat(header(records.get(0), "traceparent")).isEqualTo("00-1-2-01");
        assertThat(header(topics.await("-rejected", 1).get(0), "walnotify.reason"))
                .isEqualTo("invalid-json");
    }

    @ParameterizedTest
    @CsvSource({"EXACTLY_ONCE, {}, 333000", "RUN, {\"\":0}, 85000"})
    void jsonOfManyPartsPassesAHostWithASmallHeap(Host host, String item, int items) {
        start(host, Map.of("value.format", "json", "value.converter", JSON, "value.converter.schemas.enable", "false"));

        database.execute(
                "SELECT walnotify.publish('Big', '[' || repeat('%s,', %d) || '{}]') FROM generate_series(1, 20)"
                        .formatted(item, items));

        assertThat(topics.await(".E.Big", 20))
                .allMatch(record -> record.value().length == (item.length() + 1) * items + 4);
    }

    @Test
    void otherProgramsMessagesAreEachPublishedOnceAcrossRestartsAndChangesOfTheSetting() {
        Deployment connector = (Deployment) start(Host.EXACTLY_ONCE, Map.of());
        database.execute(
                "SELECT pg_logical_emit_message(true, 'outbox', 'too early'), walnotify.publish('outbox', 'first')");
        topics.await(".E.outbox", 1);
        connector.stop();
        database.execute(
                "SELECT pg_logical_emit_message(true, prefix, 'equal') FROM unnest(ARRAY['outbox', 'unwanted', 'outbox']) AS prefix");
        connector.worker().deploy(name, config(Map.of("message.prefixes", "outbox, second")));
        connector.resume();
        topics.await(".E.outbox", 3);

        database.execute(
                "SELECT count(pg_logical_emit_message(true, 'second', i::text)) FROM generate_series(1, 60000) i");
        topics.await(".E.second", 1);
        connector.worker().restartTask(name);
        database.execute(
                "SELECT pg_logical_emit_message(false, 'outbox', '\\xff'::bytea), pg_logical_emit_message(true, 'outbox', repeat('x', 4000000)), walnotify.publish('outbox', 'last')");

        assertThat(topics.await(".E.outbox", 5))
                .map(ExactTopics::text)
                .containsExactly("first", "equal", "equal", "\\xff", "last");
        assertThat(topics.await(".E.second", 60_000))
                .map(ExactTopics::text)
                .isEqualTo(IntStream.rangeClosed(1, 60_000)
                        .mapToObj(Integer::toString)
                        .toList());
        assertThat(topics.await("-rejected", 1))
                .map(ExactTopics::text)
                .singleElement()
                .asString()
                .contains("has 4000000 bytes");
    }

    private AutoCloseable start(Host host, Map<String, String> settings) {
        Map<String, String> forRun = new HashMap<>(settings);
        forRun.put("topic.template", name + ".E.{channel}");
        started.add(
                host == Host.RUN
                        ? RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), forRun)
                        : Deployment.start(Shared.kafka(), Shared.exactlyOnceWorker(), config(settings)));
        return started.get(0);
    }

    private Map<String, String> config(Map<String, String> settings) {
        Map<String, String> config = Deployment.config(Deployment.EXACTLY_ONCE, database, settings);
        config.putAll(Map.of("topic.prefix", name, "topic.template", name + ".E.{channel}"));
        return config;
    }
}
