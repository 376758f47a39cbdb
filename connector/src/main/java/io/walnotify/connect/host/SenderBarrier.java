package io.walnotify.connect.host;

import java.util.AbstractList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Keeps a commit from overtaking its transaction's records in Kafka 4's producer.
 *
 * <p>The producer's sender thread first looks whether any record is outstanding, and then whether a commit is queued. If it is paused
 * between the two while the task hands over more records and commits, it sends the commit without them. So once the last record has
 * been handed over, the task waits until the sender is anywhere but between those two steps. Whatever the sender finds after that
 * includes every record.
 *
 * <p>Connect does not call the task between a batch's last record and its commit, except to ask the batch's iterator for more. A second
 * poll would not do, since Connect may pause the task before it, with the transaction open.
 */
final class SenderBarrier {
    private static final String THREAD = "kafka-producer-network-thread | ";
    private static final String BOTH_STEPS = "maybeSendAndPollTransactionalRequest";

    /** The same method also waits for the network, but never between the two steps. */
    private static final String NETWORK = "org.apache.kafka.clients.NetworkClient";

    private final List<Thread> senders;

    /** Connect makes the producer before it starts the task. */
    SenderBarrier(String clientId) {
        senders = Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals(THREAD + clientId))
                .toList();
    }

    boolean hasFoundSender() {
        return !senders.isEmpty();
    }

    /** The same records, in a list whose iteration ends only when it is safe to commit. */
    List<SourceRecord> after(List<SourceRecord> batch) {
        return new AbstractList<>() {
            @Override
            public SourceRecord get(int index) {
                return batch.get(index);
            }

            @Override
            public int size() {
                return batch.size();
            }

            /** Connect goes on with the rest of a batch after an error that it can retry. */
            @Override
            public List<SourceRecord> subList(int from, int to) {
                return after(batch.subList(from, to));
            }

            @Override
            public Iterator<SourceRecord> iterator() {
                return awaitingAtItsEnd(batch.iterator());
            }
        };
    }

    private Iterator<SourceRecord> awaitingAtItsEnd(Iterator<SourceRecord> records) {
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                while (!records.hasNext() && senders.stream().anyMatch(SenderBarrier::mayBeBetweenSteps)) {
                    LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(200));
                }
                return records.hasNext();
            }

            @Override
            public SourceRecord next() {
                return records.next();
            }
        };
    }

    private static boolean mayBeBetweenSteps(Thread sender) {
        return Arrays.stream(sender.getStackTrace())
                .takeWhile(frame -> !frame.getClassName().startsWith(NETWORK))
                .anyMatch(frame -> frame.getMethodName().equals(BOTH_STEPS));
    }
}
