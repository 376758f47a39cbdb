package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A notify-data record: the content of a logical decoding message under {@link #PREFIX}. Format 1 is
 *
 * <pre>
 * version(1) flags(1) pid(4) channel NUL payload NUL [key NUL] { name NUL (0x00 | 0x01 value NUL) }
 * </pre>
 *
 * <p>Any role can write any bytes under the prefix, so {@link #decode} enforces every rule that the SQL function does.
 *
 * @param foldable whether an equal record earlier in the transaction makes this one redundant
 * @param gap whether this is a gap marker, whose payload is the reason
 */
public record NotifyData(
        int pid,
        String channel,
        String payload,
        @Nullable String key,
        Map<String, @Nullable String> headers,
        boolean foldable,
        boolean gap) {

    public static final String PREFIX = "walnotify";

    /** The most that payload, key and headers may hold together, in bytes. */
    public static final int MAX_CONTENT = 1_000_000;

    /** More than any valid record's length, even one that is all the separators of tiny headers. */
    public static final int MAX_LENGTH = 3 * MAX_CONTENT;

    private static final int VERSION = 1;
    private static final int HAS_KEY = 1;
    private static final int DO_NOT_FOLD = 2;
    private static final int GAP = 4;

    /** A channel has up to 63 bytes in the database's encoding, which is no more than 63 characters in any. */
    private static final int MAX_CHANNEL = 63;

    /** The gap or the notification that this record stands for. Only an ordered one has a position inside a transaction. */
    public Event toEvent(String id, long xid, Instant time, Position position) {
        return gap
                ? new Gap(id, channel, payload, time, position)
                : new Notification(
                        id,
                        channel,
                        payload,
                        key,
                        headers,
                        pid,
                        xid,
                        time,
                        position.insideTransaction(),
                        !foldable,
                        position);
    }

    public static NotifyData decode(WalMessage.Message message) throws MalformedException {
        return decode(message.content(), message.length());
    }

    /** {@code content} is the start of a record of {@code length} bytes, or all of it. */
    public static NotifyData decode(byte[] content, long length) throws MalformedException {
        ByteBuffer in = ByteBuffer.wrap(content);
        if (in.hasRemaining() && in.get(0) != VERSION) {
            throw new MalformedException("unknown format version " + Byte.toUnsignedInt(in.get(0)));
        }
        if (length > in.remaining()) {
            throw new MalformedException("the record has " + length + " bytes, more than any notification");
        }
        if (in.remaining() < 6) {
            throw new MalformedException("the record ends inside its header");
        }
        int flags = Byte.toUnsignedInt(in.position(1).get());
        if ((flags & ~(HAS_KEY | DO_NOT_FOLD | GAP)) != 0) {
            throw new MalformedException("unknown flags 0x" + Integer.toHexString(flags));
        }
        int pid = in.getInt();
        String channel = text(in, "the channel");
        if (channel.isEmpty() || channel.codePointCount(0, channel.length()) > MAX_CHANNEL) {
            throw new MalformedException("the channel is empty or longer than " + MAX_CHANNEL + " characters");
        }
        int bodyLength = in.remaining();
        String payload = text(in, "the payload");
        String key = (flags & HAS_KEY) == 0 ? null : text(in, "the key");
        Map<String, @Nullable String> headers = in.hasRemaining() ? headers(in) : Collections.emptyMap();
        if (bodyLength > MAX_CONTENT && bodyLength - separators(key, headers) > MAX_CONTENT) {
            throw new MalformedException("payload, key and headers hold more than " + MAX_CONTENT + " bytes");
        }
        return new NotifyData(pid, channel, payload, key, headers, (flags & DO_NOT_FOLD) == 0, (flags & GAP) != 0);
    }

    public byte[] encode() {
        int flags = (key == null ? 0 : HAS_KEY) | (foldable ? 0 : DO_NOT_FOLD) | (gap ? GAP : 0);
        StringBuilder fields =
                new StringBuilder().append(channel).append('\0').append(payload).append('\0');
        if (key != null) {
            fields.append(key).append('\0');
        }
        headers.forEach((name, value) -> fields.append(name)
                .append(value == null ? "\0" : "\0\1" + value)
                .append('\0'));
        byte[] text = fields.toString().getBytes(UTF_8);
        return ByteBuffer.allocate(6 + text.length)
                .put((byte) VERSION)
                .put((byte) flags)
                .putInt(pid)
                .put(text)
                .array();
    }

    private static Map<String, @Nullable String> headers(ByteBuffer in) throws MalformedException {
        Map<String, @Nullable String> headers = new LinkedHashMap<>();
        while (in.hasRemaining()) {
            String name = text(in, "a header name");
            if (name.startsWith(PREFIX + '.')) {
                throw new MalformedException("a header name starts with the reserved \"walnotify.\"");
            }
            if (headers.containsKey(name)) {
                throw new MalformedException("a header name is repeated");
            }
            int hasValue = in.hasRemaining() ? in.get() : -1;
            if (hasValue != 0 && hasValue != 1) {
                throw new MalformedException("a header has no value marker");
            }
            headers.put(name, hasValue == 0 ? null : text(in, "a header value"));
        }
        return Collections.unmodifiableMap(headers);
    }

    private static int separators(@Nullable String key, Map<String, @Nullable String> headers) {
        return (key == null ? 1 : 2)
                + headers.values().stream()
                        .mapToInt(value -> value == null ? 2 : 3)
                        .sum();
    }

    @SuppressWarnings("ByteBufferBackingArray") // The buffer wraps a whole array.
    private static String text(ByteBuffer in, String field) throws MalformedException {
        byte[] bytes = in.array();
        int start = in.position();
        int end = start;
        while (end < bytes.length && bytes[end] != 0) {
            end++;
        }
        if (end == bytes.length) {
            throw new MalformedException("the record ends inside " + field);
        }
        in.position(end + 1);
        String text = new String(bytes, start, end - start, UTF_8);
        // The fast decoder replaces bad bytes with U+FFFD. Only then is the strict one needed.
        if (text.indexOf('\uFFFD') >= 0) {
            try {
                return UTF_8.newDecoder().decode(in.slice(start, end - start)).toString();
            } catch (CharacterCodingException e) {
                throw new MalformedException(field + " is not UTF-8", e);
            }
        }
        return text;
    }
}
