package io.walnotify.cli.run;

import io.walnotify.WalNotifyException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says once when Kafka stops serving, and once when it is back. The clients' own logs would say it every second. */
final class KafkaWatch implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaWatch.class);
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    private static final Duration LONGEST_BATCH = Duration.ofSeconds(30);

    private final Cluster cluster;
    private final Publisher publisher;
    private final Thread thread = new Thread(this::run, "walnotify-kafka-watch");
    private volatile boolean serving = true;

    KafkaWatch(Cluster cluster, Publisher publisher) {
        this.cluster = cluster;
        this.publisher = publisher;
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    boolean isServing() {
        return serving;
    }

    private void run() {
        try {
            while (true) {
                Thread.sleep(INTERVAL.toMillis());
                String fault = fault();
                if (fault != null && serving) {
                    LOG.warn("{} Notifications wait in the WAL meanwhile.", fault);
                } else if (fault == null && !serving) {
                    LOG.info("{} is back", cluster);
                }
                serving = fault == null;
            }
        } catch (InterruptedException e) {
            LOG.debug("The watch was closed");
        }
    }

    private @Nullable String fault() throws InterruptedException {
        try {
            cluster.requireAnswer();
        } catch (WalNotifyException e) {
            return e.getMessage();
        }
        return publisher.waiting().compareTo(LONGEST_BATCH) < 0
                ? null
                : cluster
                        + " answers, but does not take the records. Check for a topic that was deleted or lacks in-sync replicas.";
    }

    @Override
    public void close() {
        thread.interrupt();
    }
}
