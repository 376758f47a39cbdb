package io.walnotify.gateway.net;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.WriteBufferWaterMark;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.hub.Footprint;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes to a socket: short messages gathered into one buffer, and a long array in pieces. Netty copies whatever it is given into
 * direct memory at once, so a megabyte for a thousand listeners would take a gigabyte.
 */
final class SocketWriter {
    static final int PIECE = 32 * 1024;

    /** A buffer up to this size is cheaper to copy than to hand to Netty by itself. */
    private static final int SHORT_BUFFER = 512;

    private static final int TLS_RECORD = 64;

    private static final WriteBufferWaterMark SCARCE = new WriteBufferWaterMark(1024, 2048);

    private final Channel channel;
    private final Deque<ByteBuf> queue = new ArrayDeque<>(0);

    /** The buffer in the queue whose array another owner accounts for. */
    private @Nullable ByteBuf shared;

    /** Short messages that go before the queue. Null while there are none, so that an idle connection keeps no array. */
    private @Nullable List<byte[]> gathered;

    private int gatheredBytes;
    private int writeSize = PIECE;
    private boolean unflushed;

    SocketWriter(Channel channel) {
        this.channel = channel;
    }

    void write(Message message) {
        if (message.body().length <= PIECE) {
            write(message.encode());
        } else {
            write(message.header());
            write(message.body());
        }
    }

    /** The array must not be changed afterwards. */
    void write(byte[] bytes) {
        if (!queue.isEmpty() || bytes.length > PIECE) {
            queue.add(Unpooled.wrappedBuffer(bytes));
            return;
        }
        if (gathered == null) {
            gathered = new ArrayList<>();
        }
        gathered.add(bytes);
        gatheredBytes += bytes.length;
        if (gatheredBytes >= writeSize) {
            writeGathered();
        }
    }

    /** Takes over the caller's reference. */
    void write(ByteBuf bytes) {
        if (bytes.readableBytes() <= SHORT_BUFFER) {
            write(ByteBufUtil.getBytes(bytes));
            bytes.release();
        } else if (queue.isEmpty() && (bytes.isDirect() || bytes.readableBytes() <= PIECE)) {
            writeGathered();
            pass(bytes);
        } else {
            queue.add(bytes);
        }
    }

    private void writeGathered() {
        if (gathered != null) {
            ByteBuf buffer = channel.alloc().ioBuffer(gatheredBytes);
            for (byte[] bytes : gathered) {
                buffer.writeBytes(bytes);
            }
            gathered = null;
            gatheredBytes = 0;
            pass(buffer);
        }
    }

    private void pass(ByteBuf bytes) {
        unflushed = true;
        channel.write(bytes, channel.voidPromise());
    }

    /** Writes a long array that the caller accounts for, until {@link #isWritable} is true again. */
    void writeShared(byte[] bytes) {
        shared = Unpooled.wrappedBuffer(bytes);
        queue.add(shared);
    }

    /** From now on, nobody else accounts for a shared array. */
    void adoptShared() {
        shared = null;
    }

    /** Sends as much as the socket takes. */
    @SuppressWarnings("ReferenceEquality") // Buffers are equal by content.
    void flush() {
        writeGathered();
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
        while (!queue.isEmpty() && channel.isWritable()) {
            ByteBuf first = queue.element();
            ByteBuf piece = first.readRetainedSlice(Math.min(PIECE, first.readableBytes()));
            if (!first.isReadable()) {
                queue.remove().release();
                shared = first == shared ? null : shared;
            }
            channel.writeAndFlush(piece, channel.voidPromise());
        }
    }

    boolean isWritable() {
        return queue.isEmpty() && channel.isWritable();
    }

    /** Sets how much Netty may hold before the socket counts as full, and returns the size in which to write. */
    int limitBuffering(boolean scarce) {
        int size = scarce ? SCARCE.high() : PIECE;
        if (size != writeSize) {
            channel.config().setWriteBufferWaterMark(scarce ? SCARCE : WriteBufferWaterMark.DEFAULT);
            writeSize = size;
        }
        return size;
    }

    /** Whether Netty has been given everything. */
    boolean isEmpty() {
        return queue.isEmpty() && gathered == null;
    }

    @SuppressWarnings("ReferenceEquality") // Buffers are equal by content.
    long heapBytes() {
        long bytes = 0;
        for (ByteBuf buffer : queue) {
            bytes += buffer == shared ? 0 : Footprint.ofArray(buffer.capacity());
        }
        return bytes;
    }

    /** The bytes that the kernel has yet to be given, or a few more, for what TLS may add. */
    long unsentBytes() {
        long bytes = gatheredBytes;
        for (ByteBuf buffer : queue) {
            bytes += buffer.readableBytes() + TLS_RECORD;
        }
        return bytes + (bytes == 0 ? 0 : TLS_RECORD + bytes / 128) + bufferBytes();
    }

    /** What Netty holds for the socket, which it tells only in relation to its water marks. */
    long bufferBytes() {
        if (!channel.isActive()) {
            return 0;
        }
        return channel.isWritable()
                ? channel.config().getWriteBufferHighWaterMark() + 1 - channel.bytesBeforeUnwritable()
                : channel.config().getWriteBufferLowWaterMark() + channel.bytesBeforeWritable();
    }

    /** Drops a long message that Netty has not been given, and all after it. */
    void discard() {
        queue.forEach(ByteBuf::release);
        queue.clear();
        shared = null;
    }
}
