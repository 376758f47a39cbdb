package io.walnotify.it.connect;

import static io.walnotify.it.fixture.Subscription.header;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Topics that are compacted, or that take only small records. */
class TopicLimitsIT {
    enum Host {
        EXACTLY_ONCE,
        AT_LEAST_ONCE,
        RUN
    }

    private static final Map<String, String> COMPACT = Map.of("cleanup.policy", "compact");
    private static final Map<String, String> SMALL = Map.of("max.message.bytes", "100000");

    private final Database database = Database.installed();
    private final List<AutoCloseable> started = new ArrayList<>();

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
    void rulesThatCompactEveryTopicLoseNothing(Host host) throws Exception {
        Subscription topics =
                start(host, Map.of("topic.creation.default.cleanup.policy", "compact", "log.topic.enabled", "true"));
        database.execute(
                "SELECT walnotify.notify('lamps', 'unkeyed'), walnotify.notify('lamps', 'on', 'k'),"
                        + " walnotify.notify('lamps', 'off', 'k'), walnotify.notify('lamps', 'on', 'k')",
                "SELECT walnotify.notify('lamps', 'last', 'k')");

        assertThat(topics.valuesUntil("lamps", "last")).containsExactly("on", "off", "on", "last");
        assertThat(topics.await("-rejected", 1))
                .extracting(ConsumerRecord::key, record -> header(record, "walnotify.reason"))
                .containsExactly(tuple("lamps", "compacted"));
        assertThat(List.of(policy(host, ".lamps"), policy(host, "-rejected"), policy(host, "-log")))
                .containsExactly("compact", "delete", "delete");
    }

    @ParameterizedTest
    @EnumSource
    void topicsThatWereMadeAheadAreHeededAndStopNoOtherChannel(Host host) throws Exception {
        create(host, Map.of(".small", SMALL, "-log", SMALL, ".state", COMPACT, "-rejected", COMPACT));
        Subscription topics = start(host, Map.of("log.topic.enabled", "true"));
        database.send("small", "x".repeat(200_000));
        database.send("state", "unkeyed");
        database.execute(
                "SELECT count(walnotify.notify('small', i || repeat('x', 1000))) FROM generate_series(1, 600) i");
        database.send("small", "last");
        database.send("other", "x".repeat(200_000));

        List<ConsumerRecord<String, String>> rejected = topics.await("-rejected", 2);
        assertThat(rejected)
                .extracting(record -> header(record, "walnotify.reason"))
                .containsExactly("too-large", "compacted");
        assertThat(rejected.get(0).value()).contains("max.message.bytes", "100000");
        assertThat(rejected).allMatch(record -> record.key().equals(header(record, "walnotify.id")));
        assertThat(topics.valuesUntil("small", "last")).hasSize(601);
        assertThat(topics.await(".other", 1)).hasSize(1);
    }

    @Test
    void theTopicThatATransformChoosesIsTheOneThatCounts() throws Exception {
        create(Host.AT_LEAST_ONCE, Map.of(".b", SMALL));
        Subscription topics = start(
                Host.AT_LEAST_ONCE,
                Map.of(
                        "transforms", "move",
                        "transforms.move.type", "org.apache.kafka.connect.transforms.RegexRouter",
                        "transforms.move.regex", "(.*)[.]a",
                        "transforms.move.replacement", "$1.b"));
        database.send("a", "x".repeat(200_000), "last");

        assertThat(topics.valuesUntil("b", "last")).containsExactly("last");
        assertThat(header(topics.await("-rejected", 1).get(0), "walnotify.reason"))
                .isEqualTo("too-large");
    }

    @Test
    void theBrokersAndTheProducersLimitsHoldAboveRecordMaxBytes() {
        Subscription topics = start(
                Host.AT_LEAST_ONCE,
                Map.of(
                        "record.max.bytes", "9000000",
                        "producer.override.max.request.size", "3000000",
                        "value.converter", "org.apache.kafka.connect.json.JsonConverter"));
        database.send("a", "\"".repeat(900_000), "\u0001".repeat(900_000));

        List<ConsumerRecord<String, String>> rejected = topics.await("-rejected", 2);
        assertThat(rejected).allSatisfy(record -> assertThat(record.value()).contains("max.message.bytes"));
    }

    @Test
    void compactionByChannelCanBeChosen() throws Exception {
        create(Host.AT_LEAST_ONCE, Map.of(".state", COMPACT));
        Subscription topics = start(Host.AT_LEAST_ONCE, Map.of("topic.compacted.unkeyed", "publish"));
        database.send("state", "latest");

        assertThat(topics.await(".state", 1)).extracting(ConsumerRecord::key).containsExactly("state");
    }

    @Test
    void aCompactedLogTopicIsNamedAsTheCause() throws Exception {
        create(Host.AT_LEAST_ONCE, Map.of("-log", COMPACT));
        var worker = Shared.atLeastOnceWorker();
        worker.deploy(
                database.name(),
                Deployment.config(Deployment.AT_LEAST_ONCE, database, Map.of("log.topic.enabled", "true")));
        var connector = new Deployment(worker, database.name(), new Subscription(Shared.kafka(), database.name()));
        started.add(connector);

        assertThat(connector.failure()).contains(database.name() + "-log", "cleanup.policy=delete");
    }

    private Subscription start(Host host, Map<String, String> settings) {
        if (host == Host.RUN) {
            started.add(RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), settings));
            Subscription topics = new Subscription(Shared.kafka(), prefix(host));
            started.add(topics);
            return topics;
        }
        Deployment connector = host == Host.EXACTLY_ONCE
                ? Deployment.exactlyOnce(database, settings)
                : Deployment.atLeastOnce(database, settings);
        started.add(connector);
        return connector.topics();
    }

    private String prefix(Host host) {
        return host == Host.RUN ? RunProcess.nameOf(database) : database.name();
    }

    private void create(Host host, Map<String, Map<String, String>> configBySuffix) throws Exception {
        List<NewTopic> topics = configBySuffix.entrySet().stream()
                .map(topic -> new NewTopic(prefix(host) + topic.getKey(), 1, (short) 1).configs(topic.getValue()))
                .toList();
        admin.createTopics(topics).all().get();
        Wait.withinLimit()
                .until(() -> admin.listTopics()
                        .names()
                        .get()
                        .containsAll(topics.stream().map(NewTopic::name).toList()));
    }

    private String policy(Host host, String suffix) throws Exception {
        var topic = new ConfigResource(ConfigResource.Type.TOPIC, prefix(host) + suffix);
        return admin.describeConfigs(List.of(topic))
                .all()
                .get()
                .get(topic)
                .get("cleanup.policy")
                .value();
    }
}
