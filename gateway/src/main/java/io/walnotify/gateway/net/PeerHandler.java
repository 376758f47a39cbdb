package io.walnotify.gateway.net;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.walnotify.gateway.protocol.Refusal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives the events of one socket to its {@link ConnectionPair}. */
final class PeerHandler extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(PeerHandler.class);

    private final ConnectionPair pair;
    private final Peer peer;

    PeerHandler(ConnectionPair pair, Peer peer) {
        this.pair = pair;
        this.peer = peer;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object input) {
        pair.received(peer, (ByteBuf) input);
    }

    /** As a task, since a write or a flush in the midst of the pair's work can cause this. */
    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (context.channel().isWritable()) {
            pair.later().wake();
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof Refusal refusal) {
            pair.end(refusal);
        } else if (event instanceof Drain drain) {
            pair.endWhenIdle(drain.cause());
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        pair.closed(peer);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        if (error instanceof Error) {
            LOG.error("The connection to {} failed", context.channel().remoteAddress(), error);
        } else {
            LOG.debug("The connection to {} failed", context.channel().remoteAddress(), error);
        }
        context.close();
    }
}
