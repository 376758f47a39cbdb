package io.walnotify.tools.worker;

import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.RecordChangeEvent;
import io.debezium.engine.format.ChangeEventFormat;
import io.walnotify.Printable;
import io.walnotify.connect.WalNotifySourceConnector;
import io.walnotify.connect.topics.TopicCreationRules;
import io.walnotify.tools.settings.SettingsErrors;
import io.walnotify.tools.settings.WorkerSettings;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigValue;
import org.apache.kafka.connect.source.SourceRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the connector in this process, in place of a Connect worker.
 *
 * <p>The engine polls the task on a thread of its own, hands each batch to the {@link BatchPublisher}, and stores the offset
 * of the records that were published. The task reads the offset back before it confirms it to the slot, as it does under Connect. So
 * after a crash at any point, the slot still has all that follows the stored offset.
 */
public final class EmbeddedWorker implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(EmbeddedWorker.class);
    private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(10);

    private final WorkerSettings settings;
    private final KafkaAdmin kafka;
    private final BatchPublisher publisher;
    private final KafkaHealthMonitor monitor;
    private final CompletableFuture<Optional<Throwable>> ended = new CompletableFuture<>();
    private final DebeziumEngine<RecordChangeEvent<SourceRecord>> engine;
    private boolean started;

    private EmbeddedWorker(WorkerSettings settings, KafkaAdmin kafka, BatchPublisher publisher) {
        this.settings = settings;
        this.kafka = kafka;
        this.publisher = publisher;
        monitor = new KafkaHealthMonitor(kafka, publisher);
        engine = DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
                .using(settings.engine())
                .using((success, message, error) -> ended.complete(Optional.ofNullable(error)))
                .notifying(publisher)
                .build();
    }

    /** Throws if a converter, a transform or a topic creation rule is misconfigured. It connects to no server. */
    public static void check(WorkerSettings settings) {
        new RecordConverter(settings);
        new TopicCreationRules(settings.topicCreation());
    }

    /** Tries PostgreSQL and then Kafka. It makes no slot, so a start that fails leaves none to retain WAL. */
    public static EmbeddedWorker connect(WorkerSettings settings) throws InterruptedException {
        RecordConverter converter = new RecordConverter(settings);
        TopicCreationRules rules = new TopicCreationRules(settings.topicCreation());
        requireDatabase(settings);
        KafkaAdmin kafka = new KafkaAdmin(settings);
        try {
            kafka.requireReachable();
            short replicas = Short.parseShort(settings.get("offset.storage.replication.factor"));
            kafka.requireOffsetsTopic(
                    new NewTopic(settings.offsetsTopic(), 1, replicas).configs(Map.of("cleanup.policy", "compact")));
            return new EmbeddedWorker(
                    settings, kafka, new BatchPublisher(settings.producer(), converter, rules, kafka));
        } catch (RuntimeException e) {
            kafka.close();
            throw KafkaErrors.explain("start", e);
        }
    }

    private static void requireDatabase(WorkerSettings settings) {
        for (ConfigValue setting :
                new WalNotifySourceConnector().validate(settings.connector()).configValues()) {
            if (!setting.errorMessages().isEmpty()) {
                throw SettingsErrors.because(
                        setting.name() + ": " + setting.errorMessages().get(0));
            }
        }
    }

    /** Any thread may ask. */
    public TaskStatus taskStatus() {
        return TaskStatus.read(settings.get("name"));
    }

    /** Whether Kafka answered, and was taking records, at the latest check. Any thread may ask. */
    public boolean isKafkaHealthy() {
        return monitor.isHealthy();
    }

    /** Returns at once. If the connector fails, {@code onEnd} is run. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void start(Runnable onEnd) {
        if (settings.get("exactly.once.support").equalsIgnoreCase("required")) {
            LOG.warn(
                    "exactly.once.support needs a Connect cluster. After a crash, run may publish a record again, with the same walnotify.id.");
        }
        LOG.info("Publishing to {}, with the offset in {}", kafka, Printable.quote(settings.offsetsTopic()));
        started = true;
        ended.thenRun(onEnd);
        startDaemon("walnotify-engine", engine);
        monitor.start();
    }

    /** Throws what has ended the connector, if anything has. */
    public void requireNoFailure() {
        ended.getNow(Optional.empty()).ifPresent(error -> {
            throw KafkaErrors.explain("go on", error);
        });
    }

    /** Finishes the current batch and stores its offset. If Kafka is away it gives up, and the slot keeps the rest. */
    @Override
    public void close() {
        monitor.close();
        try {
            if (started && !ended.isDone() && !drain()) {
                LOG.warn("Stopping without an answer from {}. The next start may publish some records again.", kafka);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            publisher.close();
            kafka.close();
        }
    }

    /** Closing the engine interrupts the publisher, so that must have finished first. */
    private boolean drain() throws InterruptedException {
        if (!publisher.drain(SHUTDOWN_TIMEOUT)) {
            return false;
        }
        Thread closing = startDaemon("walnotify-engine-stop", () -> {
            try {
                engine.close();
            } catch (IOException | IllegalStateException e) {
                LOG.debug("The engine is still starting, or is stopping by itself", e);
            }
        });
        closing.join(SHUTDOWN_TIMEOUT.toMillis());
        return !closing.isAlive();
    }

    private static Thread startDaemon(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
