package io.walnotify.gateway.simulation;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.embedded.EmbeddedChannel;
import io.walnotify.gateway.net.SocketEnd;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Message;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** One end of a connection in memory, with its own frozen clock. */
final class Socket extends EmbeddedChannel {
    /** Without leak detection, which takes a stack trace for each buffer. The budgets show what is not given back. */
    private static final ByteBufAllocator BUFFERS = new UnpooledByteBufAllocator(false, true);

    private final Framer framer = new Framer(bytes -> {});
    private boolean full;
    private boolean writing;

    Socket() {
        freezeTime();
        config().setAllocator(BUFFERS).setWriteBufferWaterMark(new WriteBufferWaterMark(128, 256));
        SocketEnd.addTo(this);
        pipeline().addLast(new ChannelInboundHandlerAdapter());
    }

    boolean isFull() {
        return full;
    }

    boolean hasUnread() {
        return !outboundMessages().isEmpty()
                || (isOpen() && unsafe().outboundBuffer().totalPendingWriteBytes() > 0);
    }

    /** While it is full, it takes nothing of what the gateway writes. */
    void setFull(boolean isFull) {
        full = isFull;
        flush();
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer buffer) throws Exception {
        if (!full) {
            super.doWrite(buffer);
        }
    }

    @Override
    public ChannelFuture write(Object message, ChannelPromise promise) {
        writing = true;
        try {
            return super.write(message, promise);
        } finally {
            writing = false;
        }
    }

    /** An embedded channel would run them inside each write, which no event loop does. */
    @Override
    public void runPendingTasks() {
        if (!writing) {
            super.runPendingTasks();
        }
    }

    void send(Message message) {
        if (isOpen()) {
            writeInbound(Unpooled.wrappedBuffer(message.encode()));
        }
    }

    /** The next whole message that the gateway has written, or null. */
    Message next() {
        for (ByteBuf bytes = readOutbound(); bytes != null; bytes = readOutbound()) {
            framer.add(bytes);
        }
        return framer.next((type, length) -> length) instanceof Framer.Seen seen ? seen.message() : null;
    }

    void pass(Duration time) {
        advanceTimeBy(time.toNanos(), TimeUnit.NANOSECONDS);
        runPendingTasks();
    }
}
