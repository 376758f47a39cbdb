package io.walnotify.it.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class RunIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);

    private final String name = RunProcess.nameOf(database);

    @AutoClose
    private final Subscription topics = new Subscription(Shared.kafka(), name);

    static Stream<Arguments> deployments() {
        return Stream.of(
                arguments(Deployment.EXACTLY_ONCE, Map.of("topic.creation.default.partitions", "3"), 1),
                arguments(
                        Deployment.AT_LEAST_ONCE,
                        Map.of(
                                "value.format", "envelope",
                                "value.converter", "org.apache.kafka.connect.json.JsonConverter",
                                "value.converter.schemas.enable", "false",
                                "transforms", "drop",
                                "transforms.drop.type", "org.apache.kafka.connect.transforms.Filter",
                                "transforms.drop.predicate", "traced",
                                "predicates", "traced",
                                "predicates.traced.type", "org.apache.kafka.connect.transforms.predicates.HasHeaderKey",
                                "predicates.traced.name", "drop"),
                        2));
    }

    /** The payload of quotes fits only as a plain string, so both must know the converter to agree on it. */
    @ParameterizedTest
    @MethodSource("deployments")
    void publishesWhatConnectDoes(String sample, Map<String, String> settings, int rejections) throws IOException {
        int published = settings.containsKey("transforms") ? 7 : 8;
        try (Deployment connect = Deployment.start(
                        Shared.kafka(), Shared.exactlyOnceWorker(), Deployment.config(sample, database, settings));
                RunProcess run = RunProcess.start(sample, database, Shared.kafka(), settings)) {
            database.execute(
                    "SELECT walnotify.notify('orders', 'dropped', NULL, '{\"drop\": \"\"}')",
                    "SELECT walnotify.notify('orders', E'päy\"load\\n😀'), walnotify.notify('orders', '', 'k')",
                    "SELECT walnotify.notify('orders', '{}', '', '{\"a\": \"x\\\"y\", \"none\": null, \"n\": \"007\"}')",
                    "SELECT walnotify.notify('Odd/日本', 'x')",
                    "SELECT walnotify.notify('large', repeat('\"', 600000))",
                    "SELECT pg_logical_emit_message(true, 'walnotify', 'junk')",
                    "SELECT walnotify.notify('orders', 'last', 'z')");

            assertThat(records(topics, name, published))
                    .hasSize(published)
                    .containsExactlyInAnyOrderElementsOf(records(connect.topics(), connect.name(), published));
            topics.await("-heartbeat", 1);
            run.exporter().await("walnotify_rejections_total", rejections);
            run.exporter().await("walnotify_notifications_total", 8 - rejections);
            run.exporter().await("walnotify_unacknowledged_records", 0);
            assertThat(run.exporter().names()).isEqualTo(Exporter.documentedFor("run"));
            assertThat(run.exporter().get("/health")).isEqualTo("200 ok");
            assertThat(run.program().stderr().contains("exactly.once.support needs a Connect cluster"))
                    .isEqualTo(sample.equals(Deployment.EXACTLY_ONCE));
        }
    }

    @Test
    void aKillLosesNothingAndSigtermRepeatsNothing() throws Exception {
        AtomicBoolean writing = new AtomicBoolean(true);
        RunProcess killed = start();
        Future<Integer> written = CompletableFuture.supplyAsync(() -> write(writing));
        try {
            // The slot moves only when an offset has been stored, and read back.
            String confirmed = "SELECT confirmed_flush_lsn > '" + database.query("SELECT pg_current_wal_lsn()")
                    + "' FROM pg_replication_slots WHERE slot_name = '" + name + "'";
            Wait.withinLimit().until(() -> database.query(confirmed).equals("t"));
            killed.program().kill();
            try (RunProcess stopped = start()) {
                database.send("n", "caught up");
                topics.valuesUntil("n", "caught up");
                stopped.exporter().awaitAbove("walnotify_notifications_total", 0);
            }
        } finally {
            writing.set(false);
        }
        int count = written.get();
        List<String> values;
        try (RunProcess last = start()) {
            database.send("n", "end");
            values = topics.valuesUntil("n", "end");
            last.exporter().await("walnotify_lag_seconds", 0);
        }

        assertThat(values.stream()
                        .filter(value -> value.matches("\\d+"))
                        .distinct()
                        .toList())
                .isEqualTo(IntStream.range(0, count).mapToObj(Integer::toString).toList());
        assertThat(values.subList(values.indexOf("caught up"), values.size())).doesNotHaveDuplicates();
    }

    @Test
    void aRecordThatKafkaRefusesEndsTheRunAndIsNotSkipped() {
        // The task cannot count what a transform adds.
        Map<String, String> settings = Map.of(
                "producer.override.max.request.size", "4000",
                "transforms", "pad",
                "transforms.pad.type", "org.apache.kafka.connect.transforms.InsertHeader",
                "transforms.pad.header", "padding",
                "transforms.pad.value.literal", "p".repeat(1500));
        RunProcess refused = RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), settings);
        database.send("n", "x".repeat(3000), "after");
        Cli.finish(refused.program()).assertFailed(1, "Cannot publish to \"" + name + ".n\"", "Lower record.max.bytes");

        try (RunProcess run = start()) {
            assertThat(topics.valuesUntil("n", "after")).containsExactly("x".repeat(3000), "after");
        }
        Wait.withinLimit()
                .until(() -> database.query(
                                "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active AND slot_name = '"
                                        + name + "'")
                        != null);
        Cli.finish(RunProcess.launch(
                                RunProcess.PROPERTIES, database, Shared.kafka().bootstrapServers(), Map.of())
                        .program())
                .assertFailed(1, "\"" + name + "\"", "without a gap");
    }

    private RunProcess start() {
        return RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), Map.of());
    }

    /** Commits numbers from zero on, a few at a time, and returns how many. */
    private int write(AtomicBoolean writing) {
        try (Client client = database.connect()) {
            int count = 0;
            for (; writing.get() && count < 200_000; count += 10) {
                client.query(
                        "SELECT walnotify.notify('n', i::text), pg_sleep(0.001) FROM generate_series(?, ?) i",
                        count,
                        count + 9);
            }
            return count;
        }
    }

    private static List<List<Object>> records(Subscription subscription, String prefix, int count) {
        return subscription.await(record -> Subscription.header(record, "walnotify.id") != null, count).stream()
                .map(record -> List.<Object>of(
                        record.topic().substring(prefix.length()),
                        record.partition(),
                        record.timestamp(),
                        record.key(),
                        record.serializedKeySize(),
                        record.value(),
                        record.serializedValueSize(),
                        List.of(record.headers().toArray())))
                .toList();
    }
}
