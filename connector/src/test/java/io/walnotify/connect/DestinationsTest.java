package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.Worker;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;

/** A host through which Kafka cannot be asked. */
class DestinationsTest {
    @Test
    void theCreationRulesAndTheProducersLimitStandIn() throws InterruptedException {
        Map<String, String> config = Samples.config("log.topic.enabled", "true");
        config.putAll(Map.of(
                "producer.override.max.request.size", "50000",
                "topic.creation.default.cleanup.policy", "compact,delete",
                "topic.creation.groups", "small,plain",
                "topic.creation.small.include", "walnotify[.]small",
                "topic.creation.small.max.message.bytes", "20000",
                "topic.creation.plain.include", "walnotify[.]plain"));
        Settings settings = new Settings(config);
        try (var destinations =
                new Destinations(settings, new HostSettings(config, new Worker(Worker.Kind.OTHER, Map.of())))) {
            Records records = settings.records("", destinations);
            assertThat(destinations.await(Map.of("walnotify.small", 0), Duration.ZERO))
                    .isTrue();

            assertThat(record(records, "small", 19_000).topic()).isEqualTo("walnotify.small");
            assertThat(record(records, "small", 20_000).value()).asString().contains("max.message.bytes is 20000");
            assertThat(record(records, "plain", 50_000).value()).asString().contains("max.request.size is 50000");
            assertThat(record(records, "other", 1).value()).asString().contains("\"reason\":\"compacted\"");
            assertThat(record(records, "other", 1).key()).isEqualTo("id");
        }
    }

    private static SourceRecord record(Records records, String channel, int payloadBytes) {
        return records.of(Samples.notification(channel, "x".repeat(payloadBytes), Samples.at(1, 1)))
                .record();
    }
}
