package io.walnotify;

import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@code walnotify.notify}.
 *
 * @param id unique, and the same whenever this notification is delivered again
 * @param headers the writer's headers; a JSON null is a null value
 * @param pid the process id of the writer's backend
 * @param xid the writer's 32-bit transaction id; zero if unordered
 * @param time the commit time; if unordered, the time when it was read
 * @param relayed whether it is a relay's copy of a stock NOTIFY, and so has the relay's xid and time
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
        Position position)
        implements Event {

    @Override
    public int footprint() {
        int chars = channel.length() + payload.length() + (key == null ? 0 : key.length());
        for (Map.Entry<String, @Nullable String> header : headers.entrySet()) {
            String value = header.getValue();
            chars += 64 + header.getKey().length() + (value == null ? 0 : value.length());
        }
        return 256 + 2 * chars;
    }
}
