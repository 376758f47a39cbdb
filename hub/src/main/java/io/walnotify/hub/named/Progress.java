package io.walnotify.hub.named;

import io.walnotify.hub.history.Place;
import java.util.Map;

/**
 * How far a listener had been handed its channels at one moment.
 *
 * @param end the end of the hub's log, which it had reached on every channel but those in {@code others}
 * @param delivered how many notifications it had been handed
 */
public record Progress(Point end, Map<String, Point> others, long delivered) {
    /** A place, and the sequence number up to which the hub's log is before it. That is negative for a place in the WAL's history. */
    public record Point(long sequence, Place place) {}

    /** For a channel that it was listening to at that moment. */
    Point of(String channel) {
        return others.getOrDefault(channel, end);
    }

    /** The sequence number that it had reached on every channel. */
    long least() {
        return others.values().stream().mapToLong(Point::sequence).reduce(end.sequence(), Math::min);
    }
}
