package io.walnotify.tools.worker;

import io.walnotify.WalNotifyException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs once when Kafka stops taking records, and once when it is back. The clients' own logs would say it every second. */
final class KafkaHealthMonitor implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaHealthMonitor.class);
    private static final Duration CHECK_INTERVAL = Duration.ofSeconds(2);
    private static final Duration MAX_BATCH_AGE = Duration.ofSeconds(30);

    private final KafkaAdmin kafka;
    private final BatchPublisher publisher;
    private final Thread thread = new Thread(this::run, "walnotify-kafka-health");
    private volatile boolean healthy = true;

    KafkaHealthMonitor(KafkaAdmin kafka, BatchPublisher publisher) {
        this.kafka = kafka;
        this.publisher = publisher;
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    boolean isHealthy() {
        return healthy;
    }

    private void run() {
        try {
            while (true) {
                Thread.sleep(CHECK_INTERVAL.toMillis());
                String problem = findProblem();
                if (problem != null && healthy) {
                    LOG.warn("{} Notifications wait in the WAL meanwhile.", problem);
                } else if (problem == null && !healthy) {
                    LOG.info("{} is back", kafka);
                }
                healthy = problem == null;
            }
        } catch (InterruptedException e) {
            LOG.debug("The health monitor was closed");
        }
    }

    private @Nullable String findProblem() throws InterruptedException {
        try {
            kafka.requireReachable();
        } catch (WalNotifyException e) {
            return e.getMessage();
        }
        if (publisher.currentBatchAge().compareTo(MAX_BATCH_AGE) < 0) {
            return null;
        }
        int newTopics = publisher.newTopics();
        return newTopics >= BatchPublisher.MANY_TOPICS
                ? "Writers have used " + newTopics + " new channels at once, whose topics are still being made."
                : kafka
                        + " answers, but does not take the records. Check for a topic that was deleted or lacks in-sync replicas.";
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
