package io.walnotify.it.events;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExactTopics;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Follows docs/outbox.md block by block, while an application writes. Only addresses and names are changed. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Debezium.LOCK)
class OutboxGuideIT {
    private static final int WRITERS = 3;

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private final Database database = Database.empty(SERVER, "UTF8");
    private final String events = database.name() + ".outbox.event.";
    private final Map<String, String> names =
            Map.of("debezium", "debezium-" + database.name(), "walnotify", database.name());
    private final AtomicBoolean writing = new AtomicBoolean(true);

    @AutoClose
    private final ExactTopics topics = new ExactTopics(events);

    @AfterEach
    void stop() {
        writing.set(false);
        names.values().stream()
                .filter(name -> !Debezium.WORKER.status(name).isMissingNode())
                .forEach(Debezium.WORKER::delete);
    }

    @ParameterizedTest
    @ValueSource(strings = {"ALL TABLES", "TABLE outbox"})
    void thereAndBackWithNothingLostRepeatedOrReordered(String published) throws IOException {
        Iterator<String> blocks = blocks(published);
        database.execute(Debezium.OUTBOX.formatted("jsonb"), "CREATE PUBLICATION dbz_publication FOR " + published);
        Map<String, String> router = Debezium.config(database, events);
        router.putAll(settings(blocks.next()));
        Debezium.deploy(names.get("debezium"), database, router);
        List<CompletableFuture<Integer>> writers = IntStream.range(0, WRITERS)
                .mapToObj(
                        key -> CompletableFuture.supplyAsync(() -> write("k" + key), task -> new Thread(task).start()))
                .toList();

        shell(blocks.next());
        Map<String, String> settings = settings(blocks.next().replace("outbox.event.", events));
        settings.put("topic.creation.default.partitions", "3");
        Deployment.start(
                        Shared.kafka(), Debezium.WORKER, Deployment.config(Deployment.EXACTLY_ONCE, database, settings))
                .topics()
                .close();
        database.execute(blocks.next());
        topics.await("trial.Order", 1);

        shell(blocks.next());
        database.execute(blocks.next());
        topics.await("marker", 1);
        shell(blocks.next());
        Wait.withinLimit()
                .until(() -> topics.poll("Order").stream()
                                .filter(OutboxGuideIT::isWalnotifys)
                                .count()
                        > 100);

        database.execute(blocks.next());
        assertThat(topics.await("marker", 2))
                .extracting(ConsumerRecord::key)
                .containsExactlyInAnyOrder("moved", "back");
        shell(blocks.next());
        assertThat(blocks).isExhausted();

        writing.set(false);
        List<Integer> written = writers.stream().map(CompletableFuture::join).toList();
        List<ConsumerRecord<String, byte[]>> all = topics.await(
                "Order", written.stream().mapToInt(Integer::intValue).sum());
        for (int writer = 0; writer < WRITERS; writer++) {
            String key = "k" + writer;
            List<ConsumerRecord<String, byte[]>> own =
                    all.stream().filter(record -> record.key().equals(key)).toList();
            assertThat(own)
                    .map(ExactTopics::text)
                    .isEqualTo(IntStream.range(0, written.get(writer))
                            .mapToObj(Integer::toString)
                            .toList());
            assertThat(own.stream()
                            .map(record -> isWalnotifys(record) ? "w" : "d")
                            .collect(Collectors.joining()))
                    .matches("d++w++d++");
        }
    }

    private static boolean isWalnotifys(ConsumerRecord<?, ?> record) {
        return Subscription.header(record, "walnotify.id") != null;
    }

    /** Each transaction stays open for a moment, so that some are under way at every step. Returns how many there were. */
    private int write(String key) {
        try (Client client = database.connect()) {
            int count = 0;
            for (; writing.get(); count++) {
                client.execute(
                        "BEGIN",
                        "INSERT INTO outbox VALUES (gen_random_uuid(), 'Order', '%s', 'Changed', '%d')"
                                .formatted(key, count),
                        "SELECT pg_sleep(0.01)",
                        "COMMIT");
            }
            return count;
        }
    }

    private static Iterator<String> blocks(String published) throws IOException {
        String guide = Files.readString(Checkout.root().resolve("docs/outbox.md"));
        if (published.startsWith("TABLE")) {
            guide = guide.replace(
                            "ALTER TABLE outbox SET UNLOGGED", "ALTER PUBLICATION dbz_publication DROP TABLE outbox")
                    .replace("ALTER TABLE outbox SET LOGGED", "ALTER PUBLICATION dbz_publication ADD TABLE outbox");
        }
        return Pattern.compile("(?s)```\\w+\n(.*?)```")
                .matcher(guide)
                .results()
                .map(block -> block.group(1))
                .iterator();
    }

    private static Map<String, String> settings(String json) throws IOException {
        return new ObjectMapper().readValue(json, new TypeReference<HashMap<String, String>>() {});
    }

    private void shell(String block) {
        for (String written : block.strip().lines().toList()) {
            Matcher connector = Pattern.compile("http://localhost:8083/connectors/(\\w+)/(\\w+)")
                    .matcher(written);
            String name = connector.find() ? names.get(connector.group(1)) : "";
            boolean stops = written.endsWith("/stop");
            String line = connector
                    .replaceAll(Debezium.WORKER.url() + "/connectors/" + name + "/$2")
                    .replace("postgresql://owner@primary/app", database.uri());
            Shared.SANDBOX.run(
                    "guide",
                    List.of("sh", "-c", "cd \"$0\" && " + line, Checkout.root().toString()),
                    Map.of());
            Wait.withinLimit()
                    .until(() ->
                            !stops || Debezium.WORKER.status(name).path("tasks").isEmpty());
        }
    }
}
