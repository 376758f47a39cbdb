package io.walnotify.gateway;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.group.ChannelGroup;
import io.netty.channel.group.DefaultChannelGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.NetUtil;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.GlobalEventExecutor;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.feed.Feed;
import io.walnotify.gateway.session.Access;
import io.walnotify.gateway.session.Behaviour;
import io.walnotify.gateway.session.Census;
import io.walnotify.gateway.session.Limits;
import io.walnotify.gateway.session.ListenOnly;
import io.walnotify.gateway.session.Reception;
import io.walnotify.gateway.session.Upstream;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Refusal;
import io.walnotify.replay.StreamOptions;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running gateway: a port, an event loop for each processor, and one feed. */
public final class Gateway implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);

    /** Under load, this much latency buys one write to each socket in place of one for each commit. */
    private static final Duration GATHER = Duration.ofMillis(5);

    private final EventLoopGroup loops = new MultiThreadIoEventLoopGroup(
            Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("walnotify-gateway", true),
            NioIoHandler.newFactory());
    private final ChannelGroup clients = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
    private final Census census = new Census();
    private final Feed feed;
    private final Reception reception;
    private final @Nullable ListenOnly listenOnly;
    private volatile @Nullable Channel port;

    /** @param primary null if {@code server} is the primary, or a standby that can decode */
    public Gateway(
            DatabaseUrl server, @Nullable DatabaseUrl primary, Access access, Limits limits, Behaviour behaviour) {
        Upstream upstream = new Upstream(server);
        feed = new Feed(StreamOptions.temporary(server).withPrimary(primary).gathering(GATHER), loops, limits.maxLag());
        listenOnly = behaviour.listenOnly().isPresent()
                ? new ListenOnly(server, behaviour.listenOnly().getAsInt())
                : null;
        reception = new Reception(access, limits, behaviour, upstream, feed, census, listenOnly);
    }

    /** Returns once LISTEN is served. A client that connects before that waits in the port's backlog. */
    public InetSocketAddress start(InetSocketAddress address) {
        ChannelFuture binding = new ServerBootstrap()
                .group(loops)
                .channel(NioServerSocketChannel.class)
                .option(ChannelOption.AUTO_READ, false)
                // Some clients never notice a half-open connection, and would keep their server connection for good.
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel client) {
                        clients.add(client);
                        client.pipeline().addLast(reception);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!binding.isSuccess()) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "Cannot listen on " + NetUtil.toSocketAddressString(address) + ": "
                            + binding.cause().getMessage() + ". Choose another --port or --bind.",
                    binding.cause());
        }
        port = binding.channel();
        feed.start();
        binding.channel().config().setAutoRead(true);
        InetSocketAddress bound = (InetSocketAddress) binding.channel().localAddress();
        LOG.info("Serving LISTEN on {}", NetUtil.toSocketAddressString(bound));
        return bound;
    }

    public Feed.Status feedStatus() {
        return feed.status();
    }

    public Census census() {
        return census;
    }

    /** Tells every client why its connection ends, and gives them a moment to read that. */
    @Override
    public void close() {
        Channel listening = port;
        if (listening != null) {
            listening.close().awaitUninterruptibly();
        }
        Refusal shutdown = new Refusal(Cause.SHUTDOWN, "the gateway is shutting down");
        clients.forEach(client -> client.pipeline().fireUserEventTriggered(shutdown));
        feed.close();
        if (listenOnly != null) {
            listenOnly.close();
        }
        clients.newCloseFuture().awaitUninterruptibly(1, TimeUnit.SECONDS);
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    }
}
