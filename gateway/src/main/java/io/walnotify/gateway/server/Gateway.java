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
import io.walnotify.gateway.net.Transport;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.wiring.FeedOptions;
import io.walnotify.hub.wiring.HubAssembly;
import io.walnotify.hub.wiring.Job;
import io.walnotify.hub.wiring.JobThreads;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running gateway: a port, an event loop for each processor, and a hub for each database. */
public final class Gateway implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);
    static final String SHUTTING_DOWN = "the gateway is shutting down";

    /** The time that a named subscription needs to end without repeats. */
    private static final Duration SETTLING = Duration.ofSeconds(3);

    private final EventLoopGroup loops = new MultiThreadIoEventLoopGroup(
            Runtime.getRuntime().availableProcessors(),
            new DefaultThreadFactory("walnotify-gateway", true),
            Transport.BEST.handlers().get());
    private final ChannelGroup clients = new DefaultChannelGroup(GlobalEventExecutor.INSTANCE);
    private final ConnectionStats stats = new ConnectionStats();
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final ConnectionMemory.Budgets budgets;
    private final FeedOptions from;
    private final Databases databases;
    private final HubAssembly hub;
    private final ClientsServer server;
    private final @Nullable NotifyForwarder forwarder;
    private final ClientAcceptor acceptor;
    private final List<Job> jobs = new ArrayList<>();
    private final JobThreads threads = new JobThreads(this::fail);

    private volatile @Nullable Channel port;
    private volatile boolean draining;
    private volatile boolean closed;

    public Gateway(FeedOptions from, DatabaseChoice choice, AccessRules access, Limits limits, SessionOptions options) {
        this.from = from;
        MemoryShares shares = MemoryShares.of(
                Runtime.getRuntime().maxMemory(), PlatformDependent.maxDirectMemory(), from.hear(), from.history());
        DatabaseFactory factory = new DatabaseFactory(from, options, choice, limits.maxLag(), shares, this::fail);
        databases = new Databases(factory.own(), choice, factory);
        hub = factory.own().hub();
        forwarder = factory.own().forwarder();
        if (!choice.allNamed().isEmpty()) {
            jobs.add(Job.every(Databases.NAMES_INTERVAL, "database-monitor", databases::followNames));
        }
        server = new ClientsServer(options.server(), from.server(), hub.topology());
        jobs.addAll(server.jobs(loops.next()));
        budgets = new ConnectionMemory.Budgets(
                new MemoryBudget(shares.connections(), "give the gateway a larger heap"),
                new MemoryBudget(shares.buffers(), "give the gateway more direct memory"));
        ListenOnly listenOnly = null;
        if (options.listenOnly().isPresent()) {
            listenOnly = new ListenOnly(
                    hub.topology().server(), options.listenOnly().getAsInt(), hub::awaitsServer, Clocks.SYSTEM);
            jobs.add(listenOnly.roleChecks());
        }
        SessionFactory sessions = new SessionFactory(
                access, limits, options, from.hear(), server, databases, new Cancellations(), stats, listenOnly);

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
        databases.own().start();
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
                .channel(Transport.BEST.port())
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

    /** That of its own database. */
    public HubAssembly hub() {
        return hub;
    }

    /** The hubs of the databases that are open, by name. Just after a rename two may have had one name, and the later counts. */
    public Map<String, HubAssembly> hubs() {
        return databases.all().stream()
                .collect(Collectors.toMap(ServedDatabase::name, ServedDatabase::hub, (earlier, later) -> later));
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
        boolean hasSubscriptions = hubs().values().stream()
                .anyMatch(each ->
                        each.keeper().filter(keeper -> keeper.held() > 0).isPresent());
        long spread = Math.max(
                0, period.toMillis() - Math.max(period.toMillis() / 4, hasSubscriptions ? SETTLING.toMillis() : 0));
        for (int i = 0; i < all.size(); i++) {
            Channel client = all.get(i);
            client.eventLoop()
                    .schedule(
                            () -> client.pipeline().fireUserEventTriggered(shutdown),
                            spread * (i + 1) / all.size(),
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
        CompletableFuture<?> closing = databases.close();
        threads.close();
        closing.completeOnTimeout(null, 5, TimeUnit.SECONDS).join();

        clients.newCloseFuture().awaitUninterruptibly(1, TimeUnit.SECONDS);
        loops.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly(5, TimeUnit.SECONDS);
        server.close();
        hub.topology().close();
    }
}
