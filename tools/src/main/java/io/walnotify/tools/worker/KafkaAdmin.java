package io.walnotify.tools.worker;

import static java.util.Objects.requireNonNull;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.tools.settings.WorkerSettings;
import java.time.Duration;
import java.util.List;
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
        Set<AclOperation> allowed = ensureTopic(topic).authorizedOperations();
        if (allowed != null && !allowed.containsAll(Set.of(AclOperation.READ, AclOperation.WRITE))) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.PRIVILEGE,
                    "Cannot keep the offset in " + Printable.quote(topic.name())
                            + ". Grant the Kafka user Read and Write on that topic.");
        }
    }

    /** Creates the topic if it is missing, so an existing one needs no Create right. It retries through an outage. */
    TopicDescription ensureTopic(NewTopic topic) throws InterruptedException {
        var options = new DescribeTopicsOptions().includeAuthorizedOperations(true);
        while (true) {
            try {
                return requireNonNull(admin.describeTopics(List.of(topic.name()), options)
                        .allTopicNames()
                        .get()
                        .get(topic.name()));
            } catch (ExecutionException e) {
                if (e.getCause() instanceof UnknownTopicOrPartitionException) {
                    create(topic);
                } else {
                    requireTransient(topic, e);
                }
            }
            Thread.sleep(RETRY_DELAY.toMillis());
        }
    }

    private void create(NewTopic topic) throws InterruptedException {
        try {
            admin.createTopics(List.of(topic)).all().get();
        } catch (ExecutionException e) {
            requireTransient(topic, e);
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
