package io.walnotify.gateway.net;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Startup;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens connections to the server. Of the feed's URL it keeps the address and how to verify the server, and no login. */
public final class ServerConnector {
    private static final Logger LOG = LoggerFactory.getLogger(ServerConnector.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** Looking a name up blocks, and on an event loop that would hold up every listener there. */
    private static final Executor RESOLVER =
            Executors.newSingleThreadExecutor(new DefaultThreadFactory("walnotify-resolver", true));

    private final DatabaseUrl.Host host;
    private final @Nullable SslContext tls;
    private final boolean tlsRequired;

    public ServerConnector(DatabaseUrl url) {
        if (url.hosts().size() > 1) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.URL, "A gateway stands in front of one server. Name one host in --db.");
        }
        String mode = url.property("sslmode")
                .orElse(url.property("ssl").filter("true"::equalsIgnoreCase).isPresent() ? "verify-full" : "prefer")
                .toLowerCase(Locale.ROOT);
        host = url.hosts().get(0);
        tls = mode.equals("disable") ? null : Tls.forServer(mode, url.property("sslrootcert"));
        tlsRequired = !List.of("disable", "allow", "prefer").contains(mode);
        if (!mode.startsWith("verify-") && !host.name().matches("localhost|127\\.[\\d.]+|::1")) {
            LOG.warn(
                    "Clients' logins go to {} without a check of its certificate. Add sslmode=verify-full to --db.",
                    host);
        }
    }

    /** A connection that is ready for its start-up packet, on the client's event loop. The caller replaces its handler. */
    public Future<Channel> connect(EventLoop loop) {
        Promise<Channel> ready = loop.newPromise();
        var deadline = loop.schedule(
                () -> ready.tryFailure(new IOException("it did not answer within " + TIMEOUT.toSeconds() + " s")),
                TIMEOUT.toMillis(),
                TimeUnit.MILLISECONDS);
        ready.addListener(done -> deadline.cancel(false));
        CompletableFuture.supplyAsync(() -> new InetSocketAddress(host.name(), host.port()), RESOLVER)
                .thenAcceptAsync(address -> connect(loop, address, ready), loop);
        return ready;
    }

    private void connect(EventLoop loop, InetSocketAddress address, Promise<Channel> ready) {
        if (address.isUnresolved()) {
            ready.tryFailure(new IOException("its host name is not known"));
        }
        if (ready.isDone()) {
            return;
        }
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(NioSocketChannel.class)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel server) {
                        Keepalive.enable(server);
                        server.pipeline().addLast(new Negotiation(ready));
                    }
                })
                .connect(address);
        connecting.addListener(connected -> {
            if (!connected.isSuccess()) {
                ready.tryFailure(connected.cause());
            }
        });
        ready.addListener(done -> {
            if (!done.isSuccess()) {
                connecting.channel().close();
            }
        });
    }

    /** Passes a cancel request on. The client takes the closing of its connection as the sign that the server has it. */
    public void cancel(Channel client, Startup request) {
        Future<Channel> connecting = connect(client.eventLoop());
        connecting.addListener(done -> {
            if (done.isSuccess()) {
                Channel server = connecting.getNow();
                server.writeAndFlush(Unpooled.wrappedBuffer(request.packet()));
                server.closeFuture().addListener(closed -> client.close());
                client.eventLoop().schedule(() -> server.close(), TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
            } else {
                client.close();
            }
        });
    }

    private static Throwable explain(Throwable handshakeFailure) {
        Throwable root = handshakeFailure;
        boolean certificate = false;
        while (root.getCause() != null) {
            root = root.getCause();
            certificate |= root instanceof CertificateException;
        }
        return certificate
                ? new IOException(
                        "its certificate does not pass the check that --db asks for: " + root.getMessage(),
                        handshakeFailure)
                : handshakeFailure;
    }

    /** Asks for TLS, if that is wanted. */
    private final class Negotiation extends SimpleChannelInboundHandler<ByteBuf> {
        private final Promise<Channel> ready;

        Negotiation(Promise<Channel> ready) {
            this.ready = ready;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            if (tls == null) {
                succeed(context);
            } else {
                context.writeAndFlush(Unpooled.wrappedBuffer(Startup.sslRequest()));
            }
        }

        /** More than the one byte would be plain text that passes for the server's. */
        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf answer) {
            int code = answer.readableBytes() == 1 ? answer.readByte() : -1;
            if (code == 'S' && tls != null) {
                SslHandler handler = tls.newHandler(context.alloc(), host.name(), host.port());
                context.pipeline().addFirst(handler);
                handler.handshakeFuture().addListener(shaken -> {
                    if (shaken.isSuccess()) {
                        succeed(context);
                    } else {
                        ready.tryFailure(explain(shaken.cause()));
                    }
                });
            } else if (code == 'N' && !tlsRequired) {
                succeed(context);
            } else {
                ready.tryFailure(new IOException("it does not accept TLS"));
            }
        }

        private void succeed(ChannelHandlerContext context) {
            if (!ready.trySuccess(context.channel())) {
                context.close();
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            ready.tryFailure(new EOFException("it closed the connection"));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            ready.tryFailure(error);
            context.close();
        }
    }
}
