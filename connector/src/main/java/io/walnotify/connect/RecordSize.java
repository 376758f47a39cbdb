package io.walnotify.connect;

import io.walnotify.Notification;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An upper bound on what a notification takes in Kafka. Converters run after the task, which cannot see their output,
 * so text counts as JSON would escape it: two bytes for a quote, and six for a control character.
 *
 * @param rawPayload whether the value converter is known to write the payload as it is
 */
record RecordSize(ValueFormat format, boolean rawPayload) {
    /** The record's framing, its id, and the names of walnotify's headers. */
    private static final int FRAMING = 256;

    /** What JsonConverter puts around a string when it includes the schema. */
    private static final int STRING_SCHEMA = 64;

    private static final int ENVELOPE_SCHEMA = 1024;

    long of(Notification notification) {
        long channel = bytes(notification.channel(), true);
        long attributes =
                channel + (notification.key() == null ? channel : bytes(notification.key(), true)) + 4 * STRING_SCHEMA;
        for (Map.Entry<String, @Nullable String> header : notification.headers().entrySet()) {
            attributes += STRING_SCHEMA + bytes(header.getKey(), true) + bytes(header.getValue(), true);
        }
        return format == ValueFormat.ENVELOPE
                ? FRAMING + ENVELOPE_SCHEMA + 2 * attributes + bytes(notification.payload(), true)
                : FRAMING + attributes + bytes(notification.payload(), !rawPayload);
    }

    private static long bytes(@Nullable String text, boolean escaped) {
        if (text == null) {
            return 0;
        }
        long bytes = text.length();
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Character.isSurrogate(c)) {
                // Some versions of Jackson write each half of a pair as an escape.
                bytes += escaped ? 5 : 1;
            } else if (c >= 0x80) {
                bytes += c < 0x800 ? 1 : 2;
            } else if (escaped && (c < ' ' || c == '"' || c == '\\')) {
                bytes += "\"\\\b\f\n\r\t".indexOf(c) >= 0 ? 1 : 5;
            }
        }
        return bytes;
    }
}
