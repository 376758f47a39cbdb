package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;

/**
 * A protocol message, or the start of one whose rest is passed on unread.
 *
 * @param body what has been read of the body
 * @param length the length of the whole body
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
public record Message(char type, byte[] body, int length) {
    public static Builder of(char type) {
        return new Builder(type);
    }

    public boolean isWhole() {
        return body.length == length;
    }

    public Reader read() {
        return new Reader(body);
    }

    /** A copy with part of the body replaced. */
    public Message splice(int start, int end, byte[] text) {
        byte[] changed = ByteBuffer.allocate(body.length - (end - start) + text.length)
                .put(body, 0, start)
                .put(text)
                .put(body, end, body.length - end)
                .array();
        return new Message(type, changed, length - body.length + changed.length);
    }

    public byte[] encode() {
        return startOf(5 + body.length).put(body).array();
    }

    /** The type and the length, for sending a long body without copying it. */
    public byte[] header() {
        return startOf(5).array();
    }

    private ByteBuffer startOf(int size) {
        return ByteBuffer.allocate(size).put((byte) type).putInt(4 + length);
    }

    /** Reads fields in turn. It stops at the end of a malformed message, and leaves the complaint to the server. */
    public static final class Reader {
        private final byte[] bytes;
        private int position;

        Reader(byte[] bytes) {
            this.bytes = bytes;
        }

        public int position() {
            return position;
        }

        public boolean hasMore() {
            return position < bytes.length;
        }

        public int int8() {
            return hasMore() ? bytes[position++] & 0xFF : 0;
        }

        public int int16() {
            return int8() << 8 | int8();
        }

        public int int32() {
            return int16() << 16 | int16();
        }

        /** Moves past a NUL-terminated string, and returns where its text ends. */
        public int skipString() {
            while (hasMore() && bytes[position] != 0) {
                position++;
            }
            return hasMore() ? position++ : position;
        }

        public String string(Charset charset) {
            int start = position;
            return new String(bytes, start, skipString() - start, charset);
        }

        /** A string with a character for each byte, for one that is compared or copied but never shown. */
        public String raw() {
            return string(ISO_8859_1);
        }

        public String rest(Charset charset) {
            return new String(bytes, position, bytes.length - position, charset);
        }
    }

    /** Writes fields in turn. */
    public static final class Builder {
        private final char type;
        private final ByteArrayOutputStream body = new ByteArrayOutputStream();

        private Builder(char type) {
            this.type = type;
        }

        public Builder int8(int value) {
            body.write(value);
            return this;
        }

        public Builder int16(int value) {
            return int8(value >> 8).int8(value);
        }

        public Builder int32(int value) {
            return int16(value >> 16).int16(value);
        }

        public Builder bytes(byte[] value) {
            body.writeBytes(value);
            return this;
        }

        public Builder string(String value, Charset charset) {
            return bytes(value.getBytes(charset)).int8(0);
        }

        /** The counterpart of {@link Reader#raw}. */
        public Builder raw(String value) {
            return string(value, ISO_8859_1);
        }

        public Message build() {
            return new Message(type, body.toByteArray(), body.size());
        }
    }
}
