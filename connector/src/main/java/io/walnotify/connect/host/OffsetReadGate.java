package io.walnotify.connect.host;

import java.util.function.Supplier;
import org.apache.kafka.connect.errors.ConnectException;
import org.jspecify.annotations.Nullable;

/**
 * Makes reads of the stored offset and Kafka transactions take turns.
 *
 * <p>An exactly-once worker starts each read by flushing the task's producer. Inside a transaction that would undo the long linger,
 * which keeps a record outstanding until the offset has joined it. A read goes first, but holds a transaction back only until it has
 * flushed and waits for Kafka's answer, which may take long.
 */
final class OffsetReadGate {
    private final Object lock = new Object();
    private boolean transactionOpen;
    private @Nullable Thread reader;
    private boolean reading;

    /** For one thread at a time. */
    <T extends @Nullable Object> T read(Supplier<T> read) {
        try {
            synchronized (lock) {
                reader = Thread.currentThread();
                while (transactionOpen) {
                    lock.wait();
                }
                reading = true;
            }
            return read.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new ConnectException("Interrupted while waiting to read the offset", e);
        } finally {
            synchronized (lock) {
                reader = null;
                reading = false;
                lock.notifyAll();
            }
        }
    }

    void beginTransaction() throws InterruptedException {
        synchronized (lock) {
            while (!transactionOpen && reader != null && !(reading && reader.getState() == Thread.State.WAITING)) {
                lock.wait(1);
            }
            transactionOpen = true;
        }
    }

    void endTransaction() {
        synchronized (lock) {
            transactionOpen = false;
            lock.notifyAll();
        }
    }
}
