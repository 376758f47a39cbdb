package io.walnotify.it.faults;

import io.walnotify.sandbox.Kafka;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** A {@code read_committed} consumer that reads the channels' topics all through the run. */
final class TopicReader implements AutoCloseable {
    private record Received(Note note, long offset) {}

    private final Kafka kafka;
    private final Map<TopicPartition, List<Received>> received = new HashMap<>();
    private final Map<String, Integer> latest = new ConcurrentHashMap<>();
    private final KafkaConsumer<String, String> consumer;
    private final Loop loop;

    TopicReader(Kafka kafka, String prefix) {
        this.kafka = kafka;
        for (String channel : Note.CHANNELS) {
            received.put(new TopicPartition(prefix + '.' + channel, 0), new ArrayList<>());
            latest.put(channel, 0);
        }
        consumer = kafka.consumer();
        consumer.assign(received.keySet());
        loop = new Loop(Duration.ofMillis(100), this::drain);
    }

    /** The highest transaction id that every topic has reached. */
    int latest() {
        loop.check();
        return Collections.min(latest.values());
    }

    /** Stops, and gives the records, each topic's in order. */
    List<Published> finish() throws IOException {
        loop.close();
        List<Published> published = new ArrayList<>();
        for (var partition : received.entrySet()) {
            NavigableMap<Long, Long> transactions = transactionsByOffset(partition.getKey());
            Map<Long, Long> nextOffsets = new HashMap<>();
            for (Received record : partition.getValue()) {
                long transaction = transactions.floorEntry(record.offset()).getValue();
                Long expected = nextOffsets.put(transaction, record.offset() + 1);
                if (expected != null && expected != record.offset()) {
                    throw new AssertionError("An epoch spans a marker, so it names no one transaction: " + record);
                }
                published.add(new Published(record.note(), transaction));
            }
        }
        return published;
    }

    private void drain() {
        ConsumerRecords<String, String> records;
        do {
            records = consumer.poll(Duration.ofMillis(5));
            for (ConsumerRecord<String, String> record : records) {
                String channel = record.topic().substring(record.topic().indexOf('.') + 1);
                Note note = Note.parse(channel, record.value());
                received.get(new TopicPartition(record.topic(), record.partition()))
                        .add(new Received(note, record.offset()));
                latest.merge(channel, note.transaction(), Math::max);
            }
        } while (records.count() > 100);
    }

    /**
     * A consumer is not told which transaction wrote a record, but the broker's files show it: since Kafka 4 a
     * producer has a new epoch for each.
     */
    private NavigableMap<Long, Long> transactionsByOffset(TopicPartition partition) throws IOException {
        NavigableMap<Long, Long> transactions = new TreeMap<>();
        try (var segments = Files.newDirectoryStream(kafka.dataDirectory().resolve(partition.toString()), "*.log")) {
            for (Path segment : segments) {
                for (var batch : MemoryRecords.readableRecords(ByteBuffer.wrap(Files.readAllBytes(segment)))
                        .batches()) {
                    transactions.put(batch.baseOffset(), batch.producerId() << Short.SIZE | batch.producerEpoch());
                }
            }
        }
        return transactions;
    }

    @Override
    public void close() {
        loop.close();
        consumer.close();
    }
}
