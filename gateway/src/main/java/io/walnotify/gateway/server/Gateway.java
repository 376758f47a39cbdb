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
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.listenonly.ListenOnly;
import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ClientTls;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.Drain;
import io.walnotify.gateway.net.MemoryBudget;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.wiring.FeedOptions;
import io.walnotify.hub.wiring.HubAssembly;
import io.walnotify.hub.wiring.HubIo;
import io.walnotify.hub.wiring.Job;
import io.walnotify.hub.wiring.JobThreads;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running gateway: a port, an event loop for each processor, and one hub. */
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
    private final FeedOptions from;
    private final HubAssembly hub;
    private final ClientsServer server;
    private final @Nullable NotifyForwarder forwarder;
    private final ClientAcceptor acceptor;
    private final List<Job> jobs = new ArrayList<>();
    private final JobThreads threads = new JobThreads(this::fail);

    private volatile @Nullable Channel port;
    private volatile boolean draining;
    private volatile boolean closed;

    public Gateway(FeedOptions from, AccessRules access, Limits limits, SessionOptions options) {
        this.from = from;

        MemoryShares shares = MemoryShares.of(
                Runtime.getRuntime().maxMemory(), PlatformDependent.maxDirectMemory(), from.hear(), from.history());
        HubIo io = HubIo.real();
        hub = new HubAssembly(from, new FanOutLimits(limits.maxLag(), shares.log()), shares.history(), io);
        jobs.addAll(hub.jobs());
        server = new ClientsServer(options.server(), from.server(), hub.topology(), io);
        jobs.addAll(server.jobs(loops.next()));
        ListeningFunctions functions = new ListeningFunctions(hub.topology().server());
        jobs.add(Job.every(ListeningFunctions.INTERVAL, "function-monitor", functions::check));

        budgets = new ConnectionMemory.Budgets(
                new MemoryBudget(shares.connections(), "give the gateway a larger heap"),
                new MemoryBudget(shares.buffers(), "give the gateway more direct memory"));
        forwarder = options.forwardNotify()
                ? new NotifyForwarder(hub.topology(), from.hear(), options.notifyViaWal())
                : null;
        ListenOnly listenOnly = null;
        if (options.listenOnly().isPresent()) {
            listenOnly = new ListenOnly(
                    hub.topology().server(), options.listenOnly().getAsInt(), hub::awaitsServer, io.clocks());
            jobs.add(listenOnly.roleChecks());
        }
        SessionFactory sessions = new SessionFactory(
                access,
                limits,
                new SessionFactory.Served(server.database(), options.reportReadWrite()),
                new ProxyOptions(
                        limits.maxMessage(),
                        from.hear(),
                        options.backend(from.server().database(), io.clocks()),
                        options.route(from.hear(), forwarder),
                        functions,
                        new Cancellations(),
                        io.clocks().wall()),
                server,
                hub.hub(),
                stats,
                listenOnly);
        acceptor = new ClientAcceptor(access, limits, budgets, stats, sessions);

        ClientTls tls = access.tls();
        if (tls != null) {
            jobs.add(Job.every(ClientTls.RELOAD_INTERVAL, "certificate", () -> tls.reload(Instant.now())));
        }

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
        if (forwarder != null) {
            forwarder.check(from.primary());
        }
        jobs.forEach(threads::start);
        CountDownLatch reported = new CountDownLatch(1);
        CompletableFuture.anyOf(hub.hub().firstReport(), failure).thenRun(reported::countDown);
        reported.await();
        requireNoFailure();

        CompletableFuture<?> ready = hub.hub().firstReady();

        listening.config().setAutoRead(true);
        if (!ready.isDone()) {
            LOG.info("Serving queries on {}. LISTEN waits until the feed is ready", where);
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

    public HubAssembly hub() {
        return hub;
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

    /** Whether {@code --server} accepted a connection when it was last tried. */
    public boolean reachesServer() {
        return server.isReachable();
    }

    public boolean isDraining() {
        return draining;
    }

    /**
     * Takes no more clients, and ends those that it has at even intervals, each once it is between transactions. Until then they are served
     * as before. The last quarter of the period is left for transactions to end.
     */
    public void drain(Duration period) throws InterruptedException {
        draining = true;
        closePort();
        List<Channel> all = List.copyOf(clients);
        LOG.info("Ending {} connections over {} s", all.size(), period.toSeconds());
        Drain shutdown = new Drain(new Refusal(Cause.SHUTDOWN, SHUTTING_DOWN));
        for (int i = 0; i < all.size(); i++) {
            Channel client = all.get(i);
            client.eventLoop()
                    .schedule(
                            () -> client.pipeline().fireUserEventTriggered(shutdown),
                            period.toMillis() * 3 / 4 * (i + 1) / all.size(),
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
        threads.close();
        hub.close();

        clients.newCloseFuture().awaitUninterruptibly(1, TimeUnit.SECONDS);
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
        server.close();
        forwarder().ifPresent(NotifyForwarder::close);
    }
}
