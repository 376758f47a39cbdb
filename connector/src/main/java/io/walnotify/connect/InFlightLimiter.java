package io.walnotify.connect;

import java.time.Duration;
import java.util.List;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Counts the records that Kafka has not acknowledged. The producer's buffer limits their bytes, but Connect keeps
 * about a kilobyte of objects for each, so that small records would fill the heap during an outage.
 */
final class InFlightLimiter {
    private static final int LIMIT = RecordBatcher.ATOMIC_RECORDS;

    /** Parsed JSON counts as one more record for each so many of its names and values. */
    private static final int PARTS_OF_A_RECORD = 20;

    private int records;

    synchronized void add(List<SourceRecord> batch) {
        for (SourceRecord record : batch) {
            records += weight(record);
        }
    }

    synchronized void remove(SourceRecord record) {
        boolean wasFull = records >= LIMIT;
        records -= weight(record);
        if (wasFull && records < LIMIT) {
            notifyAll();
        }
    }

    private static int weight(SourceRecord record) {
        return record instanceof NotificationRecord own ? 1 + own.parts() / PARTS_OF_A_RECORD : 1;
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
