package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.history.QueuePoint;
import io.walnotify.hub.named.Progress;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a listener's {@link Progress} off what it has yet to be handed, so that a delivery need note nothing. For its listener's thread. */
final class ProgressGauge {
    private final Hub hub;
    private final Reader reader;
    private final LogPlace place;
    private int lastBehind;

    ProgressGauge(Hub hub, Reader reader) {
        this.hub = hub;
        this.reader = reader;
        place = reader.place;
    }

    /** On how many channels it was behind at its last progress. */
    int lastBehind() {
        return lastBehind;
    }

    /** Null if that is not known. {@code eachAlone} get places of their own even where they have caught up. */
    @Nullable
    Progress progress(Set<String> eachAlone) {
        return hub.get(state -> {
            if (!reader.isIntact() || hub.availability.outage() != null) {
                return null;
            }
            Progress.Point end = new Progress.Point(state.log.end(), hub.places.atEnd(state, null));
            Map<String, Long> behind = behind();
            lastBehind = behind.size();
            eachAlone.forEach(channel -> behind.putIfAbsent(channel, end.sequence()));
            Map<String, Progress.Point> others = behind.isEmpty() ? Map.of() : new HashMap<>();
            behind.forEach(
                    (channel, sequence) -> others.put(channel, new Progress.Point(sequence, placeOf(state, channel))));
            return new Progress(end, others, reader.delivered());
        });
    }

    /** The channels on which it has yet to be handed something, each with the sequence number up to which it has been handed all. */
    private Map<String, Long> behind() {
        Resumption resumption = reader.resumption();
        Map<String, Long> behind = new HashMap<>(0);
        place.firstUnread().forEach(entry -> behind.putIfAbsent(entry.name(), entry.sequence - 1));
        if (resumption != null) {
            resumption.channels().forEach(channel -> behind.put(channel, -1L));
        }
        return behind;
    }

    /** Up to where it has been handed one channel. Call it under the hub's lock. */
    Place placeOf(HubState state, String channel) {
        Resumption resumption = reader.resumption();
        Entry next = place.firstUnread(channel);
        Entry nextStock = place.firstUnread(NotificationLog.uncopied(channel));
        Position wal = resumption != null && reader.readsFromHistory(channel)
                ? resumption.positionOf(channel)
                : next == null ? state.end().wal() : next.walBefore;
        QueuePoint point = nextStock == null
                ? hub.places.point(state.end().queue(), state.log.end(), state.queue.lastOf(channel))
                : hub.places.point(nextStock.queueBefore, nextStock.sequence - 1, nextStock.previous);
        return hub.places.place(wal, point, hub.clocks.now());
    }
}
