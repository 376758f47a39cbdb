package io.walnotify.connect;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.log.LogBatch;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gathers the stream's events for the log topic, and cuts them into batches. */
final class LogBuffer {
    /** Events with this footprint make a batch of some tens of kilobytes. */
    private static final int BATCH_FOOTPRINT = 128 * 1024;

    /** More than an atomic transaction can have. Only records that are filtered out or rejected get it this far. */
    private static final long MAX_HELD_FOOTPRINT = 3L * RecordBatcher.ATOMIC_BYTES;

    private final String database;
    private final InstantSource clock;

    /** The events whose other records are still held back. */
    private final List<Event> held = new ArrayList<>();

    private final List<Event> released = new ArrayList<>();
    private long heldFootprint;
    private @Nullable Position end;

    LogBuffer(String database, InstantSource clock) {
        this.database = database;
        this.clock = clock;
    }

    void add(Event event) {
        if (end == null) {
            end = event.position();
        } else {
            // A gateway with a slot does not read other programs' messages, so one on Kafka is given only their
            // positions.
            boolean others = event instanceof Notification sent
                    && sent.published() != null
                    && sent.published().listenChannel() == null;
            held.add(others ? new Progress(event.position()) : event);
            heldFootprint += event.footprint();
        }
    }

    boolean isFull() {
        return heldFootprint > MAX_HELD_FOOTPRINT;
    }

    /** Lets all that has been added go into the next batches. */
    void release() {
        released.addAll(held);
        held.clear();
        heldFootprint = 0;
    }

    /** Whether the next batches would have more than positions. */
    boolean hasNotifications() {
        return released.stream().anyMatch(event -> !(event instanceof Progress));
    }

    /** What has been released. If that is nothing, an empty batch shows that the connector is alive. None before the stream's start. */
    List<LogBatch> take() {
        List<LogBatch> batches = new ArrayList<>();
        for (int next = 0; end != null && (next < released.size() || batches.isEmpty()); ) {
            int first = next;
            for (long footprint = 0; next < released.size() && footprint < BATCH_FOOTPRINT; next++) {
                footprint += released.get(next).footprint();
            }
            LogBatch batch = new LogBatch(database, clock.instant(), end, List.copyOf(released.subList(first, next)));
            batches.add(batch);
            end = batch.end();
        }
        released.clear();
        return batches;
    }
}
