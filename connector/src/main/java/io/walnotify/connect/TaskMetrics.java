package io.walnotify.connect;

import io.walnotify.replay.StreamStatus;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.kafka.connect.header.Headers;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Counts what Kafka has acknowledged, and adds the wait for Kafka to the stream's lag. The stream alone would report
 * none during an outage, until the producer's buffer was full.
 */
final class TaskMetrics implements TaskMetricsMXBean {
    private static final Logger LOG = LoggerFactory.getLogger(TaskMetrics.class);

    /** A task that is slow to stop can outlive the start of its successor, and must not take the successor's name away. */
    private static final Map<ObjectName, TaskMetrics> OWNERS = new HashMap<>();

    /** {@code end} is how many records had been sent, with this batch. */
    private record Batch(long end, long oldestMillis) {}

    private final ObjectName name;
    private final Supplier<StreamStatus> stream;
    private final Supplier<Duration> decodingDelay;
    private final InstantSource clock;
    private final long startTime;
    private final Deque<Batch> unacknowledged = new ArrayDeque<>();
    private @Nullable Instant oldestHeld;
    private long sent;
    private long acknowledged;
    private long notifications;
    private long rejections;

    TaskMetrics(
            String connector, Supplier<StreamStatus> stream, Supplier<Duration> decodingDelay, InstantSource clock) {
        this.decodingDelay = decodingDelay;
        this.startTime = clock.instant().getEpochSecond();
        this.name = TaskMetricsMXBean.nameOf(connector);
        this.stream = stream;
        this.clock = clock;
    }

    void register() {
        setOwner(this);
    }

    void unregister() {
        synchronized (OWNERS) {
            if (equals(OWNERS.get(name))) {
                setOwner(null);
            }
        }
    }

    private void setOwner(@Nullable TaskMetrics owner) {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        synchronized (OWNERS) {
            try {
                OWNERS.remove(name);
                if (server.isRegistered(name)) {
                    server.unregisterMBean(name);
                }
                if (owner != null) {
                    server.registerMBean(owner, name);
                    OWNERS.put(name, owner);
                }
            } catch (JMException e) {
                LOG.warn("The metrics at {} may be missing or stale", name, e);
            }
        }
    }

    /** The time of the oldest notification that waits for its topic's limits, or null if none does. */
    synchronized void holding(@Nullable Instant oldest) {
        oldestHeld = oldest;
    }

    synchronized void sent(List<SourceRecord> batch) {
        sent += batch.size();
        unacknowledged.add(new Batch(
                sent, batch.stream().mapToLong(SourceRecord::timestamp).min().orElseThrow()));
    }

    /** Partitions acknowledge out of order, so a batch counts as done when as many records are. */
    synchronized void acknowledged(SourceRecord record) {
        acknowledged++;
        if (!unacknowledged.isEmpty() && unacknowledged.element().end() <= acknowledged) {
            unacknowledged.remove();
        }
        Headers headers = record.headers();
        if (headers.lastWithName("walnotify.reason") != null) {
            rejections++;
        } else if (headers.lastWithName("walnotify.id") != null) {
            notifications++;
        }
    }

    @Override
    public boolean isConnected() {
        return stream.get().connected();
    }

    @Override
    public long getReconnects() {
        return stream.get().reconnects();
    }

    @Override
    public synchronized long getNotifications() {
        return notifications;
    }

    @Override
    public synchronized long getRejections() {
        return rejections;
    }

    @Override
    public long getLagBytes() {
        return stream.get().lagBytes();
    }

    @Override
    public double getLagSeconds() {
        return Math.max(stream.get().lag().toMillis(), millisAwaitingKafka()) / 1e3;
    }

    private synchronized long millisAwaitingKafka() {
        if (!unacknowledged.isEmpty()) {
            return clock.millis() - unacknowledged.element().oldestMillis();
        }
        return oldestHeld == null ? 0 : clock.millis() - oldestHeld.toEpochMilli();
    }

    @Override
    public double getStallSeconds() {
        return stream.get().stall().toMillis() / 1e3;
    }

    @Override
    public double getDecodingDelaySeconds() {
        return decodingDelay.get().toMillis() / 1e3;
    }

    @Override
    public long getStartTimeSeconds() {
        return startTime;
    }

    @Override
    public synchronized int getUnacknowledgedRecords() {
        return (int) (sent - acknowledged);
    }
}
