package io.walnotify.gateway.server;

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
import io.netty.util.internal.PlatformDependent;
import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.fanout.FanOutLimits;
import io.walnotify.gateway.fanout.Feed;
import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.listenonly.ListenOnly;
import io.walnotify.gateway.net.ClientTls;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.MemoryBudget;
import io.walnotify.gateway.net.ServerConnector;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.gateway.source.Periodic;
import io.walnotify.gateway.source.ServerLocator;
import io.walnotify.gateway.source.SideConnection;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running gateway: a port, an event loop for each processor, and one feed. */
public final class Gateway implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
    private static final String SHUTTING_DOWN = "the gateway is shutting down";

    private final EventLoopGroup loops = new MultiThreadIoEventLoopGroup(
            Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("walnotify-gateway", true),
            NioIoHandler.newFactory());
    private final ChannelGroup clients = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
    private final ConnectionStats stats = new ConnectionStats();
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final ConnectionMemory.Budgets budgets;
    private final List<ServerLocator> locators;
    private final SideConnection side;
    private final Sources sources;
    private final boolean warnsOfStock;
    private final @Nullable NotifyForwarder forwarder;
    private final Feed feed;
    private final ClientAcceptor acceptor;
    private final @Nullable ListenOnly listenOnly;
    private final @Nullable Periodic certificateChecks;
    private volatile @Nullable Channel port;
    private volatile boolean draining;
    private volatile boolean closed;

    public Gateway(FeedOptions from, AccessRules access, Limits limits, SessionOptions options) {
        DatabaseUrl clientsServer =
                options.server() == null ? from.server() : options.server().withDefaultsFrom(from.server());
        MemoryShares shares = MemoryShares.of(
                Runtime.getRuntime().maxMemory(), PlatformDependent.maxDirectMemory(), from.heard(), from.history());
        ServerLocator feedServer = new ServerLocator(from.server(), this::fail);
        locators = options.server() == null
                ? List.of(feedServer)
                : List.of(feedServer, new ServerLocator(clientsServer, this::fail));
        Supplier<ServerConnector> connector = ServerConnector.following(
                clientsServer, locators.get(locators.size() - 1), options.server() == null ? "--db" : "--server");
        budgets = new ConnectionMemory.Budgets(
                new MemoryBudget(shares.connections(), "give the gateway a larger heap"),
                new MemoryBudget(shares.buffers(), "give the gateway more direct memory"));
        side = new SideConnection(feedServer);
        sources = new Sources(from, feedServer, side, this::fail);
        warnsOfStock = from.hear() == null;
        feed = new Feed(
                sources.source(),
                new FanOutLimits(limits.maxLag(), shares.log()),
                from.heard(),
                sources.newHistory(shares.history()),
                this::fail);
        forwarder = options.forwardNotify()
                ? new NotifyForwarder(feedServer, from.completePrimary(), from.heard(), options.notifyViaWal())
                : null;
        listenOnly = options.listenOnly().isPresent()
                ? new ListenOnly(side, options.listenOnly().getAsInt(), sources::awaitsServer, this::fail)
                : null;
        SessionBackend backend = listenOnly != null
                ? new SessionBackend.None()
                : options.server() == null ? new SessionBackend.Own() : new SessionBackend.Pooled();
        NotifyRoute direct = options.notifyViaWal() ? new NotifyRoute.Wal() : new NotifyRoute.Server();
        SessionFactory sessions = new SessionFactory(
                access,
                limits,
                new SessionFactory.Served(
                        clientsServer.database(),
                        options.server() == null ? null : from.server().database(),
                        options.reportReadWrite()),
                new ProxyOptions(
                        limits.maxMessage(),
                        from.heard(),
                        warnsOfStock,
                        backend,
                        forwarder == null ? direct : new NotifyRoute.Primary(forwarder, direct),
                        InstantSource.system()),
                connector,
                feed.registry(),
                stats,
                listenOnly);
        acceptor = new ClientAcceptor(access, limits, budgets, stats, connector, sessions);
        ClientTls tls = access.tls();
        certificateChecks = tls == null
                ? null
                : new Periodic(
                        "walnotify-certificate",
                        ClientTls.RELOAD_INTERVAL,
                        () -> tls.reload(Instant.now()),
                        this::fail);
        loops.forEach(loop -> loop.terminationFuture()
                .addListener(ended -> fail(new IllegalStateException("An event loop has ended"))));
    }

    /**
     * Returns once clients are served. That is when the feed is ready, or has said what it is waiting for. Until then, a
     * client waits in the port's backlog.
     */
    public InetSocketAddress start(InetSocketAddress address) throws InterruptedException {
        Channel listening = bind(address);
        port = listening;
        InetSocketAddress bound = (InetSocketAddress) listening.localAddress();
        String where = NetUtil.toSocketAddressString(bound);
        locators.forEach(ServerLocator::start);
        if (forwarder != null) {
            forwarder.check(side);
        }
        CompletableFuture<?> ready = feed.start();
        sources.startChecks(feed.registry(), this::fail);
        if (warnsOfStock) {
            LOG.warn("Stock NOTIFY and pg_notify() are not heard on a standby, with --listen-only or with --server. "
                    + "Add --hear both to hear them, or --hear wal to turn this warning off");
        }
        if (listenOnly != null) {
            listenOnly.start();
        }
        if (certificateChecks != null) {
            certificateChecks.start();
        }
        listening.config().setAutoRead(true);
        if (!ready.isDone()) {
            LOG.info("Serving queries on {}. LISTEN is refused until the feed is ready", where);
        }
        ready.thenRun(() -> LOG.info("Serving LISTEN on {}", where));
        return bound;
    }

    private Channel bind(InetSocketAddress address) {
        ChannelFuture binding = new ServerBootstrap()
                .group(loops)
                .channel(NioServerSocketChannel.class)
                .option(ChannelOption.AUTO_READ, false)
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel client) {
                        clients.add(client);
                        client.pipeline().addLast(acceptor);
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
        return binding.channel();
    }

    /** Calls the action if a thread that delivery depends on has ended. The gateway must then be closed. */
    public void onFailure(Runnable action) {
        failure.thenRun(action);
    }

    /** Throws the cause if such a thread has ended. */
    public void requireNoFailure() {
        Throwable cause = failure.getNow(null);
        if (cause != null) {
            throw cause instanceof WalNotifyException known
                    ? known
                    : new WalNotifyException(
                            WalNotifyException.Kind.OTHER, "The gateway cannot go on: " + cause, cause);
        }
    }

    private void fail(Throwable cause) {
        if (!closed && failure.complete(cause) && !(cause instanceof WalNotifyException)) {
            LOG.error("A thread of the gateway has failed", cause);
        }
    }

    public Feed.Status feedStatus() {
        return feed.status();
    }

    public Duration staleness() {
        return sources.staleness();
    }

    public Duration decodingDelay() {
        return sources.decodingDelay();
    }

    /** See {@link SubscriberRegistry#isStockBypassed}. */
    public boolean isStockBypassed() {
        return feed.registry().isStockBypassed();
    }

    public boolean isTooStale() {
        return sources.isTooStale();
    }

    /** Whether the server is there, and keeps the feed from starting. */
    public boolean isFeedWaiting() {
        return sources.isWaiting();
    }

    public Optional<NotifyForwarder> forwarder() {
        return Optional.ofNullable(forwarder);
    }

    public ConnectionStats stats() {
        return stats;
    }

    /** The clients that have logged in, or only those that listen to a channel. */
    public CompletableFuture<ConnectionReport> connections(@Nullable String channel) {
        return ConnectionReport.of(List.copyOf(clients), channel);
    }

    /** The heap that connections hold, against their budget. */
    public MemoryBudget connectionMemory() {
        return budgets.heap();
    }

    public boolean isDraining() {
        return draining;
    }

    /** Takes no more clients, and ends those that it has at even intervals over a period. Until then they are served as before. */
    public void drain(Duration period) throws InterruptedException {
        draining = true;
        closePort();
        List<Channel> all = List.copyOf(clients);
        LOG.info("Ending {} connections over {} s", all.size(), period.toSeconds());
        Refusal shutdown = new Refusal(Cause.SHUTDOWN, SHUTTING_DOWN);
        for (int i = 0; i < all.size(); i++) {
            Channel client = all.get(i);
            client.eventLoop()
                    .schedule(
                            () -> client.pipeline().fireUserEventTriggered(shutdown),
                            period.toMillis() * (i + 1) / all.size(),
                            TimeUnit.MILLISECONDS);
        }
        CountDownLatch over = new CountDownLatch(1);
        clients.newCloseFuture().addListener(done -> over.countDown());
        onFailure(over::countDown);
        over.await(period.toMillis(), TimeUnit.MILLISECONDS);
    }

    private void closePort() {
        Channel listening = port;
        if (listening != null) {
            listening.close().awaitUninterruptibly(1, TimeUnit.SECONDS);
        }
    }

    /** Tells every client why its connection ends, and gives them a moment to read that. */
    @Override
    public void close() {
        closed = true;
        closePort();
        Refusal shutdown = new Refusal(
                Cause.SHUTDOWN, failure.isDone() ? "the gateway has failed; its log says why" : SHUTTING_DOWN);
        clients.forEach(client -> client.pipeline().fireUserEventTriggered(shutdown));
        feed.close();
        sources.close();
        if (listenOnly != null) {
            listenOnly.close();
        }
        if (certificateChecks != null) {
            certificateChecks.close();
        }
        clients.newCloseFuture().awaitUninterruptibly(1, TimeUnit.SECONDS);
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
        side.close();
        locators.forEach(ServerLocator::close);
        forwarder().ifPresent(NotifyForwarder::close);
    }
}
