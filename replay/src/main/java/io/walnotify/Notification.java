package io.walnotify;

import static java.util.Objects.requireNonNullElse;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code walnotify.notify} or {@code walnotify.publish}.
 *
 * @param id unique, and the same whenever this notification is delivered again
 * @param headers the writer's headers; a JSON null is a null value
 * @param pid the process id of the writer's backend
 * @param xid the writer's 32-bit transaction id; zero if unordered
 * @param time the commit time; if unordered, the time when it was read
 * @param relayed whether it is a relay's copy of a stock NOTIFY, and so has the relay's xid and time
 * @param published null unless it is an event
 */
public record Notification(
        String id,
        String channel,
        String payload,
        @Nullable String key,
        Map<String, @Nullable String> headers,
        int pid,
        long xid,
        Instant time,
        boolean ordered,
        boolean relayed,
        Position position,
        @Nullable Published published)
        implements Event {
    /** A signal, as {@code walnotify.notify} and NOTIFY send it. */
    public Notification(
            String id,
            String channel,
            String payload,
            @Nullable String key,
            Map<String, @Nullable String> headers,
            int pid,
            long xid,
            Instant time,
            boolean ordered,
            boolean relayed,
            Position position) {
        this(id, channel, payload, key, headers, pid, xid, time, ordered, relayed, position, null);
    }

    /** What its value is. A signal's is text. */
    public Published.Type type() {
        return published == null ? Published.Type.TEXT : published.type();
    }

    /** The bytes that were published, or the text in UTF-8. Null for a tombstone. */
    public byte @Nullable [] value() {
        return type() == Published.Type.TOMBSTONE ? null : type().bytesOf(payload);
    }

    /** The Kafka partition that the writer has named, if it has. */
    public @Nullable Integer partition() {
        return published == null ? null : published.partition();
    }

    /** The name under which LISTEN hears it, which is the channel unless that is too long for an identifier. */
    public String listenChannel() {
        return published == null ? channel : requireNonNullElse(published.listenChannel(), channel);
    }

    @Override
    public int footprint() {
        int chars = channel.length() + payload.length() + (key == null ? 0 : key.length());
        for (Map.Entry<String, @Nullable String> header : headers.entrySet()) {
            String value = header.getValue();
            chars += 64 + header.getKey().length() + (value == null ? 0 : value.length());
        }
        return (published == null ? 256 : 512) + 2 * chars;
    }
}
