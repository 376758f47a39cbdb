package io.walnotify.reader;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Splits a byte stream into PostgreSQL's protocol messages, in bounded memory.
 *
 * <p>Any role can write a message of a gigabyte into the WAL. Of one that is longer than a notification can be, only
 * the start is kept; the rest is dropped as it arrives.
 */
final class FrameDecoder {
    /** A message. Its body is valid until the next {@link #fill}. */
    record Frame(byte type, ByteBuffer body) {}

    private static final int HEADER = 5;
    private static final int OVERSIZED_PREFIX_BYTES = 4096;

    private ByteBuffer buffer = ByteBuffer.allocate(256 * 1024).flip();
    private int toDrop;

    /** Reads once from the stream. Call it when {@link #next} has returned null. */
    void fill(InputStream in) throws IOException {
        boolean full = buffer.remaining() == buffer.capacity();
        buffer = (full ? ByteBuffer.allocate(2 * buffer.capacity()).put(buffer) : buffer.compact()).flip();
        int read = in.read(buffer.array(), buffer.limit(), buffer.capacity() - buffer.limit());
        if (read < 0) {
            throw new EOFException("the server closed the connection");
        }
        buffer.limit(buffer.limit() + read);
    }

    /** The next message, or null if more bytes are needed. */
    @Nullable
    Frame next() throws MalformedException {
        int dropped = Math.min(toDrop, buffer.remaining());
        toDrop -= dropped;
        int start = buffer.position(buffer.position() + dropped).position();
        if (buffer.remaining() < HEADER) {
            return null;
        }
        int length = buffer.getInt(start + 1);
        if (length < Integer.BYTES) {
            throw new MalformedException("a protocol message has the length " + length);
        }
        int bodyLength = length - Integer.BYTES;
        int kept = bodyLength > NotifyData.MAX_LENGTH ? OVERSIZED_PREFIX_BYTES : bodyLength;
        if (buffer.remaining() < HEADER + kept) {
            return null;
        }
        toDrop = bodyLength - kept;
        buffer.position(start + HEADER + kept);
        return new Frame(buffer.get(start), buffer.slice(start + HEADER, kept));
    }
}
