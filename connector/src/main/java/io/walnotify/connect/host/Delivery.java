package io.walnotify.connect.host;

import java.util.List;
import java.util.function.Supplier;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.TransactionContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How a task's batches are handed to its host: as they are, or each as a Kafka transaction that the producer cannot split. */
public sealed interface Delivery {
    /**
     * The delivery that the host gives.
     *
     * @param boundaries null unless the task chooses where transactions end
     * @throws ConnectException if exactly-once delivery is required, and the host does not give it
     */
    static Delivery of(HostSettings host, @Nullable TransactionContext boundaries) {
        if (boundaries != null) {
            return new ExactlyOnce(host, boundaries);
        }
        if (!host.requiresExactlyOnce()) {
            return new AtLeastOnce();
        }
        // A worker that gives exactly-once delivery would have let the task choose.
        if (host.worker().kind() == Worker.Kind.STANDALONE
                || host.inherited("transaction.boundary").equalsIgnoreCase("connector")) {
            throw new ConnectException(ExactlyOnceCheck.UNAVAILABLE);
        }
        return new ExactlyOnce(host, null);
    }

    /** What a poll returns for a batch. */
    List<SourceRecord> handOver(List<SourceRecord> batch) throws InterruptedException;

    /** Says that the host is done with what was handed over, because it has committed or has stopped the task. */
    void settled();

    <T extends @Nullable Object> T readOffset(Supplier<T> read);

    /** No transactions, or none that the connector knows of. */
    final class AtLeastOnce implements Delivery {
        private AtLeastOnce() {}

        @Override
        public List<SourceRecord> handOver(List<SourceRecord> batch) {
            return batch;
        }

        @Override
        public void settled() {}

        @Override
        public <T extends @Nullable Object> T readOffset(Supplier<T> read) {
            return read.get();
        }
    }

    /** The worker writes records and their offset in one Kafka transaction. */
    final class ExactlyOnce implements Delivery {
        private static final Logger LOG = LoggerFactory.getLogger(Delivery.class);

        private final OffsetReadGate gate = new OffsetReadGate();
        private final SenderBarrier barrier;
        private final @Nullable TransactionContext boundaries;

        private ExactlyOnce(HostSettings host, @Nullable TransactionContext boundaries) {
            this.boundaries = boundaries;
            String clientId =
                    host.producerText("client.id").orElse("connector-producer-" + host.inherited("name") + "-0");
            barrier = new SenderBarrier(clientId);
            if (!barrier.hasFoundSender()) {
                LOG.warn(
                        "The producer's thread was not found, so a race in Kafka 4's producer can split a transaction. "
                                + "Set producer.override.client.id, by which the thread is known.");
            }
        }

        @Override
        public List<SourceRecord> handOver(List<SourceRecord> batch) throws InterruptedException {
            gate.beginTransaction();
            if (boundaries != null) {
                boundaries.commitTransaction();
            }
            return barrier.after(batch);
        }

        @Override
        public void settled() {
            gate.endTransaction();
        }

        @Override
        public <T extends @Nullable Object> T readOffset(Supplier<T> read) {
            return gate.read(read);
        }
    }
}
