package io.walnotify.gateway.server;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslHandler;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.net.ClientTls;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.GracefulClose;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.Startup;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A client's first packets: it settles encryption, passes on a cancel request, or lets a start-up message through. */
final class StartupHandler extends ByteToMessageDecoder {
    private static final Logger LOG = LoggerFactory.getLogger(StartupHandler.class);
    private static final int TLS_HANDSHAKE = 0x16;

    private final AccessRules access;
    private final ConnectionStats stats;
    private final Consumer<Startup> cancel;
    private final ConnectionMemory memory;
    private final Consumer<Startup> session;
    private final Set<Startup.Kind> asked = EnumSet.noneOf(Startup.Kind.class);
    private boolean direct;
    private boolean finished;

    StartupHandler(
            AccessRules access,
            ConnectionStats stats,
            Consumer<Startup> cancel,
            ConnectionMemory memory,
            Consumer<Startup> session) {
        this.memory = memory;
        this.access = access;
        this.stats = stats;
        this.cancel = cancel;
        this.session = session;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
        try {
            if (finished) {
                in.skipBytes(in.readableBytes());
            } else if (asked.isEmpty() && access.tls() != null && in.getByte(in.readerIndex()) == TLS_HANDSHAKE) {
                // sslnegotiation=direct: the handshake has begun without a request.
                asked.add(Startup.Kind.TLS);
                direct = true;
                memory.addTls();
                startTls(context, access.tls());
                // At once, or the rest of a long ClientHello would overtake its start.
                context.pipeline().fireChannelRead(in.readBytes(in.readableBytes()));
            } else {
                Startup startup = Startup.read(in);
                if (startup != null) {
                    answer(context, startup, in);
                }
            }
        } catch (Refusal refusal) {
            in.skipBytes(in.readableBytes());
            userEventTriggered(context, refusal);
        }
    }

    private void answer(ChannelHandlerContext context, Startup startup, ByteBuf rest) {
        if (!asked.add(startup.kind())) {
            throw new Refusal(Cause.PROTOCOL_VIOLATION, "the same request was made twice at start-up");
        }
        switch (startup.kind()) {
            case GSS -> reply(context, 'N');
            case TLS -> {
                if (rest.isReadable()) {
                    // These bytes would be taken as if they had come through TLS.
                    throw new Refusal(Cause.PROTOCOL_VIOLATION, "received unencrypted data after the request for TLS");
                }
                if (access.tls() == null) {
                    reply(context, 'N');
                } else {
                    memory.addTls();
                    reply(context, 'S');
                    startTls(context, access.tls());
                }
            }
            // The key in it is the server's own. Clients before libpq 17 send it in plain text, whatever their sslmode.
            case CANCEL -> {
                requireAllowed(context);
                finished = true;
                cancel.accept(startup);
            }
            case SESSION -> {
                requireAllowed(context);
                requireTls(context);
                session.accept(startup);
            }
        }
    }

    private void requireAllowed(ChannelHandlerContext context) {
        if (!access.admits(address(context))) {
            throw AccessRules.notAllowed(address(context));
        }
    }

    private void requireTls(ChannelHandlerContext context) {
        SslHandler tls = context.pipeline().get(SslHandler.class);
        if (tls == null && !access.allowPlaintext() && access.isRemote(address(context))) {
            throw new Refusal(
                    Cause.TLS_REQUIRED,
                    "a remote client must use TLS. Connect with sslmode=require to a gateway that has --tls-cert, "
                            + "or start it with --allow-plaintext.");
        }
        // As in the server: nothing else shows that the client meant to speak this protocol.
        if (tls != null && direct && !ClientTls.PROTOCOL.equals(tls.applicationProtocol())) {
            throw new Refusal(
                    Cause.PROTOCOL_VIOLATION, "a direct TLS connection must name " + ClientTls.PROTOCOL + " by ALPN");
        }
    }

    private static InetSocketAddress address(ChannelHandlerContext context) {
        return (InetSocketAddress) context.channel().remoteAddress();
    }

    private static void reply(ChannelHandlerContext context, char answer) {
        context.writeAndFlush(Unpooled.wrappedBuffer(new byte[] {(byte) answer}));
    }

    private void startTls(ChannelHandlerContext context, ClientTls tls) {
        SslHandler handler = tls.newHandler(context.alloc());
        // The login's own deadline covers the handshake.
        handler.setHandshakeTimeoutMillis(0);
        context.pipeline().addFirst(handler);
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof Refusal refusal && !finished) {
            finished = true;
            GracefulClose.refuse(context.channel(), refusal, stats);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
        LOG.debug("The connection of {} failed at start-up", context.channel().remoteAddress(), error);
        context.close();
    }
}
