package io.walnotify.connect.topics;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.connect.errors.ConnectException;

/**
 * How many partitions topics have, for the events that name one. A producer would wait for ever for a partition that does not exist.
 * A count is asked for again before it rules a partition out, so one that has just been added is found. Only the task's thread calls this.
 */
final class PartitionCounts {
    /** A topic may have been made again, with fewer. */
    private static final Duration MAX_AGE = Duration.ofSeconds(10);

    private record Answer(int count, long nanoTime) {}

    private final Admin admin;
    private final TopicCreationRules rules;
    private final Map<String, Answer> answers = new HashMap<>();
    private final Map<String, CompletableFuture<OptionalInt>> requests = new HashMap<>();

    PartitionCounts(Admin admin, TopicCreationRules rules) {
        this.admin = admin;
        this.rules = rules;
    }

    /** Whether {@link #of} can decide on each topic's highest partition, after waiting up to the timeout. If not, call it again with the same. */
    boolean await(Map<String, Integer> highest, Duration timeout) throws InterruptedException {
        highest.forEach((topic, partition) -> {
            Answer known = answers.get(topic);
            if (known == null
                    || partition >= known.count()
                    || System.nanoTime() - known.nanoTime() > MAX_AGE.toNanos()) {
                requests.computeIfAbsent(topic, this::ask);
            }
        });
        try {
            CompletableFuture.allOf(requests.values().toArray(CompletableFuture<?>[]::new))
                    .get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            return false;
        } catch (ExecutionException e) {
            throw new ConnectException("The topics' partitions cannot be counted.", e.getCause());
        }
        boolean answered =
                requests.values().stream().allMatch(request -> request.join().isPresent());
        requests.forEach((topic, request) ->
                request.join().ifPresent(count -> answers.put(topic, new Answer(count, System.nanoTime()))));
        requests.clear();
        return answered;
    }

    /** Every topic has a first partition. */
    int of(String topic) {
        Answer answer = answers.get(topic);
        return answer == null ? 1 : answer.count();
    }

    /** Empty if it has to be asked for again. */
    private CompletableFuture<OptionalInt> ask(String topic) {
        var options = new DescribeTopicsOptions().timeoutMs(TopicLookup.TIMEOUT_MILLIS);
        return future(requireNonNull(admin.describeTopics(List.of(topic), options)
                        .topicNameValues()
                        .get(topic)))
                .thenApply(
                        description -> OptionalInt.of(description.partitions().size()))
                .exceptionallyCompose(error -> cause(error) instanceof UnknownTopicOrPartitionException
                        ? expect(topic)
                        : CompletableFuture.completedFuture(orElse(error, 1)));
    }

    /** A creation that is only validated shows the brokers' default too. */
    private CompletableFuture<OptionalInt> expect(String topic) {
        NewTopic rule = rules.of(topic);
        var options = new CreateTopicsOptions().validateOnly(true).timeoutMs(TopicLookup.TIMEOUT_MILLIS);
        return future(admin.createTopics(List.of(rule), options).numPartitions(topic))
                .thenApply(OptionalInt::of)
                .exceptionally(error -> orElse(error, Math.max(1, rule.numPartitions())));
    }

    private static OptionalInt orElse(Throwable error, int ifRefused) {
        Throwable cause = cause(error);
        return cause instanceof RetriableException || cause instanceof TopicExistsException
                ? OptionalInt.empty()
                : OptionalInt.of(ifRefused);
    }

    private static Throwable cause(Throwable error) {
        return error instanceof CompletionException ? requireNonNullElse(error.getCause(), error) : error;
    }

    private static <T> CompletableFuture<T> future(KafkaFuture<T> answer) {
        return answer.toCompletionStage().toCompletableFuture();
    }
}
