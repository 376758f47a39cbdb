package io.walnotify.sandbox.demo;

import static java.util.stream.Collectors.toSet;

import io.walnotify.sandbox.Kafka;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** A plain Kafka consumer of all the connector's topics. It reads each from its start, as soon as it appears. */
final class Subscriber implements AutoCloseable {
    private static final Duration POLL = Duration.ofMillis(200);

    private final KafkaConsumer<String, String> consumer;
    private final SampleConnector connector;
    private boolean heardHeartbeat;

    Subscriber(Kafka kafka, SampleConnector connector) {
        this.consumer = kafka.consumer();
        this.connector = connector;
    }

    /** What has arrived since the last call, heartbeats aside. Waits briefly if there is nothing. */
    List<Message> poll() {
        Set<TopicPartition> partitions = partitions();
        var messages = new ArrayList<Message>();
        if (partitions.isEmpty()) {
            return messages;
        }
        if (!partitions.equals(consumer.assignment())) {
            consumer.assign(partitions);
        }
        for (var record : consumer.poll(POLL)) {
            if (record.topic().equals(connector.heartbeatTopic())) {
                heardHeartbeat = true;
            } else {
                messages.add(new Message(record.topic(), String.valueOf(record.value())));
            }
        }
        return messages;
    }

    boolean heardHeartbeat() {
        return heardHeartbeat;
    }

    @Override
    public void close() {
        consumer.close();
    }

    private Set<TopicPartition> partitions() {
        return consumer.listTopics().values().stream()
                .flatMap(List::stream)
                .filter(partition -> partition.topic().startsWith(connector.prefix()))
                .map(partition -> new TopicPartition(partition.topic(), partition.partition()))
                .collect(toSet());
    }
}
