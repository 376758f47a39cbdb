package io.walnotify.gateway.simulation;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.source.Slot;
import io.walnotify.hub.stock.StockQueue;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.SideConnection;
import io.walnotify.hub.wiring.HubIo;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.RuleTable;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The hub's ways to the simulated servers. */
final class SimulatedIo {
    static final DatabaseUrl SERVER = DatabaseUrl.parse("postgresql://gateway@server/app");
    static final DatabaseUrl PRIMARY = DatabaseUrl.parse("postgresql://gateway@primary/app");

    static final String APP = "app";
    static final String NEIGHBOUR = "neighbour";

    private static final ServerState.Database OF_APP = new ServerState.Database(Server.DATABASE, APP);
    private static final ServerState.Database OF_NEIGHBOUR = new ServerState.Database(Server.DATABASE + 1, NEIGHBOUR);

    final Deque<Runnable> archiveTasks = new ArrayDeque<>();
    final PlaceTables places;
    private final String name;
    private final Cluster cluster;
    private final World world;
    private final Mode mode;
    private Walsender stream;
    private final Map<String, Queue> queues = new TreeMap<>();

    /** Whether the last step of a job has waited for I/O, or would have. */
    boolean waited;

    /** While this is set, nothing more comes from the WAL. */
    boolean walStalled;

    /** Until this time, the monitoring queries fail, as in recovery conflicts. */
    long conflictsUntil;

    SimulatedIo(String name, Cluster cluster, Mode mode, World world) {
        this.name = name;
        places = new PlaceTables(cluster);
        this.cluster = cluster;
        this.mode = mode;
        this.world = world;
    }

    HubIo io() {
        Clocks clocks = new Clocks(world::nanoTime, () -> world.now().plus(mode.clockAhead()));
        return new HubIo(
                Probe::new,
                options -> new SimulatedSlot(),
                (url, onArrival) -> queues.compute(url.database(), (name, old) -> new Queue(url, onArrival)),
                () -> places,
                archiveTasks::add,
                clocks);
    }

    /** As when the gateway is killed. */
    void cutAll() {
        queues.values().forEach(Queue::close);
        places.close();
    }

    void cutSlot() {
        if (stream != null) {
            stream.cut();
        }
    }

    void cutStockConnection() {
        if (queues.containsKey(APP)) {
            queues.get(APP).incarnation = -1;
        }
    }

    private Server at(DatabaseUrl url) {
        return url.hosts().equals(SERVER.hosts()) ? cluster.server : cluster.primary;
    }

    private static boolean isApp(DatabaseUrl url) {
        return url.database().equals(APP);
    }

    private String catalogVersion() {
        return cluster.paths() + "/";
    }

    private final class Probe implements ServerProbe {
        private final DatabaseUrl url;

        Probe(DatabaseUrl url) {
            this.url = url;
        }

        @Override
        public ServerState state() {
            if (world.nanoTime() < conflictsUntil) {
                throw new WalNotifyException(
                        WalNotifyException.Kind.UNAVAILABLE, "The query was in conflict with recovery.");
            }
            return at(url).state(isApp(url) ? OF_APP : OF_NEIGHBOUR);
        }

        @Override
        public NotifyPaths paths() {
            state();
            return isApp(url) ? cluster.paths() : NotifyPaths.UNKNOWN;
        }

        @Override
        public List<Listed> databases() {
            state();
            return List.of(new Listed(OF_APP, true), new Listed(OF_NEIGHBOUR, true));
        }

        @Override
        public String catalogVersion() {
            state();
            return SimulatedIo.this.catalogVersion();
        }

        @Override
        public OptionalInt freeAfterAnotherStream() {
            state();
            return OptionalInt.of(5);
        }

        @Override
        public RuleTable.Seen rules(RuleTable known) {
            ServerState state = state();
            return new RuleTable.Seen(
                    isApp(url) ? Server.rulesOf(at(url).wal) : RuleTable.EMPTY,
                    state.isStandby() ? state.walEnd() : Lsn.ZERO);
        }

        @Override
        public int leastTimeline() {
            return 1;
        }

        @Override
        public int askTimeline() {
            return state().timeline();
        }

        @Override
        public void flush(Lsn upTo) {
            at(url).requireUp();
        }

        @Override
        public void sendNotify(String channel) {
            at(url).requireUp();
            queues.get(url.database()).accept(new Commit.Note(null, 0, Commit.Way.STOCK, channel, "", 1));
        }

        @Override
        public <T> T query(String action, SideConnection.Query<T> query) {
            throw new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, "The simulated servers have no catalog.");
        }

        @Override
        public void close() {}
    }

    private final class SimulatedSlot implements Slot {
        @Override
        public void open(DatabaseUrl server, Position resumeAfter) {
            Checker.Guarantee.PERMITTED.check(isApp(server), () -> "the slot is in " + server);
            stream = new Walsender(
                    mode.feed() == Mode.Feed.DURABLE_SLOT ? name : null,
                    resumeAfter,
                    io().clocks().wall());
        }

        @Override
        public List<Event> poll(Duration timeout) {
            List<Event> events = walStalled ? List.of() : stream.read(cluster.server, 1 + world.random.nextInt(6));
            waited |= events.isEmpty() || world.oneIn(3);
            return events;
        }

        @Override
        public Coverage cover(DatabaseUrl server, boolean asLeft) {
            return new Coverage(Duration.ZERO, cluster.subscribes ? null : mode.clockAhead());
        }

        @Override
        public Lsn quietUntil(Position last) {
            return last.lsn();
        }

        @Override
        public void confirm(Position stored) {
            stream.confirm(stored);
        }

        @Override
        public Condition condition() {
            return new Condition(
                    new StreamStatus(stream != null && stream.isConnected(), 0, 0, Duration.ZERO, Duration.ZERO),
                    Optional.empty(),
                    Optional.ofNullable(stream == null ? null : stream.serverStartTime),
                    stream != null && stream.hasCreatedSlot,
                    Duration.ZERO);
        }

        @Override
        public void close() {
            stream = null;
        }
    }

    private final class Queue implements StockQueue, Consumer<Commit.Note> {
        private final Server server;
        private final Runnable onArrival;
        private final Set<String> channels = new HashSet<>();
        private final List<NotifyData> arrived = new ArrayList<>();
        private final List<WantedChannels.Change> applied = new ArrayList<>();
        private int incarnation;
        private String pingAnswer;
        private boolean pinged;

        Queue(DatabaseUrl url, Runnable onArrival) {
            server = at(url);
            server.requireUp();
            this.onArrival = onArrival;
            incarnation = server.incarnation;
            (isApp(url) ? server.listeners : server.neighbours).put(this, channels);
        }

        @Override
        public void accept(Commit.Note note) {
            arrived.add(new NotifyData(note.pid(), note.channel(), note.payload(), null, Map.of(), false, false));
            onArrival.run();
        }

        @Override
        public void send(Supplier<WantedChannels.Change> changes) {
            for (WantedChannels.Change change = changes.get(); change != null; change = changes.get()) {
                if (change.listen()) {
                    channels.add(change.channel());
                } else {
                    channels.remove(change.channel());
                }
                applied.add(change);
                onArrival.run();
            }
        }

        @Override
        public boolean ping(String sql) {
            boolean sends = !pinged;
            pinged = true;
            pingAnswer = sql.isEmpty() ? null : catalogVersion();
            return sends;
        }

        @Override
        public String pingAnswer() {
            return pingAnswer;
        }

        /** It is sometimes slow, so that the WAL's copies come first. */
        @Override
        public Arrivals take() {
            server.requireConnected(incarnation);
            if (world.oneIn(3)) {
                return new Arrivals(List.of(), List.of(), false, 0);
            }
            Arrivals all = new Arrivals(List.copyOf(arrived), List.copyOf(applied), pinged, 0);
            pinged = false;
            arrived.forEach(each -> cluster.taken(each.payload()));
            arrived.clear();
            applied.clear();
            return all;
        }

        @Override
        public void release(Arrivals arrivals) {}

        @Override
        public boolean isFull() {
            return false;
        }

        @Override
        public void close() {
            server.listeners.remove(this);
            server.neighbours.remove(this);
        }
    }
}
