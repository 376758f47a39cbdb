package io.walnotify.gateway.net;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Closes a connection so that the last message reaches the other side. Closing a socket with unread input resets the
 * connection, which discards what the other side has not read. So this shuts only the output, and reads until the other
 * side closes or time is up.
 */
public final class GracefulClose extends ChannelInboundHandlerAdapter {
    /** A slow listener has a full socket to read before it comes to the cause. */
    static final Duration LONG_LINGER = Duration.ofMinutes(5);

    public static final Duration SHORT_LINGER = Duration.ofSeconds(2);

    private final Channel channel;
    private final SocketWriter output;

    private GracefulClose(Channel channel, SocketWriter output) {
        this.channel = channel;
        this.output = output;
    }

    /** Ends a client that has no session yet. */
    public static void refuse(Channel client, Refusal refusal, ConnectionStats stats) {
        stats.countEnded(client.remoteAddress(), refusal);
        SocketWriter output = new SocketWriter(client);
        output.write(refusal.toFatal(Encoding.UTF8));
        close(client, output, SHORT_LINGER);
    }

    /** What waits for the client stays within the memory budget, or is dropped soon. */
    static void closeClient(Peer client, @Nullable Refusal cause, Duration linger, ConnectionMemory memory) {
        client.output().adoptShared();
        if (cause != null) {
            SocketEnd.of(client.channel()).causeSent(client.channel());
        }
        close(client.channel(), client.output(), linger);
        try {
            memory.update(client.heapBytes(), client.bufferBytes());
            if (cause != null && cause.reason() == Cause.OUT_OF_MEMORY) {
                // One that is still sending a long query comes to the cause only after that.
                closeAfter(
                        client.channel(),
                        SHORT_LINGER.multipliedBy(client.output().isWritable() ? 5 : 1));
            }
        } catch (Refusal noRoom) {
            client.channel().close();
        }
    }

    /**
     * A backend that is blocked in a write never reads what is left for it, so it is not waited for long.
     *
     * @param sendRest whether the client's last messages should still be sent
     */
    static void closeServer(Peer server, boolean sendRest) {
        if (!sendRest) {
            server.output().discard();
        }
        server.output().flush();
        if (server.output().isEmpty()) {
            closeAfter(server.channel(), SHORT_LINGER);
            server.channel().writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        } else {
            close(server.channel(), server.output(), SHORT_LINGER);
        }
    }

    static void close(Channel channel, SocketWriter output, Duration linger) {
        channel.closeFuture().addListener(closed -> output.discard());
        if (channel.isActive()) {
            GracefulClose closing = new GracefulClose(channel, output);
            Peer.handOver(channel, closing);
            channel.config().setAutoRead(true);
            closeAfter(channel, linger);
            closing.writeRest();
        }
    }

    /** Closes a connection that is still open after this long. */
    public static void closeAfter(Channel channel, Duration delay) {
        var deadline = channel.eventLoop().schedule(() -> channel.close(), delay.toMillis(), TimeUnit.MILLISECONDS);
        channel.closeFuture().addListener(closed -> deadline.cancel(false));
    }

    private void writeRest() {
        output.flush();
        boolean last = output.isEmpty();
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(written -> {
            if (!written.isSuccess()) {
                channel.close();
            } else if (last) {
                shutOutput();
            } else {
                channel.eventLoop().execute(this::writeRest);
            }
        });
    }

    private void shutOutput() {
        // A client that closes as soon as it has the cause would leave the end of TLS unread, and so reset the
        // connection.
        SslHandler tls =
                SocketEnd.of(channel).isWatched() ? null : channel.pipeline().get(SslHandler.class);
        (tls == null ? channel.newSucceededFuture() : tls.closeOutbound()).addListener(done -> {
            if (channel instanceof DuplexChannel socket) {
                socket.shutdownOutput();
            }
        });
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object input) {
        ReferenceCountUtil.release(input);
    }

    /** What is still to be written takes memory that others need. */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof Refusal refusal && refusal.reason() == Cause.OUT_OF_MEMORY) {
            context.close();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        context.close();
    }
}
