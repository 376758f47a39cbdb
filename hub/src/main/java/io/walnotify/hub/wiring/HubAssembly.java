package io.walnotify.hub.wiring;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.fanout.CatchUp;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.fanout.Feed;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.fanout.RuleMonitor;
import io.walnotify.hub.history.Archive;
import io.walnotify.hub.history.ArchiveCache;
import io.walnotify.hub.history.History;
import io.walnotify.hub.source.OptionalSource;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.SlotSource;
import io.walnotify.hub.source.Source;
import io.walnotify.hub.source.StalenessMonitor;
import io.walnotify.hub.source.WalSource;
import io.walnotify.hub.stock.StockSource;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** A hub with the sources that its options call for, and the jobs that keep it going. It starts no thread. */
public final class HubAssembly implements AutoCloseable {

    private static final Duration SWEEP_INTERVAL = Duration.ofSeconds(10);

    private final FeedOptions options;
    private final Topology topology;
    private final Hub hub;
    private final @Nullable WalSource wal;
    private final @Nullable Archive archive;
    private final StalenessMonitor staleness;
    private final List<Source> sources = new ArrayList<>();
    private final List<Job> jobs = new ArrayList<>();
    private final Semaphore askServer = new Semaphore(0);

    /** {@code historySize} is the heap that the history may take. */
    public HubAssembly(FeedOptions options, FanOutLimits limits, long historySize, HubIo io) {
        this.options = options;
        Clocks clocks = io.clocks();
        topology = new Topology(options.server(), options.primary(), io.probes(), clocks);
        topology.checkServer();
        HistoryOptions kept = options.history();
        NotificationLogReader.Opened log =
                kept.log() == null ? null : kept.log().open(topology.server(), kept.length(), options.gapKey(), clocks);
        archive = log == null ? null : log.archive();
        if (log != null || !options.hear().wal()) {
            wal = log == null ? null : log.source();
        } else {
            WalSource slot = new SlotSource(
                    topology,
                    io.slots().apply(options),
                    kept.slot() == null ? null : kept.length(),
                    options.gapKey(),
                    clocks);
            wal = options.hear() == Hear.AUTO ? new OptionalSource(slot, topology) : slot;
        }
        History history = kept.length().isZero()
                ? null
                : new History(
                        new History.Limits(kept.length(), historySize),
                        archive == null ? null : new ArchiveCache(archive, io.archiveThread()),
                        topology::isPastPrimary,
                        clocks.wall());
        Semaphore stockNews = new Semaphore(0);
        WantedChannels wanted = new WantedChannels(clocks.nanos(), stockNews::release);
        hub = new Hub(options.hear(), limits, history, wanted, this::hasShown, clocks);
        RuleMonitor rules = new RuleMonitor(hub, () -> topology.server().use(ServerProbe::rules));
        jobs.add(Job.every(RuleMonitor.INTERVAL, "rule-monitor", rules::check));
        staleness = new StalenessMonitor(topology, wal, clocks);
        if (wal != null) {
            addFeed("wal-feed", wal, new Semaphore(0), options.hear() == Hear.AUTO ? Hear.WITHOUT_WAL : "");
        }
        if (options.hear().stock()) {
            addFeed(
                    "stock-feed",
                    new StockSource(
                            topology, primary -> io.queues().apply(primary, stockNews::release), wanted, clocks),
                    stockNews,
                    options.hear().wal() ? Hear.WITHOUT_STOCK : "");
            jobs.add(Job.every(SWEEP_INTERVAL, "sweep", hub::dropUnusedChannels));
        }
        jobs.add(new Job("server-monitor", timeout -> checkServer(), askServer));
        if (options.primary() != null) {
            jobs.add(Job.every(Topology.INTERVAL, "primary-monitor", topology::checkPrimary));
        }
        Semaphore asked = new Semaphore(0);
        jobs.add(new Job("catch-up", new CatchUp(hub, topology, wal, asked::release)::step, asked));
    }

    /** {@code alternative} follows the cause if the source cannot start. */
    private void addFeed(String name, Source source, Semaphore news, String alternative) {
        sources.add(source);
        Feed feed = new Feed(hub, source);
        Job.Step step = timeout -> {
            try {
                return feed.step(timeout);
            } catch (WalNotifyException e) {
                throw new WalNotifyException(e.kind(), e.getMessage() + alternative, e);
            }
        };
        jobs.add(new Job(name, step, news));
    }

    private boolean hasShown(ServerIdentity server, Position position, long since) {
        ServerMonitor.Sighting seen = topology.server().last();
        ServerState state = seen.state();
        boolean shown = state != null
                && seen.askedAt() - since > 0
                && state.identity().equals(server)
                && state.shows(position, 0)
                // On a later timeline, only the source can tell whether the server has kept all that the hub has.
                && state.timeline() <= position.timeline();
        if (!shown && askServer.availablePermits() == 0) {
            askServer.release();
        }
        return shown;
    }

    private Pause checkServer() {
        topology.checkServer();
        staleness.update();
        hub.setTooStale(isTooStale() ? staleness.staleness().describe() + " That is past --max-staleness." : null);
        hub.expireHistory();
        return new Pause.ForNews(Topology.INTERVAL);
    }

    public Hub hub() {
        return hub;
    }

    public Topology topology() {
        return topology;
    }

    public List<Job> jobs() {
        return jobs;
    }

    /** The worse of each figure. */
    public StreamStatus status() {
        return sources.stream()
                .map(Source::status)
                .reduce((one, other) -> new StreamStatus(
                        one.connected() && other.connected(),
                        one.reconnects() + other.reconnects(),
                        Math.max(one.lagBytes(), other.lagBytes()),
                        Collections.max(List.of(one.lag(), other.lag())),
                        Collections.max(List.of(one.stall(), other.stall()))))
                .orElseThrow();
    }

    /** Whether the feed has lost its server, and will go on without a gap when that is back. */
    public boolean awaitsServer() {
        return (options.history().slot() != null || archive != null)
                && !requireNonNull(wal).status().connected();
    }

    public Duration staleness() {
        return staleness.staleness().age();
    }

    public boolean isTooStale() {
        return options.maxStaleness() != null && staleness().compareTo(options.maxStaleness()) > 0;
    }

    public Duration decodingDelay() {
        return wal == null ? Duration.ZERO : wal.decodingDelay();
    }

    /** Whether the server is there, and keeps the feed from starting. */
    public boolean isWaiting() {
        return wal != null && wal.isWaiting();
    }

    /** Call it when the jobs have ended. */
    @Override
    public void close() {
        sources.forEach(Source::close);
        if (archive != null) {
            archive.close();
        }
        topology.close();
    }
}
