package io.walnotify.connect;

import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.topics.TopicCatalog;
import io.walnotify.connect.topics.TopicCreationRules;
import io.walnotify.connect.topics.TopicLimits;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.source.SourceRecord;

/** The limits that a task's records meet in Kafka: the producer's, and those of the topic to which the transforms send them. */
final class Destinations implements Limits, AutoCloseable {
    private static final int DEFAULT_REQUEST_BYTES = 1 << 20;
    private static final int DEFAULT_BUFFER_BYTES = 32 << 20;

    /** Where the records for a topic end up, and whether they still have the key that the task gave them. */
    private record Destination(String topic, boolean keepsKey) {}

    private final Map<String, Destination> byTopic = new HashMap<>();
    private final Settings settings;
    private final Records samples;
    private final Transforms transforms;
    private final TopicCatalog catalog;
    private final int requestBytes;
    private final Set<String> own = new HashSet<>();

    Destinations(Settings settings, HostSettings host) {
        this.settings = settings;
        samples = settings.records("");
        transforms = new Transforms(host.connector());
        requestBytes = (int) Math.min(
                host.producerNumber("max.request.size", DEFAULT_REQUEST_BYTES).orElse(Integer.MAX_VALUE),
                Math.min(
                        Integer.MAX_VALUE,
                        host.producerNumber("buffer.memory", DEFAULT_BUFFER_BYTES)
                                .orElse(Integer.MAX_VALUE)));
        String rejected = settings.topicNames().rejected();
        Destination rejections = follow(samples.sampleRejection(Records.SAMPLE_POSITION));
        byTopic.put(rejected, rejections);
        own.add(rejections.topic());
        if (settings.hasLogTopic()) {
            String log = settings.topicNames().log();
            byTopic.put(log, new Destination(log, true));
            own.add(log);
        }
        catalog = TopicCatalog.open(host.admin(), new TopicCreationRules(host.topicCreation()), Set.copyOf(own));
    }

    /**
     * Whether the limits of these topics and of the connector's own are known, after waiting up to the timeout.
     *
     * @param topics each with the highest partition that an event names, or zero
     */
    boolean await(Map<String, Integer> topics, Duration timeout) throws InterruptedException {
        Set<String> needed = new HashSet<>(own);
        Map<String, Integer> partitions = new HashMap<>();
        topics.forEach((topic, highest) -> {
            String destination = destination(topic).topic();
            needed.add(destination);
            if (highest > 0) {
                partitions.merge(destination, highest, Math::max);
            }
        });
        if (!catalog.await(needed, timeout) || !catalog.awaitPartitions(partitions, timeout)) {
            return false;
        }
        String log = settings.topicNames().log();
        TopicLimits limits = settings.hasLogTopic() ? catalog.limitsOf(log) : TopicLimits.NONE;
        // Where only the rules say so, the broker decides: it refuses the log's records, which have no key, if the
        // topic is compacted.
        if (limits.compacted() && limits.origin() == TopicLimits.Origin.KAFKA) {
            throw new ConnectException(
                    "The topic " + log
                            + " is compacted, or would be made so, but gateways need every record of it. Give it cleanup.policy=delete.");
        }
        return true;
    }

    @Override
    public TopicLimits of(String topic) {
        Destination destination = destination(topic);
        TopicLimits limits = catalog.limitsOf(destination.topic());
        return destination.keepsKey() ? limits : limits.uncompacted();
    }

    @Override
    public int partitions(String topic) {
        return catalog.partitionsOf(destination(topic).topic());
    }

    @Override
    public int requestBytes() {
        return requestBytes;
    }

    private Destination destination(String topic) {
        return byTopic.computeIfAbsent(topic, name -> follow(samples.sampleNotification(name)));
    }

    private Destination follow(SourceRecord sample) {
        Optional<SourceRecord> result = transforms.apply(sample);
        return new Destination(
                result.map(SourceRecord::topic).orElse(sample.topic()),
                result.map(record -> String.valueOf(record.key()).contains(String.valueOf(sample.key())))
                        .orElse(false));
    }

    @Override
    public void close() {
        catalog.close();
    }
}
