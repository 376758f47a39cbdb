package io.walnotify.connect.topics;

import io.walnotify.threads.DaemonThreads;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The limits of the topics that a task writes to.
 *
 * <p>A topic is looked up before its first record, for as long as that takes, and again before a record that comes more than
 * {@link #MAX_AGE} after the last answer. That later lookup holds records back only briefly. Lookups have a thread of their own, so
 * that the task can be stopped while Kafka is away. Only the task's thread calls this class.
 */
public final class TopicCatalog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TopicCatalog.class);
    private static final Duration MAX_AGE = Duration.ofSeconds(10);
    private static final Duration RETRY_DELAY = Duration.ofMillis(50);
    private static final int WAITS_PER_WARNING = 120;

    private record Answer(TopicLimits limits, long nanoTime) {}

    private final TopicCreationRules rules;
    private final @Nullable TopicLookup lookup;
    private final @Nullable PartitionCounts partitions;

    /** The first topic that was asked about, among those that Kafka takes for one. */
    private final Map<String, String> spellings = new HashMap<>();

    private final Map<String, Answer> answers = new ConcurrentHashMap<>();
    private final ExecutorService thread = Executors.newSingleThreadExecutor(DaemonThreads.named("walnotify-topics"));
    private @Nullable Future<?> running;
    private long unanswered;

    private TopicCatalog(TopicCreationRules rules, @Nullable Admin admin, Set<String> neverCompacted) {
        this.rules = rules;
        lookup = admin == null ? null : new TopicLookup(admin, rules, neverCompacted);
        partitions = admin == null ? null : new PartitionCounts(admin, rules);
    }

    /**
     * Makes a catalog, without waiting for Kafka.
     *
     * @param admin a client's settings. Without them, every topic is taken to be as the rules would make it
     * @param neverCompacted the topics to make with {@code cleanup.policy=delete}, whatever the rules and the brokers' default say
     */
    public static TopicCatalog open(
            Optional<Map<String, Object>> admin, TopicCreationRules rules, Set<String> neverCompacted) {
        String cause = "the brokers' address is unknown";
        try {
            if (admin.isPresent()) {
                return new TopicCatalog(rules, Admin.create(admin.get()), neverCompacted);
            }
        } catch (KafkaException e) {
            // Its message may quote a password.
            cause = "no client can be made from the producer's settings";
        }
        LOG.warn(
                "Kafka cannot be asked for its topics' settings, since {}. So a compacted topic or a low max.message.bytes is known "
                        + "only from topic.creation.*. Set producer.override.bootstrap.servers, and the login under that prefix.",
                cause);
        return new TopicCatalog(rules, null, neverCompacted);
    }

    /** Whether {@link #limitsOf} is ready for all these topics, after waiting up to the timeout. */
    public boolean await(Collection<String> topics, Duration timeout) throws InterruptedException {
        TopicLookup kafka = lookup;
        if (kafka == null) {
            topics.forEach(topic -> answers.computeIfAbsent(topic, name -> new Answer(rules.limitsOf(name), 0)));
            return true;
        }
        List<String> due = topics.stream().filter(this::isDue).toList();
        if (due.isEmpty()) {
            return true;
        }
        Future<?> request = running;
        if (request == null || request.isDone()) {
            request = thread.submit(() -> ask(kafka, due));
            running = request;
        } else if (answers.keySet().containsAll(topics)) {
            return true;
        }
        try {
            request.get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            LOG.debug("Kafka has not yet shown the settings of {} topics", due.size());
        } catch (ExecutionException e) {
            throw new ConnectException("The topics' settings cannot be read.", e.getCause());
        }
        boolean ready = answers.keySet().containsAll(topics);
        unanswered = ready ? 0 : unanswered + 1;
        if (unanswered % WAITS_PER_WARNING == WAITS_PER_WARNING - 1) {
            LOG.warn(
                    "Delivery waits until Kafka shows the settings of {} topics. Check that its brokers can be reached.",
                    due.size());
        }
        return ready;
    }

    /** Kafka tells of a collision with a topic that exists. One between two that are yet to be made is found here. */
    public TopicLimits limitsOf(String topic) {
        Answer answer = answers.get(topic);
        TopicLimits limits = answer == null ? rules.limitsOf(topic) : answer.limits();
        return limits.origin() == TopicLimits.Origin.COLLISION
                        || spellings
                                .computeIfAbsent(unify(topic), first -> topic)
                                .equals(topic)
                ? limits
                : TopicLimits.COLLIDING;
    }

    /** A topic's name as Kafka compares it with others. */
    public static String unify(String topic) {
        return topic.replace('.', '_');
    }

    /** Whether {@link #partitionsOf} can decide on each topic's highest partition, after waiting up to the timeout. */
    public boolean awaitPartitions(Map<String, Integer> highest, Duration timeout) throws InterruptedException {
        return partitions == null || highest.isEmpty() || partitions.await(highest, timeout);
    }

    /** If Kafka cannot be asked, only the first partition is known to exist. */
    public int partitionsOf(String topic) {
        return partitions == null ? 1 : partitions.of(topic);
    }

    private boolean isDue(String topic) {
        Answer answer = answers.get(topic);
        return answer == null || System.nanoTime() - answer.nanoTime() > MAX_AGE.toNanos();
    }

    private void ask(TopicLookup kafka, List<String> topics) {
        try {
            Map<String, TopicLimits> found = kafka.find(topics);
            found.forEach((topic, limits) -> answers.put(topic, new Answer(limits, System.nanoTime())));
            if (found.size() < topics.size()) {
                Thread.sleep(RETRY_DELAY.toMillis());
            }
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public void close() {
        thread.shutdownNow();
        if (lookup != null) {
            lookup.close();
        }
    }
}
