package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No writer can stop the connector, whose worker has a heap of 256 MB and exits if it fills. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("HostileWriterIT")
class HostileWriterIT {
    private static final String JSON = "org.apache.kafka.connect.json.JsonConverter";

    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    /** A worker of its own, so that no other connector takes from that heap. */
    @AutoClose("kill")
    private static final ConnectWorker WORKER = Shared.startWorker(true);

    @AutoClose
    private final Database database = Database.installed(SERVER);

    @Test
    void whatCannotBePublishedIsRejectedWithItsReasonAndTheStreamGoesOn() {
        try (Deployment connector = deploy(Map.of("topic.max.count", "2"))) {
            database.execute(
                    "SELECT walnotify.notify('c', 'first'), walnotify.notify('d', '')",
                    "SELECT pg_logical_emit_message(true, 'walnotify', '\\x07ff'::bytea)",
                    "SELECT walnotify.notify('c', 'key', key => repeat(chr(1), 900000))",
                    "SELECT walnotify.notify('e', repeat('y', 5000))",
                    "SELECT walnotify.notify('c', 'last')");

            assertThat(connector.topics().valuesUntil("c", "last")).containsExactly("first", "last");
            var rejected = connector.topics().await("-rejected", 3);
            assertThat(rejected.stream().map(record -> Subscription.json(record.value())))
                    .extracting(
                            json -> json.get("reason").asText(),
                            json -> json.get("body").asText())
                    .containsExactly(
                            tuple("malformed", "\\x07\\xff"),
                            tuple("too-large", "key"),
                            tuple("too-many-topics", "y".repeat(512)));
            assertThat(rejected)
                    .allSatisfy(
                            record -> assertThat(record.value()).contains(Subscription.header(record, "walnotify.id")));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"payload", "envelope"})
    void whatJsonEscapingWouldMakeTooLargeIsRejected(String format) {
        try (Deployment connector = deploy(Map.of("value.converter", JSON, "value.format", format))) {
            database.send("c", "\u0001".repeat(200_000), "\"".repeat(600_000), "x".repeat(1_000_000));
            assertThat(connector.topics().await(".c", 1).get(0).value()).hasSizeGreaterThan(1_000_000);
            assertThat(connector.topics().await("-rejected", 2))
                    .allMatch(record -> record.value().contains("too-large"));
        }
    }

    @Test
    void messagesLargerThanTheHeapAreSkippedUnbuffered() {
        try (Deployment connector = deploy(Map.of())) {
            database.execute(
                    "SELECT pg_logical_emit_message(true, 'foreign', repeat('x', 32 << 20))",
                    "SELECT pg_logical_emit_message(false, repeat('p', 8 << 20), 'x')",
                    "SELECT walnotify.notify('c', 'before'), pg_logical_emit_message(true, 'walnotify', repeat(chr(1), 270 << 20)), walnotify.notify('c', 'after')");
            assertThat(connector.topics().valuesUntil("c", "after")).containsExactly("before", "after");
            assertThat(connector.topics().await("-rejected", 1).get(0).value()).contains("more than any notification");
        }
    }

    /** A million records already need several times the heap. Run with {@code -Dtransaction.size=10000000} for ten. */
    @Test
    @Tag("full")
    void oneHugeTransactionStreamsThrough() {
        assertStreamsThrough(Integer.getInteger("transaction.size", 1_000_000));
    }

    /** It takes several Kafka transactions. */
    @Test
    void aTransactionLargerThanABatchStreamsThrough() {
        assertStreamsThrough(100_000);
    }

    private void assertStreamsThrough(int size) {
        try (Deployment connector = deploy(Map.of())) {
            database.execute("DO $$ BEGIN FOR i IN 1.." + size
                    + " LOOP PERFORM walnotify.notify('c', i::text); END LOOP; END $$");
            AtomicInteger received = new AtomicInteger();
            Wait.withinLimit().atMost(Duration.ofMinutes(5)).until(() -> {
                connector.topics().fetch(record -> {
                    if (record.topic().endsWith(".c")
                            && Integer.parseInt(record.value()) != received.incrementAndGet()) {
                        throw new AssertionError("record " + received + " is " + record.value());
                    }
                });
                return received.get() == size;
            });
            assertThat(connector.worker().taskState(connector.name())).isEqualTo("RUNNING");
        }
    }

    private Deployment deploy(Map<String, String> settings) {
        return Deployment.start(Shared.kafka(), WORKER, Deployment.config(Deployment.EXACTLY_ONCE, database, settings));
    }
}
