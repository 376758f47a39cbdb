package io.walnotify.connect;

import io.walnotify.Notification;
import io.walnotify.connect.value.TextSize;
import io.walnotify.connect.value.Value;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An upper bound on what a record takes in Kafka. Converters run after the task, which cannot see their output, so text counts as
 * JSON would escape it.
 */
final class RecordSize {
    /** The record's framing, its id, and the names of walnotify's headers. */
    private static final int FRAMING = 256;

    /** What JsonConverter puts around a string when it includes the schema. */
    private static final int STRING_SCHEMA = 64;

    private RecordSize() {}

    /** {@code headers} are all but walnotify's own two. */
    static long of(Notification notification, Map<String, @Nullable String> headers, Value value) {
        long channel = TextSize.escaped(notification.channel());
        long bytes = FRAMING
                + 4 * STRING_SCHEMA
                + channel
                + (notification.key() == null ? channel : TextSize.escaped(notification.key()));
        for (Map.Entry<String, @Nullable String> header : headers.entrySet()) {
            bytes += STRING_SCHEMA + TextSize.escaped(header.getKey()) + TextSize.escaped(header.getValue());
        }
        return bytes + value.bytes();
    }
}
