package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** The log topic, and gateways that are fed from it. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("KafkaGatewayIT")
class KafkaGatewayIT {
    private static final Map<String, String> LOG = Map.of("log.topic.enabled", "true");
    private static Postgres primary;
    private final Database database = Database.installed(primary);

    @BeforeAll
    static void start() {
        primary = Shared.SANDBOX.primary();
    }

    @AfterAll
    static void stop() {
        primary.close();
    }

    @Test
    void aLoginWithoutReplicationHearsEverythingOnceItsOwnStandbyShowsIt() {
        String role = database.newRole("IN ROLE pg_read_all_stats");
        var settings = Map.of(
                "log.topic.enabled",
                "true",
                "channel.exclude",
                "a",
                "record.max.bytes",
                "16384",
                "value.format",
                "envelope",
                "value.converter",
                "org.apache.kafka.connect.json.JsonConverter");
        try (Deployment connector = Deployment.exactlyOnce(database, settings);
                Postgres standby = Shared.SANDBOX.standbyOf(primary);
                RunningGateway gateway = gateway(standby.url(database.name(), role, role), connector.name());
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            standby.execute("postgres", "SELECT pg_wal_replay_pause()");
            Wait.withinLimit()
                    .until(() -> "paused".equals(standby.query("postgres", "SELECT pg_get_wal_replay_pause_state()")));
            database.send("a", "\u0001".repeat(1_000_000), "small");
            database.send("b", "published");
            connector.topics().await(".b", 1);
            Wait.throughout(Duration.ofSeconds(1))
                    .until(() -> listener.client().heard().isEmpty());
            standby.execute("postgres", "SELECT pg_wal_replay_resume()");

            assertThat(listener.payloads(2)).isEqualTo(List.of("\u0001".repeat(1_000_000), "small"));
            assertThat(standby.query("postgres", "SELECT count(*) FROM pg_replication_slots"))
                    .isEqualTo("0");
        }
    }

    @Test
    void aListenerResumesFromBeforeTheGatewaysStartInASmallHeap() {
        int count = 200_000;
        try (Deployment connector =
                Deployment.exactlyOnce(database, Map.of("log.topic.enabled", "true", "channel.exclude", "a"))) {
            connector.topics().await("-log", 1);
            Instant before = Instant.now();
            String id;
            try (RunningGateway first = RunningGateway.start(database.uri());
                    Resumer listener = Resumer.listen(first, "", "a")) {
                database.send("a", "0");
                id = listener.ids(1).get(0);
            }
            database.execute(
                    "DO $$BEGIN FOR i IN 1.." + count
                            + " LOOP PERFORM walnotify.notify('a', i || repeat(' ', 400)); IF i % 999 = 0 THEN COMMIT; END IF; END LOOP; END$$");
            List<String> options = List.of(
                    "--kafka=" + Shared.kafka().bootstrapServers(),
                    "--kafka-topic=" + connector.name() + "-log",
                    "--history=1s",
                    "--history-size=4MB");
            try (RunningGateway gateway = RunningGateway.startProcess("-Xmx128m", database.uri(), options);
                    Client client = gateway.connect().execute("SET walnotify.since = '" + id + "'; LISTEN a")) {
                database.send("a", Integer.toString(count + 1));
                AtomicInteger heard = new AtomicInteger();
                Wait.withinLimit().pollInterval(Duration.ZERO).until(() -> {
                    client.heard()
                            .forEach(next -> assertThat(
                                            Integer.parseInt(next.getParameter().strip()))
                                    .isEqualTo(heard.incrementAndGet()));
                    return heard.get() > count;
                });

                // The duration counts from when the gateway sees it, which on a busy machine can be too late.
                Wait.withinLimit().untilAsserted(() -> {
                    String since = Duration.between(before, Instant.now()).toMillis() + "ms";
                    try (Resumer byTime = Resumer.listen(gateway, since, "a")) {
                        assertThat(byTime.ids(1).get(0)).isEqualTo(id);
                    }
                });
                Resumer.assertRefused(gateway, "1d", "does not reach back");
                Resumer.assertRefused(gateway, "t-0000000000000100-1-6475ef6574f35", "does not reach back");
                Resumer.assertRefused(gateway, id + "0", "not in this cluster's WAL");
            }
        }
    }

    @Test
    void aSubscriptionResumesFromAsFarBackAsTheTopicReaches() {
        try (Deployment connector = Deployment.exactlyOnce(database, LOG)) {
            connector.topics().await("-log", 1);
            try (RunningGateway first = gateway(database.uri(), connector.name(), "--history=1s")) {
                first.connect(Subscribed.as("old")).execute("LISTEN a").close();
                first.connect(Subscribed.as("older")).execute("LISTEN a").close();
            }
            database.execute(
                    "UPDATE walnotify_subscriptions.places SET place = regexp_replace(place, '^p-[0-9a-f]{16}', 'p-0000000000000100') WHERE name = 'older'");
            database.send("a", "1", "2");
            try (RunningGateway witness = gateway(database.uri(), connector.name(), "--history=1s")) {
                int batches = connector.topics().await("-log", 1).size();
                connector.topics().await("-log", batches + 5);
                for (String name : List.of("old", "older")) {
                    try (Client client = witness.connect(Subscribed.as(name))) {
                        assertThat(client.warningsOf("LISTEN a").stream()
                                        .anyMatch(warning -> warning.contains("may have missed")))
                                .isEqualTo(name.equals("older"));
                        assertThat(client.awaitPayloads(2)).containsExactly("1", "2");
                    }
                }
            }
        }
    }

    @Test
    void whatRunRepeatsAfterAKillIsDropped() {
        var settings = Map.of("log.topic.enabled", "true", "offset.flush.interval.ms", "3600000");
        RunProcess killed = RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), settings);
        try (RunningGateway gateway = gateway(database.uri(), RunProcess.nameOf(database));
                Resumer listener = Resumer.listen(gateway, "", "a");
                Subscription topics = new Subscription(Shared.kafka(), RunProcess.nameOf(database))) {
            database.send("a", "1", "2");
            assertThat(listener.payloads(2)).containsExactly("1", "2");
            topics.await(".a", 2);
            killed.program().kill();
            database.send("a", "3");

            try (RunProcess again = RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), settings)) {
                assertThat(topics.valuesUntil("a", "3")).containsExactly("1", "2", "1", "2", "3");
                assertThat(listener.payloads(1)).containsExactly("3");
                assertThat(again.exporter().get("/health")).startsWith("200");
            }
        }
    }

    @Test
    void aStoppedConnectorIsStalenessAndAResetOffsetIsAHole() {
        try (Deployment connector = Deployment.atLeastOnce(database, LOG);
                RunningGateway patient = gateway(database.uri(), connector.name());
                RunningGateway strict = gateway(database.uri(), connector.name(), "--max-staleness=4s");
                Resumer waiting = Resumer.listen(patient, "", "a");
                Resumer ended = Resumer.awaitListening(strict, "", "a")) {
            String start = Resumer.position(patient);
            connector.stop();
            assertThat(ended.ending()).hasMessageContainingAll("stale", "The connector or the broker may be stopped");
            database.send("a", "late");
            connector.resume();
            assertThat(waiting.payloads(1)).containsExactly("late");

            connector.stop();
            database.close();
            database.send("a", "never published");
            connector.worker().alterOffsets(connector.name(), Subscription.json("""
{"offsets": [{"partition": {"stream": "walnotify"}, "offset": {"version": 1, "kind": "reset"}}]}"""));
            connector.resume();
            assertThat(waiting.ending()).hasMessageContaining("offset was reset");
            Wait.withinLimit().untilAsserted(() -> Resumer.assertRefused(patient, start, "has a hole"));
        }
    }

    @Test
    void aRecordThatIsNotTheConnectorsEndsListenersWhoThenResume() {
        try (Deployment connector = Deployment.atLeastOnce(database, LOG);
                RunningGateway gateway = gateway(database.uri(), connector.name());
                Resumer listener = Resumer.listen(gateway, "", "a");
                var producer = new KafkaProducer<>(
                        Map.<String, Object>of(
                                "bootstrap.servers", Shared.kafka().bootstrapServers()),
                        new StringSerializer(),
                        new StringSerializer())) {
            String start = Resumer.position(gateway);
            producer.send(new ProducerRecord<>(connector.name() + "-log", "stray"));

            assertThat(listener.ending()).hasMessageContainingAll("has no header walnotify.log", "transforms");
            database.send("a", "1");
            try (Resumer again = Resumer.awaitListening(gateway, start, "a")) {
                assertThat(again.payloads(1)).containsExactly("1");
            }
        }
    }

    /** A consumer's limits in bytes count what is compressed. */
    @Test
    @Tag("full")
    void aCompressedBacklogFitsASmallHeap() {
        int count = 300;
        var settings = Map.of(
                "log.topic.enabled", "true", "channel.exclude", "a", "producer.override.compression.type", "zstd");
        try (Deployment connector = Deployment.atLeastOnce(database, settings)) {
            connector.topics().await("-log", 1);
            String id;
            try (RunningGateway first = RunningGateway.start(database.uri());
                    Resumer listener = Resumer.listen(first, "", "b")) {
                database.send("b", "first");
                id = listener.ids(1).get(0);
            }
            database.execute(
                    "SELECT count(walnotify.notify('a', i || repeat('x', 900000))) FROM generate_series(1, " + count
                            + ") i",
                    "SELECT walnotify.notify('b', 'last')");
            try (var consumer = Shared.kafka().consumer()) {
                var published = new TopicPartition(connector.name() + ".b", 0);
                Wait.withinLimit()
                        .until(() -> consumer.endOffsets(List.of(published)).get(published) == 2);
            }
            List<String> options = List.of(
                    "--kafka=" + Shared.kafka().bootstrapServers(),
                    "--kafka-topic=" + connector.name() + "-log",
                    "--history=10min",
                    "--history-size=4MB");
            try (RunningGateway gateway = RunningGateway.startProcess("-Xmx128m", database.uri(), options);
                    Resumer listener = Resumer.listen(gateway, id, "b")) {
                assertThat(listener.payloads(1)).containsExactly("last");
            }
        }
    }

    @Test
    void aMissingTopicOrAnotherDatabasesIsTheCauseOfAWait() {
        try (Deployment connector = Deployment.atLeastOnce(database, LOG)) {
            Map.of("mistyped", "log.topic.enabled=true", connector.name() + "-log", "another cluster or database")
                    .forEach((topic, cause) -> {
                        try (RunningGateway gateway = RunningGateway.startUntil(
                                "Serving queries",
                                primary.url("postgres"),
                                "--kafka=" + Shared.kafka().bootstrapServers(),
                                "--kafka-topic=" + topic)) {
                            Wait.withinLimit().untilAsserted(() -> {
                                try (WireClient client = WireClient.login(gateway.port(), "postgres")) {
                                    assertThat(client.awaitWaiting("LISTEN a")).contains(cause);
                                }
                            });
                        }
                    });
        }
    }

    @Test
    void wrongOptionsAndSettingsNameTheCauseAndNoPassword(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(
                folder.resolve("kafka.properties"),
                "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.jaas.config=Module required password="
                        + Postgres.PASSWORD + " x\n");
        Function<List<String>, Cli.Result> run = options ->
                Cli.run(Stream.concat(Stream.of("gateway", "--port=0", "--db=" + database.uri()), options.stream())
                        .toArray(String[]::new));

        run.apply(List.of("--kafka=127.0.0.1:" + Shared.SANDBOX.freePort(), "--kafka-config=" + file))
                .assertFailed(1, "sasl.jaas.config is malformed");
        run.apply(List.of("--kafka=noport")).assertFailed(1, "Check --kafka");
        run.apply(List.of("--kafka=noport", "--slot=s")).assertFailed(2, "either --slot or --kafka");
        run.apply(List.of("--history-size=1MB")).assertFailed(2, "needs --history");
        run.apply(List.of("--slot=s", "--hear=stock")).assertFailed(2, "--hear both");
    }

    private static RunningGateway gateway(String url, String topicPrefix, String... options) {
        return RunningGateway.start(
                url,
                Stream.concat(
                                Stream.of(
                                        "--kafka=" + Shared.kafka().bootstrapServers(),
                                        "--kafka-topic=" + topicPrefix + "-log"),
                                Stream.of(options))
                        .toArray(String[]::new));
    }
}
