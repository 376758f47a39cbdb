package io.walnotify.gateway.simulation;

import io.walnotify.SlotName;
import io.walnotify.gateway.auth.AuthenticationRelay;
import io.walnotify.gateway.forward.Failure;
import io.walnotify.gateway.forward.Outgoing;
import io.walnotify.gateway.listenonly.ListenOnly;
import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.MemoryBudget;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.PoolerChecks;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.keeper.SubscriptionLimits;
import io.walnotify.hub.source.ExtraStreams;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.wiring.FeedOptions;
import io.walnotify.hub.wiring.HistoryOptions;
import io.walnotify.hub.wiring.HubAssembly;
import io.walnotify.hub.wiring.HubIo;
import io.walnotify.hub.wiring.HubShares;
import io.walnotify.hub.wiring.Job;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;

/** A real hub and real sessions, on simulated I/O. Its jobs take their steps in a random order, on the caller's thread. */
final class SimulatedGateway implements AutoCloseable {
    static final long MAX_LAG = 6000;
    private static final int MOST_STEPS = 12;
    private static final SubscriptionLimits SUBSCRIPTIONS = new SubscriptionLimits(10, Duration.ofDays(1));

    private static final class Running {
        final Job job;
        Pause pause = Pause.NONE;
        long since;

        Running(Job job) {
            this.job = job;
        }
    }

    final World world;
    final Mode mode;
    final Cluster cluster;
    final SimulatedIo io;
    final Connector connector;
    final long historySize;
    final boolean startedOnPrimary;
    boolean hasHadBurst;

    /** Whether something has happened that ends no listener, but after which the gateway may not wait for the feed. */
    boolean hasBeenDisturbed;

    private final HubAssembly hub;

    /** That of the gateway's own database, which may be the same. */
    private final HubAssembly own;

    private final ProxyOptions options;
    private final ProxyOptions neighbourOptions;
    private final ListenOnly listenOnly;
    private final List<Running> jobs;
    private final Deque<Runnable> forwarding = new ArrayDeque<>();
    private final ConnectionMemory.Budgets budgets =
            new ConnectionMemory.Budgets(new MemoryBudget(64 << 20, ""), new MemoryBudget(64 << 20, ""));

    /** The first of a new cluster. */
    static SimulatedGateway first(Mode mode, World world) {
        Cluster cluster = new Cluster(mode.front(), world);
        cluster.installed = mode.hear() != Hear.AUTO || mode.hasHistory() || world.oneIn(2);
        cluster.capturesAll = cluster.installed && mode.hearsBoth() && world.oneIn(3);
        cluster.subscribes = !mode.faults() && world.oneIn(3);
        return new SimulatedGateway(
                "gateway", mode, world, cluster, mode.feed() == Mode.Feed.KAFKA ? new Connector(cluster, world) : null);
    }

    /** Another with the same options. Each such one takes the same slot. */
    SimulatedGateway second() {
        return new SimulatedGateway("second", mode, world, cluster, connector);
    }

    private SimulatedGateway(String name, Mode mode, World world, Cluster cluster, Connector connector) {
        this.mode = mode;
        this.world = world;
        this.cluster = cluster;
        this.connector = connector;
        startedOnPrimary = !cluster.server.standby;
        io = new SimulatedIo(name, cluster, mode, world);

        historySize = mode.smallHistory() ? 6000 : 10 << 20;
        HistoryOptions history = new HistoryOptions(
                !mode.hasHistory() ? Duration.ZERO : mode.smallHistory() ? Duration.ofSeconds(2) : Duration.ofHours(1),
                OptionalLong.empty(),
                mode.feed() == Mode.Feed.DURABLE_SLOT ? new SlotName(name) : null,
                connector == null ? null : connector.log(() -> io.waited = true),
                SUBSCRIPTIONS);
        HubIo ways = io.io();
        FeedOptions feed = new FeedOptions(SimulatedIo.SERVER, SimulatedIo.PRIMARY, mode.hear(), null, null, history);
        SharedMemory memory = new SharedMemory(() -> 64 << 20);
        Function<ExtraStreams.Claim, HubShares> shares = claim ->
                new HubShares(new FanOutLimits(MAX_LAG, memory.open()), SharedMemory.alone(historySize), claim);
        if (mode.database() == Mode.Database.OWN) {
            own = HubAssembly.own(feed, shares.apply(ExtraStreams.Claim.NONE), ways);
            hub = own;
        } else {
            own = HubAssembly.own(
                    new FeedOptions(
                            SimulatedIo.SERVER.withDatabase(SimulatedIo.NEIGHBOUR),
                            SimulatedIo.PRIMARY.withDatabase(SimulatedIo.NEIGHBOUR),
                            Hear.STOCK,
                            null,
                            null,
                            new HistoryOptions(Duration.ZERO, OptionalLong.empty(), null, null, SUBSCRIPTIONS)),
                    shares.apply(ExtraStreams.Claim.NONE),
                    ways);
            ExtraStreams streams = new ExtraStreams(own.topology(), 1);
            boolean named = mode.database() == Mode.Database.NAMED;
            hub = HubAssembly.other(
                    own.topology(),
                    new ServerState.Database(Server.DATABASE, SimulatedIo.APP),
                    feed,
                    named ? HubAssembly.Start.AT_ONCE : HubAssembly.Start.ON_DEMAND,
                    shares.apply(named ? streams.named() : streams.unnamed()),
                    ways);
        }
        jobs = new ArrayList<>(Stream.of(hub, own)
                .distinct()
                .flatMap(each -> each.jobs().stream())
                .map(Running::new)
                .toList());

        NotifyRoute route = mode.forwards()
                ? new NotifyRoute.Primary(
                        this::forward, mode.hear().stock() ? new NotifyRoute.Server() : new NotifyRoute.WalWithCalls())
                : new NotifyRoute.Server();
        SessionBackend first = mode.front() == Mode.Front.POOLER
                ? new SessionBackend.Pooled("app", new PoolerChecks(ways.clocks()))
                : new SessionBackend.Own();
        Set<String> functions = Set.of("subscribe_a", "subscribe_b", "subscribe_c");
        options = new ProxyOptions(
                1 << 20,
                mode.hear(),
                mode.listenOnly() ? new SessionBackend.None(first) : first,
                route,
                () -> functions,
                new Cancellations(),
                ways.clocks().wall());
        neighbourOptions = new ProxyOptions(
                1 << 20,
                Hear.STOCK,
                options.backend(),
                new NotifyRoute.Server(),
                Set::of,
                new Cancellations(),
                ways.clocks().wall());
        listenOnly = new ListenOnly(hub.topology().server(), 32, () -> false, ways.clocks());
    }

    Hub hub() {
        return hub.hub();
    }

    boolean hasStarted() {
        return (mode.database() == Mode.Database.ON_DEMAND || hub().firstReady().isDone())
                && own.hub().firstReady().isDone();
    }

    /** Starts a session that has logged in. */
    void open(Socket client, Socket server, boolean onStandby, int pid, String database) {
        SessionParameters parameters = new SessionParameters(false);
        parameters.observe((BackendMessage.ParameterStatus)
                BackendMessage.decode(Backend.parameterStatus("in_hot_standby", onStandby ? "on" : "off")));
        parameters.observe((BackendMessage.BackendKeyData)
                BackendMessage.decode(Message.of('K').int32(pid).int32(0).build()));
        ConnectionPair pair =
                new ConnectionPair(client, parameters, new ConnectionMemory(client, budgets), new ConnectionStats());
        boolean ofClients = database.equals(SimulatedIo.APP);
        ProxySession proxy = new ProxySession(
                pair,
                ofClients ? hub() : own.hub(),
                ofClients ? options : neighbourOptions,
                "role",
                ListenSettings.DEFAULT);
        Session session = mode.listenOnly()
                ? listenOnly.attach(
                        pair,
                        proxy,
                        "role",
                        database,
                        AuthenticationRelay.Proof.PASSWORD,
                        Duration.ofSeconds(60),
                        options)
                : proxy;
        pair.open(session, client.eventLoop().newSucceededFuture(server), new Startup(new byte[0]));
        client.runPendingTasks();
        pair.run(proxy::checkServer);
    }

    void cancel(int pid) {
        options.cancellations().cancel(ByteBuffer.allocate(8).putInt(0, pid));
    }

    /** Whether a request would wait until the feed has caught up. Kafka's does not say how far it has come. */
    boolean keepsUp() {
        return !mode.faults() && connector == null && !hub().catchUp().isDone();
    }

    private CompletableFuture<Optional<Failure>> forward(List<Outgoing> notifications) {
        CompletableFuture<Optional<Failure>> result = new CompletableFuture<>();
        forwarding.add(() -> {
            if (cluster.primary.isUp()) {
                Commit.Way way = mode.hear().stock() ? Commit.Way.STOCK : Commit.Way.WAL;
                cluster.commit(notifications.stream()
                        .map(Outgoing::data)
                        .map(sent -> new Cluster.Sent(way, sent.channel(), sent.payload(), sent.pid()))
                        .toList());
                result.complete(Optional.empty());
            } else {
                result.complete(Optional.of(Failure.notSent("The primary is down.", null)));
            }
        });
        return result;
    }

    /** Gives each thread a turn, unless it is descheduled. */
    void step() throws InterruptedException {

        for (Deque<Runnable> tasks : List.of(forwarding, io.archiveTasks)) {
            while (!tasks.isEmpty() && !world.oneIn(3)) {
                tasks.remove().run();
            }
        }
        Collections.shuffle(jobs, world.random);
        for (Running each : jobs) {
            io.waited = false;
            for (int steps = world.random.nextInt(MOST_STEPS); steps > 0 && !io.waited && isDue(each); steps--) {
                each.pause = each.job.step().run(Duration.ofMillis(250));
                each.since = world.nanoTime();
            }
        }
    }

    private boolean isDue(Running job) {
        if (job.pause instanceof Pause.Until until) {
            return until.done().isDone();
        }
        if (job.pause instanceof Pause.ForNews news) {
            return job.job.news().drainPermits() > 0
                    || world.nanoTime() - job.since >= news.longest().toNanos();
        }
        return world.nanoTime() - job.since >= ((Pause.For) job.pause).length().toNanos();
    }

    /** The clients must have gone. */
    @Override
    public void close() {
        Stream.of(hub, own).distinct().forEach(HubAssembly::close);
        Hub.Figures left = hub().figures();
        Checker.Guarantee.BOUNDED.check(
                left.listeners() == 0
                        && left.queuedBytes() == 0
                        && budgets.heap().used() + budgets.buffers().used() == 0,
                () -> "without clients, the gateway still holds " + left + " and "
                        + budgets.heap().used() + " bytes");
    }
}
