package io.walnotify.tools.worker;

import static java.util.Objects.requireNonNull;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.tools.settings.WorkerSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Checks that Kafka can be reached, and creates topics. */
final class KafkaAdmin implements AutoCloseable {
    private static final int REQUEST_TIMEOUT_MILLIS = 10_000;
    private static final Duration RETRY_DELAY = Duration.ofMillis(100);

    /** The controller refuses a request that would make more than 10,000 partitions. */
    private static final int TOPICS_PER_REQUEST = 50;

    private final String name;
    private final Admin admin;

    KafkaAdmin(WorkerSettings settings) {
        name = "Kafka at " + Printable.escape(settings.get("bootstrap.servers"));
        try {
            admin = Admin.create(settings.admin());
        } catch (KafkaException e) {
            throw KafkaErrors.explain("use " + name, e);
        }
    }

    void requireReachable() throws InterruptedException {
        try {
            admin.describeCluster(new DescribeClusterOptions().timeoutMs(REQUEST_TIMEOUT_MILLIS))
                    .clusterId()
                    .get();
        } catch (ExecutionException e) {
            throw KafkaErrors.explain("use " + name, e);
        }
    }

    /** The engine carries on when it cannot store an offset, and the slot would retain WAL without end. */
    void requireOffsetsTopic(NewTopic topic) throws InterruptedException {
        Set<AclOperation> allowed =
                requireNonNull(ensureTopics(List.of(topic)).get(topic.name())).authorizedOperations();
        if (allowed != null && !allowed.containsAll(Set.of(AclOperation.READ, AclOperation.WRITE))) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.PRIVILEGE,
                    "Cannot keep the offset in " + Printable.quote(topic.name())
                            + ". Grant the Kafka user Read and Write on that topic.");
        }
    }

    /** Creates the topics that are missing, so an existing one needs no Create right. It retries through an outage. */
    Map<String, TopicDescription> ensureTopics(Collection<NewTopic> topics) throws InterruptedException {
        Map<String, TopicDescription> ready = new HashMap<>();
        var options = new DescribeTopicsOptions().includeAuthorizedOperations(true);
        while (true) {
            List<NewTopic> waiting = topics.stream()
                    .filter(topic -> !ready.containsKey(topic.name()))
                    .toList();
            var descriptions = admin.describeTopics(
                            waiting.stream().map(NewTopic::name).toList(), options)
                    .topicNameValues();
            List<NewTopic> missing = new ArrayList<>();
            for (NewTopic topic : waiting) {
                try {
                    ready.put(
                            topic.name(),
                            requireNonNull(descriptions.get(topic.name())).get());
                } catch (ExecutionException e) {
                    if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                        missing.add(topic);
                    } else {
                        requireTransient(topic, e);
                    }
                }
            }
            if (ready.size() == topics.size()) {
                return ready;
            }
            for (int i = 0; i < missing.size(); i += TOPICS_PER_REQUEST) {
                create(missing.subList(i, Math.min(missing.size(), i + TOPICS_PER_REQUEST)));
            }
            Thread.sleep(RETRY_DELAY.toMillis());
        }
    }

    private void create(List<NewTopic> topics) throws InterruptedException {
        var results = admin.createTopics(topics).values();
        for (NewTopic topic : topics) {
            try {
                requireNonNull(results.get(topic.name())).get();
            } catch (ExecutionException e) {
                requireTransient(topic, e);
            }
        }
    }

    private static void requireTransient(NewTopic topic, ExecutionException error) {
        if (!(error.getCause() instanceof RetriableException || error.getCause() instanceof TopicExistsException)) {
            throw KafkaErrors.explain("create the topic " + Printable.quote(topic.name()), error);
        }
    }

    @Override
    public String toString() {
        return name;
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
    }
}
