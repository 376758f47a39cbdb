package io.walnotify.tools.worker;

import io.debezium.engine.DebeziumEngine.ChangeConsumer;
import io.debezium.engine.DebeziumEngine.RecordCommitter;
import io.debezium.engine.RecordChangeEvent;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.topics.TopicCreationRules;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Publishes one batch at a time, on the engine's thread. A batch is marked as processed only when Kafka has
 * acknowledged all of it, so no stored offset is ever ahead of a record, and an outage holds the task back.
 */
final class BatchPublisher implements ChangeConsumer<RecordChangeEvent<SourceRecord>>, AutoCloseable {
    static final int MANY_TOPICS = 100;

    private static final Logger LOG = LoggerFactory.getLogger(BatchPublisher.class);

    private final RecordConverter converter;
    private final TopicCreationRules rules;
    private final KafkaAdmin kafka;
    private final Producer<byte[], byte[]> producer;
    private final Set<String> topics = new HashSet<>();
    private final AtomicReference<@Nullable WalNotifyException> sendFailure = new AtomicReference<>();
    private final Lock publishing = new ReentrantLock();
    private volatile @Nullable Instant busySince;
    private volatile int newTopics;
    private volatile boolean draining;

    BatchPublisher(
            Map<String, Object> settings, RecordConverter converter, TopicCreationRules rules, KafkaAdmin kafka) {
        this.converter = converter;
        this.rules = rules;
        this.kafka = kafka;
        try {
            producer = new KafkaProducer<>(settings);
        } catch (KafkaException e) {
            throw KafkaErrors.explain("set up the producer", e);
        }
    }

    @Override
    public void handleBatch(
            List<RecordChangeEvent<SourceRecord>> batch, RecordCommitter<RecordChangeEvent<SourceRecord>> committer)
            throws InterruptedException {
        publishing.lockInterruptibly();
        try {
            // Neither this batch nor a later one is marked, so the next start reads them again.
            if (draining) {
                return;
            }
            busySince = Instant.now();
            publish(batch);
            for (RecordChangeEvent<SourceRecord> event : batch) {
                committer.markProcessed(event);
            }
        } finally {
            busySince = null;
            newTopics = 0;
            publishing.unlock();
        }
        committer.markBatchFinished();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback takes the result.
    private void publish(List<RecordChangeEvent<SourceRecord>> batch) throws InterruptedException {
        List<ProducerRecord<byte[], byte[]>> records = batch.stream()
                .map(event -> converter.convert(event.record()))
                .filter(Objects::nonNull)
                .toList();
        ensureTopics(records);
        for (ProducerRecord<byte[], byte[]> record : records) {
            String topic = record.topic();
            producer.send(record, (metadata, error) -> {
                if (error != null) {
                    sendFailure.compareAndSet(null, KafkaErrors.explain("publish to " + Printable.quote(topic), error));
                }
            });
            requireNoSendFailure();
        }
        producer.flush();
        requireNoSendFailure();
    }

    /** A topic takes a tenth of a second or more to appear, so those of a batch are made together. */
    private void ensureTopics(List<ProducerRecord<byte[], byte[]>> records) throws InterruptedException {
        List<NewTopic> unseen = records.stream()
                .map(ProducerRecord::topic)
                .filter(topics::add)
                .map(rules::of)
                .toList();
        if (unseen.size() >= MANY_TOPICS) {
            LOG.info(
                    "Delivery waits while {} topics are looked up or made. topic.routes can send many channels to one topic.",
                    unseen.size());
        }
        if (!unseen.isEmpty()) {
            newTopics = unseen.size();
            kafka.ensureTopics(unseen);
        }
    }

    /** How many topics the current batch is the first to write to. */
    int newTopics() {
        return newTopics;
    }

    private void requireNoSendFailure() {
        WalNotifyException first = sendFailure.get();
        if (first != null) {
            throw first;
        }
    }

    /** How long the current batch has waited for Kafka. */
    Duration currentBatchAge() {
        Instant since = busySince;
        return since == null ? Duration.ZERO : Duration.between(since, Instant.now());
    }

    /** Takes no more batches. Returns whether the current one was finished in time. */
    boolean drain(Duration limit) throws InterruptedException {
        draining = true;
        if (!publishing.tryLock(limit.toMillis(), TimeUnit.MILLISECONDS)) {
            return false;
        }
        publishing.unlock();
        return true;
    }

    @Override
    public void close() {
        producer.close(Duration.ZERO);
    }
}
