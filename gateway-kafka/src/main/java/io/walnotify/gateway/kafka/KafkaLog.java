package io.walnotify.gateway.kafka;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.gateway.server.NotificationLogReader;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.jspecify.annotations.Nullable;

/**
 * Where the log topic is.
 *
 * @param settings the consumers', among them {@code bootstrap.servers}
 * @param cause gives the cause of a client's error as a sentence that holds no secret
 */
public record KafkaLog(Map<String, String> settings, String topic, Function<Throwable, String> cause)
        implements NotificationLogReader {
    @Override
    public Opened open(Supplier<DatabaseUrl> server, Duration history, @Nullable GapKey gapKey) {
        Visibility visibility = new Visibility(server);
        KafkaSource feed = new KafkaSource(new LogTopic(this, visibility::isOfDatabase), visibility, history, gapKey);
        return new Opened(
                feed, new KafkaArchive(new LogTopic(this, visibility::isOfDatabase), feed::startOffset, gapKey));
    }

    /** Without the settings, which may hold a password. */
    @Override
    public String toString() {
        return "topic " + Printable.quote(topic) + " of Kafka at "
                + Printable.escape(settings.getOrDefault(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, ""));
    }
}
