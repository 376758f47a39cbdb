package io.walnotify.gateway.simulation;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.Event;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.kafka.KafkaLog;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogParts;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;

/** The connector, which delivers at least once, and its log topic. */
final class Connector {
    private static final String TOPIC = "log";
    private static final TopicPartition PARTITION = new TopicPartition(TOPIC, 0);

    private final Cluster cluster;
    private final World world;
    private final List<ConsumerRecord<byte[], byte[]>> topic = new ArrayList<>();
    private Walsender stream;
    private Position stored;
    private Position logged;
    private long lastWritten;
    private boolean failed;
    boolean brokerDown;

    Connector(Cluster cluster, World world) {
        this.cluster = cluster;
        this.world = world;
        restart();
    }

    /** It goes on from its stored offset, which repeats a part of the log. */
    void restart() {
        stream = new Walsender("connector", stored, world::now);
        logged = null;
        failed = false;
    }

    void acceptGapIfFailed() {
        if (failed) {
            world.log("operator", "accepts the gap");
            stored = null;
            restart();
        }
    }

    void step(int most) {
        if (failed || brokerDown) {
            return;
        }
        List<Event> events;
        try {
            events = stream.read(cluster.primary, most);
        } catch (WalNotifyException gap) {
            world.log("connector", "fails");
            failed = true;
            return;
        }
        if (logged == null && !events.isEmpty()) {
            logged = events.get(0).position();
            stored = logged;
        }
        events = events.stream()
                .filter(event -> event.position().isAfter(logged))
                .toList();
        if (logged != null
                && (!events.isEmpty() || (stream.isConnected() && world.nanoTime() - lastWritten > 1_000_000_000))) {
            write(new LogBatch("app", world.now(), logged, events));
        }
        if (logged != null && world.oneIn(10)) {
            stored = logged;
            stream.confirm(stored);
        }
    }

    private void write(LogBatch batch) {
        for (String part : LogParts.of(batch, world.oneIn(8) ? 200 : 100_000)) {
            var headers = new RecordHeaders().add(LogParts.HEADER, part.getBytes(US_ASCII));
            topic.add(new ConsumerRecord<>(
                    TOPIC,
                    0,
                    topic.size(),
                    batch.written().toEpochMilli(),
                    TimestampType.CREATE_TIME,
                    0,
                    0,
                    null,
                    null,
                    headers,
                    Optional.empty()));
        }
        logged = batch.end();
        lastWritten = world.nanoTime();
    }

    /** {@code onWait} is called where a real consumer would wait. */
    KafkaLog log(Runnable onWait) {
        return new KafkaLog(TOPIC, "simulated", () -> consumer(onWait), Throwable::toString);
    }

    /** Kafka's MockConsumer gives each record once, and cannot seek back. */
    @SuppressWarnings("unchecked")
    private Consumer<byte[], byte[]> consumer(Runnable onWait) {
        int[] position = {0};
        return (Consumer<byte[], byte[]>) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Consumer.class}, (proxy, method, args) -> {
                    if (brokerDown && method.getName().matches(".*Offsets|offsetsForTimes|partitionsFor|position")) {
                        throw new org.apache.kafka.common.errors.TimeoutException("the broker is down");
                    }
                    return switch (method.getName()) {
                        case "poll" -> {
                            if (brokerDown || position[0] >= topic.size()) {
                                onWait.run();
                                yield ConsumerRecords.empty();
                            }
                            yield new ConsumerRecords<>(Map.of(PARTITION, List.of(topic.get(position[0]++))), Map.of());
                        }
                        case "seek" -> position[0] = (int) (long) args[1];
                        case "position" -> (long) position[0];
                        case "currentLag" -> OptionalLong.of(topic.size() - position[0]);
                        case "partitionsFor" -> List.of(new PartitionInfo(TOPIC, 0, null, null, null));
                        case "beginningOffsets" -> Map.of(PARTITION, 0L);
                        case "endOffsets" -> Map.of(PARTITION, (long) topic.size());
                        case "offsetsForTimes" -> firstSince(((Map<TopicPartition, Long>) args[0]).get(PARTITION));
                        default -> null;
                    };
                });
    }

    private Map<TopicPartition, OffsetAndTimestamp> firstSince(long time) {
        return topic.stream()
                .filter(record -> record.timestamp() >= time)
                .findFirst()
                .map(record -> Map.of(PARTITION, new OffsetAndTimestamp(record.offset(), record.timestamp())))
                .orElse(Map.of());
    }
}
