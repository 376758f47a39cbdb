package io.walnotify.it.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.ConnectWorker;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The producer's sender is paused just after it has found no record outstanding, while the task goes on to commit. */
@Tag("full")
class ProducerRaceIT {
    private static final int RECORDS = 40;
    private static final int PORT = Shared.SANDBOX.freePort();
    private static ConnectWorker worker;

    @AutoClose
    private final Database database = Database.installed();

    @BeforeAll
    static void start() {
        worker = Shared.SANDBOX.connect(
                Shared.kafka(),
                Shared.workerOptions().withExactlyOnce(true).withJvmOptions(WorkerDebugger.jvmOption(PORT)));
    }

    @AfterAll
    static void stop() {
        worker.kill();
    }

    /** No linger empties the producer at will, as a full batch or a full buffer does now and then. */
    @Test
    void aTransactionStaysWholeThoughTheProducerEmptiesInItsMiddle() throws Exception {
        try (Deployment connector =
                deploy(Map.of("producer.override.linger.ms", "0", "exactly.once.support", "requested"))) {
            try (WorkerDebugger debugger = new WorkerDebugger(PORT, connector.name())) {
                debugger.pauseTaskAfter(RECORDS / 2, () -> commit(10));
                assertThat(debugger.pauseSenderIfItFindsNothingOutstanding(Wait.LIMIT))
                        .isTrue();
                debugger.letTaskCommit();
            }
            assertOneKafkaTransaction(connector);
        }
    }

    /** The transaction fills several batches, and the task waits long enough for its offset to be read back meanwhile. */
    @Test
    void underTheSampleTheOffsetCannotBeLeftBehind() throws Exception {
        try (Deployment connector = deploy(Map.of())) {
            try (WorkerDebugger debugger = new WorkerDebugger(PORT, connector.name())) {
                debugger.pauseTaskAfter(RECORDS / 2, () -> {
                    database.send("before", "its commit has the offset read back");
                    connector.topics().await(".before", 1);
                    commit(50_000);
                });
                debugger.advanceTaskToItsOffset();
                assertThat(debugger.pauseSenderIfItFindsNothingOutstanding(Duration.ofSeconds(3)))
                        .isFalse();
            }
            assertOneKafkaTransaction(connector);
        }
    }

    private Deployment deploy(Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(settings);
        all.put("producer.override.metadata.max.age.ms", "200");
        return Deployment.start(Shared.kafka(), worker, Deployment.config(Deployment.EXACTLY_ONCE, database, all));
    }

    private void commit(int payloadBytes) {
        database.execute("SELECT count(walnotify.notify('a', i || repeat('x', " + payloadBytes
                + "))) FROM generate_series(1, " + RECORDS + ") i");
    }

    /** The marker that ends a Kafka transaction takes an offset. */
    private static void assertOneKafkaTransaction(Deployment connector) {
        List<ConsumerRecord<String, String>> records = connector.topics().await(".a", RECORDS);
        assertThat(records).hasSize(RECORDS);
        assertThat(records.get(RECORDS - 1).offset()).isEqualTo(RECORDS - 1);
    }
}
