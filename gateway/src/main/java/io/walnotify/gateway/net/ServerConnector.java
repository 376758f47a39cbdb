package io.walnotify.gateway.net;

import static java.util.Objects.requireNonNull;

import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.Future;
import io.netty.util.concurrent.Promise;
import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.conninfo.Conninfo;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.transport.DriverConnector;
import io.walnotify.transport.TlsFileException;
import io.walnotify.transport.TlsSettings;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens connections to the server. Of a URL it keeps the address and how to verify the server, and no login. */
public final class ServerConnector {
    private static final Logger LOG = LoggerFactory.getLogger(ServerConnector.class);
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    /** Looking a name up blocks, and on an event loop that would hold up every listener there. */
    private static final Executor RESOLVER =
            Executors.newSingleThreadExecutor(new DefaultThreadFactory("walnotify-resolver", true));

    private final DatabaseUrl.Host host;
    private final String address;
    private final TlsSettings settings;

    /** It has no client certificate, since the feed's is not a client's to use. */
    private final @Nullable SSLContext tls;

    /**
     * Gives the connector for whichever of a URL's hosts is in use.
     *
     * @param option names the flag that gave the URL
     */
    public static Supplier<ServerConnector> following(DatabaseUrl url, Supplier<DatabaseUrl> inUse, String option) {
        Map<DatabaseUrl.Host, ServerConnector> byHost = new HashMap<>();
        url.hosts().forEach(host -> byHost.put(host, new ServerConnector(url.at(host), option)));
        return () -> requireNonNull(byHost.get(inUse.get().hosts().get(0)));
    }

    private ServerConnector(DatabaseUrl url, String option) {

        host = url.hosts().get(0);
        address = url.property(Conninfo.HOSTADDR).orElse(host.name());
        settings = new TlsSettings(url.properties());
        try {
            tls = settings.mode() == TlsSettings.Mode.DISABLE ? null : settings.context(host.name(), false);
        } catch (TlsFileException e) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.URL,
                    "Cannot connect to " + url + ": " + Printable.escape(String.valueOf(e.getMessage())) + ".",
                    e);
        }
        if (!(settings.isRequired() && settings.verifies()) && !address.matches("localhost|127\\.[\\d.]+|::1")) {
            LOG.warn(
                    "Clients' logins go to {} without a check of its certificate. Add sslmode=verify-full to {}.",
                    host,
                    option);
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
        CompletableFuture.supplyAsync(() -> new InetSocketAddress(address, host.port()), RESOLVER)
                .thenAcceptAsync(resolved -> connect(loop, resolved, tls, ready), loop);
        return ready;
    }

    private void connect(
            EventLoop loop, InetSocketAddress resolved, @Nullable SSLContext offered, Promise<Channel> ready) {
        if (resolved.isUnresolved()) {
            ready.tryFailure(new IOException("its host name is not known"));
        }
        if (ready.isDone()) {
            return;
        }
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(Transport.BEST.socket())
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel server) {
                        Transport.BEST.prepare(server);
                        server.pipeline().addLast(new Negotiation(resolved, offered, ready));
                    }
                })
                .connect(resolved);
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

    /** Asks for TLS, if that is wanted. */
    private final class Negotiation extends SimpleChannelInboundHandler<ByteBuf> {
        private final InetSocketAddress resolved;
        private final @Nullable SSLContext offered;
        private final Promise<Channel> ready;

        /** From here on, the handshake's outcome decides what becomes of the connection. */
        private boolean shaking;

        Negotiation(InetSocketAddress resolved, @Nullable SSLContext offered, Promise<Channel> ready) {
            this.resolved = resolved;
            this.offered = offered;
            this.ready = ready;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            if (offered == null) {
                succeed(context);
            } else if (settings.isDirect()) {
                startHandshake(context, offered);
            } else {
                context.writeAndFlush(Unpooled.wrappedBuffer(Startup.sslRequest()));
            }
        }

        /** More than the one byte would be plain text that passes for the server's. */
        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf answer) {
            int code = answer.readableBytes() == 1 ? answer.readByte() : -1;
            if (code == 'S' && offered != null) {
                startHandshake(context, offered);
            } else if (code == 'N' && !settings.isRequired()) {
                succeed(context);
            } else {
                ready.tryFailure(new IOException("it does not accept TLS"));
            }
        }

        private void startHandshake(ChannelHandlerContext context, SSLContext source) {
            SSLEngine engine = source.createSSLEngine(address, host.port());
            engine.setUseClientMode(true);
            engine.setSSLParameters(settings.configure(engine.getSSLParameters(), host.name()));
            SslHandler handler = new SslHandler(engine);
            shaking = true;
            context.pipeline().addFirst(handler);
            handler.handshakeFuture().addListener(shaken -> {
                if (shaken.isSuccess()) {
                    succeed(context);
                } else if (!settings.isRequired() && DriverConnector.isTlsFault(shaken.cause())) {
                    // As libpq does, and as the feed has logged for its own connection.
                    context.close();
                    connect(context.channel().eventLoop(), resolved, null, ready);
                } else {
                    ready.tryFailure(shaken.cause());
                }
            });
        }

        private void succeed(ChannelHandlerContext context) {
            if (!ready.trySuccess(context.channel())) {
                context.close();
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            if (!shaking) {
                ready.tryFailure(new EOFException("it closed the connection"));
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            if (!shaking) {
                ready.tryFailure(error);
            }
            context.close();
        }
    }
}
