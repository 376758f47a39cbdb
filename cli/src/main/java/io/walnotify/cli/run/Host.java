package io.walnotify.cli.run;

import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.RecordChangeEvent;
import io.debezium.engine.format.ChangeEventFormat;
import io.walnotify.Printable;
import io.walnotify.cli.metrics.Metrics;
import io.walnotify.connect.WalNotifySourceConnector;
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
 * Stands in for a Connect worker.
 *
 * <p>The engine polls the task on a thread of its own, hands each batch to the {@link Publisher}, and stores the offset
 * of what that has marked. The task reads the offset back before it lets the slot go on, as it does under Connect. So
 * after a crash at any point, the slot still has all that follows the stored offset.
 */
public final class Host implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Host.class);
    private static final Duration LONGEST_STEP = Duration.ofSeconds(10);

    private final RunSettings settings;
    private final Cluster cluster;
    private final Publisher publisher;
    private final KafkaWatch watch;
    private final CompletableFuture<Optional<Throwable>> ended = new CompletableFuture<>();
    private final DebeziumEngine<RecordChangeEvent<SourceRecord>> engine;
    private boolean started;

    private Host(RunSettings settings, Cluster cluster, Publisher publisher) {
        this.settings = settings;
        this.cluster = cluster;
        this.publisher = publisher;
        watch = new KafkaWatch(cluster, publisher);
        engine = DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
                .using(settings.engine())
                .using((success, message, error) -> ended.complete(Optional.ofNullable(error)))
                .notifying(publisher)
                .build();
    }

    /** Sets up the parts that need no server, for what they may refuse. */
    public static void check(RunSettings settings) {
        new Conversion(settings);
        new TopicRules(settings);
    }

    /** Tries PostgreSQL and then Kafka. It makes no slot, so a start that fails leaves none to retain WAL. */
    public static Host connect(RunSettings settings) throws InterruptedException {
        Conversion conversion = new Conversion(settings);
        TopicRules rules = new TopicRules(settings);
        requireDatabase(settings);
        Cluster cluster = new Cluster(settings);
        try {
            cluster.requireAnswer();
            short replicas = Short.parseShort(settings.get("offset.storage.replication.factor"));
            cluster.requireOffsetsTopic(
                    new NewTopic(settings.offsetsTopic(), 1, replicas).configs(Map.of("cleanup.policy", "compact")));
            return new Host(settings, cluster, new Publisher(settings.producer(), conversion, rules, cluster));
        } catch (RuntimeException e) {
            cluster.close();
            throw Failures.explain("start", e);
        }
    }

    private static void requireDatabase(RunSettings settings) {
        for (ConfigValue setting :
                new WalNotifySourceConnector().validate(settings.connector()).configValues()) {
            if (!setting.errorMessages().isEmpty()) {
                throw BadSettings.because(
                        setting.name() + ": " + setting.errorMessages().get(0));
            }
        }
    }

    public Metrics metrics() {
        return new TaskFigures(settings.get("name")).metrics().healthyWhile(watch::isServing, "Kafka is not serving");
    }

    /** Returns at once. If the connector fails, {@code onEnd} is run. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void start(Runnable onEnd) {
        if (settings.get("exactly.once.support").equalsIgnoreCase("required")) {
            LOG.warn(
                    "exactly.once.support needs a Connect cluster. After a crash, run may publish a record again, with the same walnotify.id.");
        }
        LOG.info("Publishing to {}, with the offset in {}", cluster, Printable.quote(settings.offsetsTopic()));
        started = true;
        ended.thenRun(onEnd);
        spawn("walnotify-engine", engine);
        watch.start();
    }

    /** Throws what has ended the connector, if anything has. */
    public void requireNoFailure() {
        ended.getNow(Optional.empty()).ifPresent(error -> {
            throw Failures.explain("go on", error);
        });
    }

    /** Finishes the batch in hand and stores its offset. If Kafka is away it gives up, and the slot keeps the rest. */
    @Override
    public void close() {
        watch.close();
        try {
            if (started && !ended.isDone() && !drain()) {
                LOG.warn("Stopping without an answer from {}. The next start may publish some records again.", cluster);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            publisher.close();
            cluster.close();
        }
    }

    /** Closing the engine interrupts the publisher, so that must have finished first. */
    private boolean drain() throws InterruptedException {
        if (!publisher.drain(LONGEST_STEP)) {
            return false;
        }
        Thread closing = spawn("walnotify-engine-stop", () -> {
            try {
                engine.close();
            } catch (IOException | IllegalStateException e) {
                LOG.debug("The engine is still starting, or is stopping by itself", e);
            }
        });
        closing.join(LONGEST_STEP.toMillis());
        return !closing.isAlive();
    }

    private static Thread spawn(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
