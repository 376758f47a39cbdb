package io.walnotify.connect;

import java.time.Duration;

/**
 * Counts the records that Kafka has not acknowledged. The producer's buffer limits their bytes, but Connect keeps
 * about a kilobyte of objects for each, so that small records would fill the heap during an outage.
 */
final class InFlightLimiter {
    private static final int LIMIT = RecordBatcher.ATOMIC_RECORDS;

    private int records;

    synchronized void add(int count) {
        records += count;
    }

    synchronized void remove() {
        if (records-- == LIMIT) {
            notifyAll();
        }
    }

    /** Whether there is room, after waiting for it up to the timeout. */
    @SuppressWarnings("WaitNotInLoop") // The caller is polled in a loop.
    synchronized boolean awaitRoom(Duration timeout) throws InterruptedException {
        if (records >= LIMIT) {
            wait(timeout.toMillis());
        }
        return records < LIMIT;
    }
}
