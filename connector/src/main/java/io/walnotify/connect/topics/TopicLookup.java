package io.walnotify.connect.topics;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.CreateTopicsResult;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks Kafka for topics' limits. A missing topic has those with which it would be made, the brokers' defaults included. Where Kafka
 * refuses to say, the creation rules stand in. For one thread at a time.
 */
final class TopicLookup implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TopicLookup.class);
    static final int TIMEOUT_MILLIS = 5000;

    private final Admin admin;
    private final TopicCreationRules rules;
    private final Set<String> neverCompacted;
    private boolean warned;

    /** A missing topic in {@code neverCompacted} that would be compacted is made here, before the host can make it. */
    TopicLookup(Admin admin, TopicCreationRules rules, Set<String> neverCompacted) {
        this.admin = admin;
        this.rules = rules;
        this.neverCompacted = neverCompacted;
    }

    /** It leaves out the topics that have to be asked for again, as when Kafka is away. */
    Map<String, TopicLimits> find(Collection<String> topics) throws InterruptedException {
        Map<String, TopicLimits> found = new HashMap<>();
        List<String> missing = new ArrayList<>();
        List<String> refused = new ArrayList<>();
        var configs = admin.describeConfigs(
                        topics.stream().map(TopicLookup::resource).toList(),
                        new DescribeConfigsOptions().timeoutMs(TIMEOUT_MILLIS))
                .values();
        for (String topic : topics) {
            try {
                found.put(
                        topic,
                        limits(requireNonNull(configs.get(resource(topic))).get()));
            } catch (ExecutionException e) {
                if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                    missing.add(topic);
                } else if (!(e.getCause() instanceof RetriableException)) {
                    warnOnce(topic, e);
                    refused.add(topic);
                }
            }
        }
        Map<String, TopicLimits> expected = expect(missing);
        refused.forEach(topic -> expected.put(topic, rules.limitsOf(topic)));
        for (Map.Entry<String, TopicLimits> topic : expected.entrySet()) {
            String name = topic.getKey();
            if (topic.getValue().compacted() && neverCompacted.contains(name)) {
                createUncompacted(name, topic.getValue()).ifPresent(limits -> found.put(name, limits));
            } else {
                found.put(name, topic.getValue());
            }
        }
        return found;
    }

    /** A creation that is only validated answers with the whole configuration. One partition keeps a large request within bounds. */
    private Map<String, TopicLimits> expect(List<String> missing) throws InterruptedException {
        Map<String, TopicLimits> expected = new HashMap<>();
        CreateTopicsResult trial = admin.createTopics(
                missing.stream()
                        .map(topic -> new NewTopic(topic, 1, rules.of(topic).replicationFactor())
                                .configs(rules.of(topic).configs()))
                        .toList(),
                new CreateTopicsOptions().validateOnly(true).timeoutMs(TIMEOUT_MILLIS));
        for (String topic : missing) {
            try {
                expected.put(topic, limits(trial.config(topic).get()));
            } catch (ExecutionException e) {
                if (e.getCause() instanceof InvalidTopicException) {
                    expected.put(topic, TopicLimits.COLLIDING);
                } else if (!(e.getCause() instanceof RetriableException
                        || e.getCause() instanceof TopicExistsException)) {
                    expected.put(topic, rules.limitsOf(topic));
                }
            }
        }
        return expected;
    }

    private Optional<TopicLimits> createUncompacted(String topic, TopicLimits expected) throws InterruptedException {
        NewTopic rule = rules.of(topic);
        Map<String, String> config = new HashMap<>(rule.configs());
        config.put(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_DELETE);
        try {
            admin.createTopics(List.of(rule.configs(config)), new CreateTopicsOptions().timeoutMs(TIMEOUT_MILLIS))
                    .all()
                    .get();
            return Optional.of(expected.uncompacted());
        } catch (ExecutionException e) {
            boolean justMade =
                    e.getCause() instanceof TopicExistsException && expected.origin() == TopicLimits.Origin.KAFKA;
            return justMade || e.getCause() instanceof RetriableException ? Optional.empty() : Optional.of(expected);
        }
    }

    private void warnOnce(String topic, ExecutionException error) {
        if (!warned) {
            warned = true;
            LOG.warn(
                    "Kafka does not show the settings of {} ({}), so a compacted topic or a low max.message.bytes is known only from "
                            + "topic.creation.*. Grant the producer's Kafka user DescribeConfigs on the connector's topics.",
                    Printable.quote(topic),
                    Printable.escape(String.valueOf(
                            requireNonNullElse(error.getCause(), error).getMessage())));
        }
    }

    private static TopicLimits limits(Config config) {
        return TopicLimits.of(
                TopicLimits.Origin.KAFKA,
                key -> Optional.ofNullable(config.get(key))
                        .map(ConfigEntry::value)
                        .orElse(""));
    }

    private static ConfigResource resource(String topic) {
        return new ConfigResource(ConfigResource.Type.TOPIC, topic);
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
