package io.walnotify.connect;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Groups records into batches of whole PostgreSQL transactions, and adds heartbeats.
 *
 * <p>Connect stores an offset only together with a record. A heartbeat is the record for a position that has none: at
 * the start, or the loss of a new slot would look like a first start, and then whenever the log has moved on without a
 * notification, or the slot would retain that WAL.
 */
final class RecordBatcher {
    /** A transaction is split into several batches only past one of these sizes. */
    static final int ATOMIC_RECORDS = 25_000;

    static final int ATOMIC_BYTES = 16_000_000;
    static final Duration HEARTBEAT_INTERVAL = Duration.ofSeconds(5);

    private final Records records;
    private final Predicate<String> channels;
    private final LongSupplier nanoTime;

    private final List<SourceRecord> currentTransaction = new ArrayList<>();
    private long currentTransactionBytes;
    private @Nullable Position unstored;
    private long heartbeatDue;

    RecordBatcher(Records records, Predicate<String> channels, LongSupplier nanoTime) {
        this.records = records;
        this.channels = channels;
        this.nanoTime = nanoTime;
        this.heartbeatDue = nanoTime.getAsLong();
    }

    /** Takes the next events and returns the records that may be sent, if any. */
    List<SourceRecord> add(List<Event> events) {
        List<SourceRecord> batch = new ArrayList<>();
        for (Event event : events) {
            if (event instanceof Progress || !isWanted(event)) {
                unstored = event.position();
            } else {
                Records.Sized record = records.of(event);
                currentTransaction.add(record.record());
                currentTransactionBytes += record.bytes();
                unstored = null;
            }
            if (!event.position().insideTransaction()
                    || currentTransaction.size() >= ATOMIC_RECORDS
                    || currentTransactionBytes > ATOMIC_BYTES) {
                batch.addAll(currentTransaction);
                currentTransaction.clear();
                currentTransactionBytes = 0;
            }
        }
        long now = nanoTime.getAsLong();
        // A reconnect reports a position inside the open transaction. Storing it would skip the records held here.
        if (batch.isEmpty() && currentTransaction.isEmpty() && unstored != null && now - heartbeatDue >= 0) {
            batch.add(records.heartbeat(unstored));
            unstored = null;
        }
        if (!batch.isEmpty()) {
            heartbeatDue = now + HEARTBEAT_INTERVAL.toNanos();
        }
        return batch;
    }

    private boolean isWanted(Event event) {
        if (event instanceof Notification notification) {
            return channels.test(notification.channel());
        }
        return !(event instanceof Gap gap) || channels.test(gap.channel());
    }
}
