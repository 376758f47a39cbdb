package io.walnotify.gateway.session;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.DuplexChannel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.ReferenceCountUtil;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Encoding;
import io.walnotify.gateway.wire.Refusal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Closes a client's connection so that the last message reaches it. Closing a socket with unread input resets the
 * connection, which discards what the client has not read. So this shuts only the output, and reads until the client
 * closes or time is up.
 */
final class Farewell extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(Farewell.class);

    /** A slow listener has a full socket to read before it comes to the cause. */
    static final Duration PATIENT = Duration.ofMinutes(5);

    static final Duration BRIEF = Duration.ofSeconds(2);

    private Farewell() {}

    static void refuse(Channel client, Refusal refusal, Encoding encoding, Duration linger, Census census) {
        census.countEnded(refusal.reason());
        if (refusal.reason() == Cause.INTERNAL_ERROR) {
            LOG.error("Ending the connection of {}", client.remoteAddress(), refusal);
        } else if (Long.bitCount(census.ended(refusal.reason())) == 1 || refusal.reason() == Cause.SLOW_LISTENER) {
            // The 1st, 2nd, 4th and so on of each cause, so that no client can flood the log.
            LOG.info(
                    "Ending the connection of {} ({} for this cause so far): {}",
                    client.remoteAddress(),
                    census.ended(refusal.reason()),
                    refusal.getMessage());
        }
        close(client, Unpooled.wrappedBuffer(refusal.toFatal(encoding).encode()), linger);
    }

    static void close(Channel client, ByteBuf lastWords, Duration linger) {
        if (!client.isActive()) {
            lastWords.release();
            return;
        }
        client.pipeline().replace(Reception.HANDLER, Reception.HANDLER, new Farewell());
        client.config().setAutoRead(true);
        closeAfter(client, linger);
        client.writeAndFlush(lastWords).addListener(written -> {
            SslHandler tls = client.pipeline().get(SslHandler.class);
            (tls == null ? client.newSucceededFuture() : tls.closeOutbound())
                    .addListener(done -> ((DuplexChannel) client).shutdownOutput());
        });
    }

    /** Closes a connection that is still open after this long. */
    static void closeAfter(Channel client, Duration delay) {
        var deadline = client.eventLoop().schedule(() -> client.close(), delay.toMillis(), TimeUnit.MILLISECONDS);
        client.closeFuture().addListener(closed -> deadline.cancel(false));
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object input) {
        ReferenceCountUtil.release(input);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        context.close();
    }
}
