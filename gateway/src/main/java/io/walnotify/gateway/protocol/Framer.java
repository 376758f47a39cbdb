package io.walnotify.gateway.protocol;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.walnotify.hub.Footprint;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Splits one direction of a connection into the messages that the gateway wants to see and the bytes that it does not.
 *
 * <p>Nothing is collected but what the {@link Policy} asks for, after it has seen the length. All else comes out as
 * slices of what came in, many messages to a slice, so that a result or a COPY of any size streams through uncopied.
 */
public final class Framer {
    /** Decides how much of a message is read. It may throw a {@link Refusal}. */
    @FunctionalInterface
    public interface Policy {
        /** How many bytes of the body to read, up to its length, or {@link Framer#OPAQUE}. */
        int wanted(char type, int length);
    }

    /** The next part of the stream. */
    public sealed interface Piece {}

    /** A message, or its start; the rest of it follows as {@link Bytes}. */
    public record Seen(Message message) implements Piece {}

    /** Bytes to pass on, which the receiver must release. */
    public record Bytes(ByteBuf content) implements Piece {}

    /** The message is passed on unseen. */
    public static final int OPAQUE = -1;

    private static final int HEADER = 5;

    private final LongConsumer reserve;
    private final Deque<ByteBuf> input = new ArrayDeque<>(2);
    private final ByteBuffer header = ByteBuffer.allocate(HEADER);
    private byte @Nullable [] body;
    private int filled;
    private int wanted;
    private int toPass;

    /** {@code reserve} is told the bytes of heap before they are taken, and may throw a {@link Refusal}. */
    public Framer(LongConsumer reserve) {
        this.reserve = reserve;
    }

    /** The heap that a message takes while it is collected. */
    public long footprint() {
        return body == null ? 0 : Footprint.ofArray(body.length);
    }

    /** The input that has not come out, in bytes. */
    public long unread() {
        long bytes = 0;
        for (ByteBuf buffer : input) {
            bytes += buffer.capacity();
        }
        return bytes;
    }

    /** Whether {@link #next} has been through all the input. */
    public boolean isEmpty() {
        return input.isEmpty();
    }

    /** Takes over the caller's reference. */
    public void add(ByteBuf bytes) {
        input.add(bytes);
    }

    /** Whether all that has come out so far ends with a whole message, so that another may be put in after it. */
    public boolean isAtBoundary() {
        return toPass == 0;
    }

    /** Null if more input is needed. */
    public @Nullable Piece next(Policy policy) {
        for (ByteBuf in = input.peek(); in != null; in = input.peek()) {
            Piece piece = in.isReadable() ? next(in, policy) : null;
            if (!in.isReadable()) {
                input.remove().release();
            }
            if (piece != null) {
                return piece;
            }
        }
        return null;
    }

    /** Drops the input that has not come out. */
    public void release() {
        input.forEach(ByteBuf::release);
        input.clear();
        body = null;
    }

    private @Nullable Piece next(ByteBuf in, Policy policy) {
        if (toPass > 0) {
            // Only to the end of this message, so that the caller sees the boundary.
            int run = Math.min(toPass, in.readableBytes());
            toPass -= run;
            return new Bytes(in.readRetainedSlice(run));
        }
        int run = header.position() == 0 ? opaqueRun(in, policy) : 0;
        if (run > 0) {
            return new Bytes(in.readRetainedSlice(run));
        }
        if (body == null) {
            while (header.hasRemaining() && in.isReadable()) {
                header.put(in.readByte());
            }
            if (header.hasRemaining()) {
                return null;
            }
            int length = bodyLength(header.getInt(1));
            wanted = policy.wanted((char) (header.get(0) & 0xFF), length);
            if (wanted == OPAQUE) {
                toPass = length;
                return new Bytes(Unpooled.copiedBuffer(header.clear().array()));
            }
            body = new byte[0];
        }
        return collect(in, body);
    }

    /** The length of the opaque messages that lie whole at the start of the input. */
    private static int opaqueRun(ByteBuf in, Policy policy) {
        int end = in.readerIndex();
        while (in.writerIndex() - end >= HEADER) {
            int length = in.getInt(end + 1) - 4;
            if (length < 0
                    || length > in.writerIndex() - end - HEADER
                    || policy.wanted((char) in.getUnsignedByte(end), length) != OPAQUE) {
                break;
            }
            end += HEADER + length;
        }
        return end - in.readerIndex();
    }

    private @Nullable Piece collect(ByteBuf in, byte[] sofar) {
        int count = Math.min(wanted - filled, in.readableBytes());
        byte[] bytes = filled + count <= sofar.length ? sofar : grow(sofar, filled + count);
        in.readBytes(bytes, filled, count);
        filled += count;
        if (filled < wanted) {
            body = bytes;
            return null;
        }
        Message message = new Message((char) (header.get(0) & 0xFF), bytes, bodyLength(header.getInt(1)));
        toPass = message.length() - filled;
        header.clear();
        body = null;
        filled = 0;
        return new Seen(message);
    }

    /**
     * The buffer grows with the bytes that come, not with the length that was claimed. Its sizes lead up to the whole
     * in steps of four, so the last copy needs only a quarter more than the message.
     */
    private byte[] grow(byte[] sofar, int needed) {
        int size = wanted;
        while (size / 4 >= needed) {
            size /= 4;
        }
        reserve.accept(Footprint.ofArray(size));
        return Arrays.copyOf(sofar, size);
    }

    private static int bodyLength(int length) {
        if (length < 4) {
            throw new Refusal(Cause.PROTOCOL_VIOLATION, "invalid message length " + length);
        }
        return length - 4;
    }
}
