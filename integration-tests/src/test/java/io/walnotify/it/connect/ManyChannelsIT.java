package io.walnotify.it.connect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Postgres;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Writers that invent channels. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("ManyChannelsIT")
class ManyChannelsIT {
    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    @AutoClose
    private final Database database = Database.installed(SERVER);

    @Test
    void aChannelKeepsItsTopicAndTheCountItsValueAcrossRestarts() {
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of("topic.max.count", "3"))) {
            database.send("orders", "first");
            connector.topics().await(".orders", 1);
            for (String family : List.of("user_", "team_")) {
                connector.stop();
                connector.resume();
                notifyChannels(family, 5);
                database.send("orders", family);
                connector.topics().valuesUntil("orders", family);
            }

            assertThat(connector.topics().await("-rejected", 8))
                    .extracting(ConsumerRecord::key)
                    .containsExactly("user_3", "user_4", "user_5", "team_1", "team_2", "team_3", "team_4", "team_5");
        }
    }

    @Test
    void runDoesTheSame() {
        floodRun(Shared.kafka(), 5);
    }

    @Test
    @Tag("full")
    void runMakesAThousandTopicsWithoutBlamingKafka() {
        try (Kafka kafka = Shared.SANDBOX.kafka()) {
            assertThat(floodRun(kafka, 1000))
                    .contains("1000 topics are looked up or made")
                    .doesNotContain("does not take the records");
        }
    }

    @Test
    void theCommandPrintsTheTopicsThatTheConnectorUses() {
        String sample = Checkout.root().resolve("config/connector.json").toString();
        List<String> topics = Cli.run(
                        "topic",
                        "--file",
                        sample,
                        "--set",
                        "topic.prefix=" + database.name(),
                        "--set",
                        "topic.routes=u_.*=users",
                        "orders.created",
                        "u_1")
                .assertSucceeded()
                .lines()
                .toList();

        try (Deployment connector = Deployment.atLeastOnce(database, Map.of("topic.routes", "u_.*=users"))) {
            List.of("orders.created", "u_1").forEach(channel -> database.send(channel, channel));
            assertThat(connector.topics().await(record -> topics.contains(record.topic()), 2))
                    .extracting(ConsumerRecord::topic, ConsumerRecord::value)
                    .containsExactlyInAnyOrder(tuple(topics.get(0), "orders.created"), tuple(topics.get(1), "u_1"));
        }
        assertThat(Cli.run("topic", "orders").assertSucceeded()).isEqualTo("walnotify.orders\n");
        Cli.run("topic", "--set", "channel.exclude=o.*", "orders").assertFailed(1, "has no topic");
        Cli.run("topic", "--set", "topic.prefx=a", "orders").assertFailed(1, "the nearest is \"topic.prefix\"");
    }

    /** Returns the log of the process that met the new channels. */
    private String floodRun(Kafka kafka, int limit) {
        var settings = Map.of("topic.max.count", Integer.toString(limit));
        try (Subscription topics = new Subscription(kafka, RunProcess.nameOf(database))) {
            try (RunProcess run = RunProcess.start(RunProcess.PROPERTIES, database, kafka, settings)) {
                database.send("orders", "first");
                run.exporter().await("walnotify_notifications_total", 1);
            }
            try (RunProcess run = RunProcess.start(RunProcess.PROPERTIES, database, kafka, settings)) {
                notifyChannels("user_", limit);
                run.exporter().await("walnotify_rejections_total", 1);

                database.send("orders", "second");

                assertThat(topics.valuesUntil("orders", "second")).containsExactly("first", "second");
                assertThat(topics.await("-rejected", 1))
                        .extracting(ConsumerRecord::key)
                        .containsExactly("user_" + limit);
                return run.program().stderr();
            }
        }
    }

    private void notifyChannels(String family, int count) {
        database.execute(
                "SELECT count(walnotify.notify('" + family + "' || n)) FROM generate_series(1, " + count + ") n");
    }
}
