package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/**
 * A worker reads its own offsets topic to the end before it starts the task that would abort a transaction left open
 * there. So the sample, whose transactions time out only after 15 minutes, must keep its offsets elsewhere.
 */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class OpenTransactionIT {
    @Test
    void aWorkerKilledJustBeforeACommitComesBackWithoutWaitingForTheTimeout() {
        ConnectWorker worker = Shared.SANDBOX.connect(
                Shared.kafka(),
                Shared.workerOptions()
                        .withExactlyOnce(true)
                        .withSetting("group.id", "crashing")
                        .withSetting("offset.storage.topic", "crashing-offsets"));
        try (Postgres server = Shared.SANDBOX.primary()) {
            Database database = Database.installed(server);
            Map<String, String> config = Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of());
            try (Deployment connector = Deployment.start(Shared.kafka(), worker, config)) {
                worker.kill();
                leaveOpen("crashing-" + connector.name() + "-0", config);
                database.send("c", "sent meanwhile");
                worker.start();

                assertThat(connector.topics().valuesUntil("c", "sent meanwhile"))
                        .containsExactly("sent meanwhile");
            }
        } finally {
            worker.kill();
        }
    }

    /** As the task's producer does if it dies between writing its offset and committing. */
    private static void leaveOpen(String transactionalId, Map<String, String> config) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", Shared.kafka().bootstrapServers(),
                "transactional.id", transactionalId,
                "transaction.timeout.ms", config.get("producer.override.transaction.timeout.ms"));
        var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        try {
            producer.initTransactions();
            producer.beginTransaction();
            String topic = config.getOrDefault("offsets.storage.topic", "crashing-offsets");
            assertThat(producer.send(new ProducerRecord<>(topic, "key", "offset")))
                    .succeedsWithin(Wait.LIMIT);
        } finally {
            // A graceful close would abort the transaction.
            producer.close(Duration.ZERO);
        }
    }
}
