package io.walnotify.hub.kafka;

import io.walnotify.Printable;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.wiring.NotificationLogReader;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Where the log topic is.
 *
 * @param brokers for messages
 * @param consumers makes a consumer of the topic's cluster that reads only what is committed
 * @param cause gives the cause of a client's error as a sentence that holds no secret
 */
public record KafkaLog(
        String topic, String brokers, Supplier<Consumer<byte[], byte[]>> consumers, Function<Throwable, String> cause)
        implements NotificationLogReader {

    /** {@code settings} are the consumers', among them {@code bootstrap.servers}. */
    public static KafkaLog of(Map<String, String> settings, String topic, Function<Throwable, String> cause) {
        Map<String, Object> all = new HashMap<>(Map.of(
                ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG,
                (int) LogTopic.FETCH_WAIT.toMillis(),
                ConsumerConfig.RECEIVE_BUFFER_CONFIG,
                -1));
        all.putAll(settings);
        all.remove(ConsumerConfig.GROUP_ID_CONFIG);
        all.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
        all.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
        all.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
        all.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
        // The limits in bytes count what is compressed, and a poll expands all the records that it returns.
        all.put(ConsumerConfig.MAX_POLL_RECORDS_CONFIG, 1);
        return new KafkaLog(
                topic,
                settings.getOrDefault(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, ""),
                () -> new KafkaConsumer<>(all, new ByteArrayDeserializer(), new ByteArrayDeserializer()),
                cause);
    }

    @Override
    public Opened open(Catalog catalog, Duration history, @Nullable GapKey gapKey, Clocks clocks) {
        KafkaSource source = new KafkaSource(this, catalog, history, gapKey, clocks);
        return new Opened(
                source,
                new KafkaArchive(
                        new LogTopic(this, source::isOwn, clocks),
                        source.log()::startOffset,
                        source.log()::transit,
                        gapKey));
    }

    @Override
    public String toString() {
        return "topic " + Printable.quote(topic) + " of Kafka at " + Printable.escape(brokers);
    }
}
