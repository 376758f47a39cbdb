package io.walnotify.connect;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.log.LogBatch;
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
 * <p>Connect stores an offset only together with a record that it writes. The task cannot know which records a
 * transform will drop, so only a heartbeat is sure to store one. There is a heartbeat at the start, or the loss of a new
 * slot would look like a first start, and then at intervals while the position moves, or the slot would retain WAL.
 *
 * <p>An exactly-once worker also holds on to dropped records, unacknowledged, until it next writes one. So a heartbeat
 * follows at once when a full batch's worth of records has gone without one.
 *
 * <p>The log topic, if there is one, gets all the events of each batch, whether or not their channels are published. It gets a
 * record every second even when there are none, from which a gateway knows that it is not missing any.
 */
final class RecordBatcher {
    /** A transaction is split into several batches only past one of these sizes. */
    static final int ATOMIC_RECORDS = 25_000;

    static final int ATOMIC_BYTES = 16_000_000;
    static final Duration HEARTBEAT_INTERVAL = Duration.ofSeconds(5);

    static final Duration LOG_INTERVAL = Duration.ofSeconds(1);

    private final Records records;
    private final @Nullable LogBuffer log;
    private final Predicate<String> channels;
    private final LongSupplier nanoTime;

    private final List<SourceRecord> currentTransaction = new ArrayList<>();
    private long currentTransactionBytes;

    /** The position up to which every record has been returned, if no heartbeat has carried it yet. */
    private @Nullable Position unstored;

    private int recordsSinceHeartbeat;
    private long bytesSinceHeartbeat;
    private long heartbeatDue;
    private long logDue;

    RecordBatcher(Records records, @Nullable LogBuffer log, Predicate<String> channels, LongSupplier nanoTime) {
        this.log = log;
        this.records = records;
        this.channels = channels;
        this.nanoTime = nanoTime;
        this.heartbeatDue = nanoTime.getAsLong();
        this.logDue = heartbeatDue;
    }

    /** Takes the next events and returns the records that may be sent, if any. {@code connected} is the stream's state. */
    List<SourceRecord> add(List<Event> events, boolean connected) {
        List<Event> wanted = new ArrayList<>(events.size());
        for (Event event : events) {
            wanted.add(isWanted(event) ? event : new Progress(event.position()));
            if (wanted.get(wanted.size() - 1) instanceof Notification notification) {
                records.claimTopic(notification);
            }
        }
        List<SourceRecord> batch = new ArrayList<>();
        for (int i = 0; i < events.size(); i++) {
            if (log != null) {
                log.add(events.get(i));
            }
            add(wanted.get(i), batch);
        }
        long now = nanoTime.getAsLong();
        if (unstored != null && (now - heartbeatDue >= 0 || isFull(recordsSinceHeartbeat, bytesSinceHeartbeat))) {
            batch.add(records.heartbeat(unstored));
            unstored = null;
            recordsSinceHeartbeat = 0;
            bytesSinceHeartbeat = 0;
            heartbeatDue = now + HEARTBEAT_INTERVAL.toNanos();
        }
        if (log != null && (!batch.isEmpty() || log.hasNotifications() || (connected && now - logDue >= 0))) {
            List<LogBatch> logged = log.take();
            batch.addAll(
                    0,
                    logged.stream()
                            .flatMap(each -> records.log(each, logged.get(0).from()).stream())
                            .toList());
            logDue = now + LOG_INTERVAL.toNanos();
        }
        return batch;
    }

    private void add(Event event, List<SourceRecord> batch) {
        if (!(event instanceof Progress)) {
            Records.Sized record = records.of(event);
            currentTransaction.add(record.record());
            currentTransactionBytes += record.bytes();
        }
        if (!event.position().insideTransaction()
                || isFull(currentTransaction.size(), currentTransactionBytes)
                || (log != null && log.isFull())) {
            batch.addAll(currentTransaction);
            recordsSinceHeartbeat += currentTransaction.size();
            bytesSinceHeartbeat += currentTransactionBytes;
            currentTransaction.clear();
            currentTransactionBytes = 0;
        }
        // A position inside the open transaction, as a reconnect reports one, would skip the records held here.
        if (currentTransaction.isEmpty()) {
            unstored = event.position();
            if (log != null) {
                log.release();
            }
        }
    }

    private static boolean isFull(int records, long bytes) {
        return records >= ATOMIC_RECORDS || bytes > ATOMIC_BYTES;
    }

    private boolean isWanted(Event event) {
        if (event instanceof Notification notification) {
            return channels.test(notification.channel());
        }
        return !(event instanceof Gap gap) || channels.test(gap.channel());
    }
}
