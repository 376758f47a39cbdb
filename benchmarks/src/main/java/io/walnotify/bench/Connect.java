package io.walnotify.bench;

import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Kafka;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** A broker, and one worker that has both plugins. */
final class Connect {
    private final Stage stage;
    private final boolean exactlyOnce;
    final Kafka kafka;
    final ConnectWorker worker;
    private int slots;

    Connect(Stage stage, boolean exactlyOnce, String... jvmOptions) {
        this.stage = stage;
        this.exactlyOnce = exactlyOnce;
        kafka = stage.sandbox.kafka();
        worker = stage.sandbox.connect(
                kafka,
                ConnectWorker.Options.of(
                                Checkout.connectorZip(),
                                Checkout.root().resolve("benchmarks/target/debezium-connector-postgres"))
                        .withExactlyOnce(exactlyOnce)
                        .withJvmOptions("-Xms1g", "-Xmx1g")
                        .withJvmOptions(jvmOptions)
                        .withJvmOptions(stage.method.jvmOptions().toArray(String[]::new)));
        stage.parts().putAll(Map.of("Broker", kafka.pid(), "Worker", worker.pid()));
    }

    String newSlot() {
        String name = "slot" + ++slots;
        stage.execute("SELECT pg_create_logical_replication_slot('" + name + "', 'pgoutput')");
        return name;
    }

    String copyOf(String slot, String plugin) {
        String name = "slot" + ++slots;
        stage.execute(
                "SELECT pg_copy_logical_replication_slot('" + slot + "', '" + name + "', false, '" + plugin + "')");
        return name;
    }

    /** Returns at the moment when the connector has taken the slot. */
    Deployment deploy(Source source, String slot) throws IOException {
        return deploy(source, slot, Map.of());
    }

    Deployment deploy(Source source, String slot, Map<String, String> settings) throws IOException {
        try (Admin admin = kafka.admin()) {
            admin.createTopics(List.of(new NewTopic(source.topic(slot), 1, (short) 1)))
                    .all()
                    .toCompletionStage()
                    .toCompletableFuture()
                    .join();
        }
        Deployment deployment = new Deployment(source, slot);
        try (Connection connection = stage.primary.connect(Stage.DATABASE);
                PreparedStatement taken = connection.prepareStatement(
                        "SELECT FROM pg_replication_slots WHERE active AND slot_name = '" + slot + "'")) {
            CompletableFuture<?> deploying = worker(source, slot, settings);
            Stage.await(() -> {
                try (ResultSet rows = taken.executeQuery()) {
                    deploying.getNow(null);
                    return rows.next();
                }
            });
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        return deployment;
    }

    private CompletableFuture<?> worker(Source source, String slot, Map<String, String> settings) throws IOException {
        Map<String, String> config = source.config(stage.primary, slot, exactlyOnce);
        config.putAll(settings);
        return CompletableFuture.runAsync(() -> worker.deploy(slot, config));
    }

    /** A connector, and a {@code read_committed} consumer of its topic. Closing it removes connector, slot and topic. */
    final class Deployment implements AutoCloseable {
        private final Source source;
        private final String name;
        private final KafkaConsumer<String, String> consumer = kafka.consumer();
        private final Receiver receiver = new Receiver();

        private Deployment(Source source, String name) {
            this.source = source;
            this.name = name;
            TopicPartition partition = new TopicPartition(source.topic(name), 0);
            consumer.assign(List.of(partition));
            consumer.position(partition);
        }

        /** Reads so many records on the caller's thread, and returns that number. */
        long readFromTheStart(int count) {
            Ledger ledger = new Ledger(1);
            consumer.seekToBeginning(consumer.assignment());
            for (int read = 0; read < count; ) {
                ConsumerRecords<String, String> records = consumer.poll(Duration.ofMillis(100));
                records.forEach(record -> ledger.arrived(source.stamp(record.value()), 0));
                read += records.count();
            }
            ledger.requireAll(0, count);
            return count;
        }

        Receiver consume(Ledger ledger) {
            receiver.start(() -> consumer.poll(Duration.ofMillis(100))
                    .forEach(record -> receiver.arrived(source.stamp(record.value()), 0, ledger)));
            return receiver;
        }

        @Override
        public void close() {
            try (consumer) {
                receiver.close();
            }
            worker.delete(name);
            Stage.await(() -> stage.primary.query(
                            Stage.DATABASE,
                            "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active AND slot_name = '"
                                    + name + "'")
                    != null);
            // Or the kernel would write its pages out during a later run.
            try (Admin admin = kafka.admin()) {
                admin.deleteTopics(List.of(source.topic(name)))
                        .all()
                        .toCompletionStage()
                        .toCompletableFuture()
                        .join();
            }
        }
    }
}
