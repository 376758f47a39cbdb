package io.walnotify;

import java.time.Instant;

/**
 * A record under walnotify's prefix that is not a notification. Any role can write one, so the stream goes on.
 *
 * @param excerpt the start of the record, with bytes outside printable ASCII escaped
 */
public record Rejection(String id, String reason, String excerpt, Instant time, Position position) implements Event {
    @Override
    public int footprint() {
        return 256 + 2 * (reason.length() + excerpt.length());
    }
}
