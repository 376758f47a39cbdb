package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Published;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads one {@link NotifyData}. Any role can write any bytes under the prefix, so it enforces every rule that the SQL functions do. */
final class NotifyDataDecoder {
    /** An identifier has up to 63 bytes in the database's encoding, which is no more than 63 characters in any. */
    private static final int MAX_IDENTIFIER = 63;

    private static final List<Published.Type> TYPES = List.of(Published.Type.values());

    private final byte[] bytes;
    private final ByteBuffer in;

    /** The bytes of the payload, the key and the headers so far. */
    private long content;

    NotifyDataDecoder(byte[] bytes) {
        this.bytes = bytes;
        this.in = ByteBuffer.wrap(bytes);
    }

    NotifyData decode(long length) throws MalformedException {
        int format = in.hasRemaining() ? Byte.toUnsignedInt(in.get()) : NotifyData.SIGNAL_FORMAT;
        if (format != NotifyData.SIGNAL_FORMAT && format != NotifyData.EVENT_FORMAT) {
            throw new MalformedException("unknown format version " + format);
        }
        if (length > bytes.length) {
            throw new MalformedException("the record has " + length + " bytes, more than any notification");
        }
        require(5, "its header");
        int flags = Byte.toUnsignedInt(in.get());
        int known =
                NotifyData.HAS_KEY | (format == NotifyData.SIGNAL_FORMAT ? NotifyData.DO_NOT_FOLD | NotifyData.GAP : 0);
        if ((flags & ~known) != 0) {
            throw new MalformedException("unknown flags 0x" + Integer.toHexString(flags));
        }
        int pid = in.getInt();
        String channel = text("the channel");
        content = 0;

        Published published = format == NotifyData.EVENT_FORMAT ? published(channel) : null;
        String payload = published == null ? payload(channel) : value(published.type());
        String key = (flags & NotifyData.HAS_KEY) == 0 ? null : text("the key");
        Map<String, @Nullable String> headers = in.hasRemaining() ? headers() : Collections.emptyMap();
        if (content > NotifyData.MAX_CONTENT) {
            throw new MalformedException(
                    "payload, key and headers hold more than " + NotifyData.MAX_CONTENT + " bytes");
        }
        return new NotifyData(
                pid,
                channel,
                payload,
                key,
                headers,
                (flags & NotifyData.DO_NOT_FOLD) == 0,
                (flags & NotifyData.GAP) != 0,
                published);
    }

    private String payload(String channel) throws MalformedException {
        if (!isIdentifier(channel)) {
            throw new MalformedException("the channel is empty or longer than " + MAX_IDENTIFIER + " characters");
        }
        return text("the payload");
    }

    private Published published(String channel) throws MalformedException {
        byte[] name = channel.getBytes(UTF_8);
        if (name.length == 0 || name.length > Published.MAX_CHANNEL_BYTES) {
            throw new MalformedException(
                    "the channel is empty or longer than " + Published.MAX_CHANNEL_BYTES + " bytes");
        }
        require(10, "the description of its value");
        int listened = Byte.toUnsignedInt(in.get());
        boolean possible = listened == name.length || (name.length > MAX_IDENTIFIER && listened < name.length);
        String listenChannel = possible ? utf8(name, 0, listened) : null;
        if (listenChannel == null || !isIdentifier(listenChannel)) {
            throw new MalformedException("LISTEN would not cut the channel to " + listened + " bytes");
        }
        int type = Byte.toUnsignedInt(in.get());
        if (type >= TYPES.size()) {
            throw new MalformedException("unknown type of value " + type);
        }
        int partition = in.getInt();
        if (partition < NotifyData.NO_PARTITION) {
            throw new MalformedException("the partition is " + partition);
        }
        return new Published(TYPES.get(type), partition == NotifyData.NO_PARTITION ? null : partition, listenChannel);
    }

    private String value(Published.Type type) throws MalformedException {
        long length = Integer.toUnsignedLong(in.getInt());
        require(length, "the value");
        byte[] value = new byte[(int) length];
        in.get(value);
        content += length;
        if (type == Published.Type.TOMBSTONE && length > 0) {
            throw new MalformedException("a tombstone has a value");
        }
        String payload = type == Published.Type.BYTES ? type.payloadOf(value) : asText(value);
        if (payload == null) {
            throw new MalformedException("the value is not UTF-8, or has a NUL");
        }
        return payload;
    }

    private Map<String, @Nullable String> headers() throws MalformedException {
        Map<String, @Nullable String> headers = new LinkedHashMap<>();
        while (in.hasRemaining()) {
            String name = text("a header name");
            if (name.startsWith(NotifyData.PREFIX + '.')) {
                throw new MalformedException("a header name starts with the reserved \"walnotify.\"");
            }
            if (headers.containsKey(name)) {
                throw new MalformedException("a header name is repeated");
            }
            int hasValue = in.hasRemaining() ? in.get() : -1;
            if (hasValue != 0 && hasValue != 1) {
                throw new MalformedException("a header has no value marker");
            }
            headers.put(name, hasValue == 0 ? null : text("a header value"));
        }
        return Collections.unmodifiableMap(headers);
    }

    private String text(String field) throws MalformedException {
        int start = in.position();
        int end = start;
        while (end < bytes.length && bytes[end] != 0) {
            end++;
        }
        require(end + 1L - start, field);
        in.position(end + 1);
        content += end - start;
        String text = utf8(bytes, start, end - start);
        if (text == null) {
            throw new MalformedException(field + " is not UTF-8");
        }
        return text;
    }

    private void require(long length, String field) throws MalformedException {
        if (in.remaining() < length) {
            throw new MalformedException("the record ends inside " + field);
        }
    }

    private static boolean isIdentifier(String name) {
        return !name.isEmpty() && name.codePointCount(0, name.length()) <= MAX_IDENTIFIER;
    }

    /** Null unless PostgreSQL would take the bytes as text in UTF-8. */
    static @Nullable String asText(byte[] value) {
        String text = utf8(value, 0, value.length);
        return text == null || text.indexOf('\0') >= 0 ? null : text;
    }

    private static @Nullable String utf8(byte[] bytes, int start, int length) {
        String text = new String(bytes, start, length, UTF_8);
        // Bad bytes have become U+FFFD, which is encoded differently.
        if (text.indexOf('\uFFFD') < 0) {
            return text;
        }
        return ByteBuffer.wrap(text.getBytes(UTF_8)).equals(ByteBuffer.wrap(bytes, start, length)) ? text : null;
    }
}
