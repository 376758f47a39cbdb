package io.walnotify;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Notification} has besides if it is an event: a call of {@code walnotify.publish}, or another program's message.
 *
 * @param partition the Kafka partition that the writer has named
 * @param listenChannel the channel as LISTEN cuts it, to 63 bytes of the database's encoding. Null for another program's message,
 *     which no listener hears
 */
public record Published(
        Type type, @Nullable Integer partition, @Nullable String listenChannel) {
    /** The longest channel of an event, in bytes of UTF-8. */
    public static final int MAX_CHANNEL_BYTES = 200;

    /** What the value is, and so how {@link Notification#payload} shows it. Their order is part of notify-data format 2. */
    public enum Type {
        /** There is no value, and the payload is empty. */
        TOMBSTONE,
        TEXT,
        JSON,
        /** The payload is in PostgreSQL's hex form, such as {@code \x00ff}. */
        BYTES;

        private static final String HEX_PREFIX = "\\x";

        /** The payload that shows a value of this type. */
        public String payloadOf(byte[] value) {
            return this == BYTES ? HEX_PREFIX + HexFormat.of().formatHex(value) : new String(value, UTF_8);
        }

        /** The counterpart of {@link #payloadOf}. */
        public byte[] bytesOf(String payload) {
            return this == BYTES
                    ? HexFormat.of().parseHex(payload, HEX_PREFIX.length(), payload.length())
                    : payload.getBytes(UTF_8);
        }

        /** Its name in an envelope. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
