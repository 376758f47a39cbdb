package io.walnotify.hub.wiring;

import static java.util.Objects.requireNonNull;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.fanout.CatchUp;
import io.walnotify.hub.fanout.Feed;
import io.walnotify.hub.fanout.Histories;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.fanout.RuleMonitor;
import io.walnotify.hub.history.Archive;
import io.walnotify.hub.history.ArchiveCache;
import io.walnotify.hub.history.History;
import io.walnotify.hub.keeper.PlaceKeeper;
import io.walnotify.hub.source.OnDemandSource;
import io.walnotify.hub.source.OptionalSource;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.SlotSource;
import io.walnotify.hub.source.Source;
import io.walnotify.hub.source.StalenessMonitor;
import io.walnotify.hub.source.Supervisor;
import io.walnotify.hub.source.WalSource;
import io.walnotify.hub.stock.StockSource;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.OtherCatalog;
import io.walnotify.hub.topology.OwnCatalog;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One database's hub, with the sources that its options call for and the jobs that keep it going. It starts no thread. */
public final class HubAssembly implements AutoCloseable {
    private static final Duration SWEEP_INTERVAL = Duration.ofSeconds(10);
    private static final Duration CATALOG_INTERVAL = Duration.ofSeconds(1);

    /** When a hub reads its sources. */
    public enum Start {
        AT_ONCE,
        ON_DEMAND
    }

    private final FeedOptions options;
    private final HubShares shares;
    private final Catalog catalog;
    private final Start start;
    private final Clocks clocks;
    private final Hub hub;
    private final @Nullable WalSource wal;
    private final @Nullable Archive archive;
    private final @Nullable PlaceKeeper keeper;
    private final StalenessMonitor staleness;
    private final List<Source> sources = new ArrayList<>();
    private final List<Job> jobs = new ArrayList<>();
    private final List<Runnable> catalogReaders = new ArrayList<>();
    private final CompletableFuture<?> catalogRead = new CompletableFuture<>();
    private long lastSweep;

    /** For the database of {@code options.server()}. Its jobs watch the servers for every hub, and a source that cannot start throws. */
    public static HubAssembly own(FeedOptions options, HubShares shares, HubIo io) {
        Topology topology = new Topology(options.server(), options.primary(), io.probes(), io.clocks());
        topology.checkServer();
        Semaphore news = new Semaphore(0);
        HubAssembly own = new HubAssembly(new OwnCatalog(topology), news, options, Start.AT_ONCE, shares, io);
        own.jobs.add(new Job("catalog", timeout -> own.readCatalog(), news));
        own.jobs.add(new Job(
                "server-monitor",
                timeout -> {
                    topology.checkServer();
                    own.keepUp();
                    return new Pause.ForNews(Topology.INTERVAL);
                },
                topology.checkWanted()));
        if (options.primary() != null) {
            own.jobs.add(Job.every(Topology.INTERVAL, "primary-monitor", topology::checkPrimary));
        }
        return own;
    }

    /** For another database of a topology's cluster. This does no I/O. */
    public static HubAssembly other(
            Topology topology,
            ServerState.Database database,
            FeedOptions options,
            Start start,
            HubShares shares,
            HubIo io) {
        Semaphore news = new Semaphore(0);
        Catalog catalog = new OtherCatalog(
                topology, database, io.probes(), shares.limits().memory()::sharers, news::release);
        HubAssembly other = new HubAssembly(catalog, news, options, start, shares, io);
        other.jobs.add(new Job(
                "catalog",
                timeout -> {
                    other.keepUp();
                    return other.readCatalog();
                },
                news));
        return other;
    }

    private HubAssembly(
            Catalog catalog, Semaphore catalogNews, FeedOptions options, Start start, HubShares shares, HubIo io) {
        this.catalog = catalog;
        this.options = options;
        this.start = start;
        this.shares = shares;
        clocks = io.clocks();
        lastSweep = clocks.nanoTime();
        Topology topology = catalog.topology();
        HistoryOptions kept = options.history();
        NotificationLogReader.Opened log =
                kept.log() == null ? null : kept.log().open(catalog, kept.length(), options.gapKey(), clocks);
        archive = log == null ? null : log.archive();
        wal = log != null ? log.source() : options.hear().wal() ? slotSource(io) : null;
        SharedMemory memory = shares.history().divide();
        Histories history = kept.length().isZero()
                ? null
                : new Histories(
                        new History(
                                new History.Limits(kept.length(), memory.open()),
                                archive == null ? null : new ArchiveCache(archive, io.archiveThread()),
                                topology::isPastPrimary,
                                clocks.wall()),
                        new History.Limits(kept.length(), memory.open()));

        Semaphore walNews = new Semaphore(0);
        Semaphore stockNews = new Semaphore(0);
        WantedChannels wanted = new WantedChannels(clocks.nanos(), stockNews::release);
        hub = new Hub(options.hear(), shares.limits(), history, wanted, topology::hasShown, clocks);
        catalog.onNewPaths(walNews::release);
        hub.onDemand(() -> Stream.of(walNews, stockNews)
                .filter(news -> news.availablePermits() == 0)
                .forEach(Semaphore::release));
        catalogReaders.add(new RuleMonitor(hub, catalog, catalogNews::release)::check);
        staleness = new StalenessMonitor(catalog, wal, clocks);
        if (wal != null) {
            addFeed("wal-feed", wal, walNews, options.hear() == Hear.AUTO ? Hear.WITHOUT_WAL : "");
        }
        if (options.hear().stock()) {
            addFeed(
                    "stock-feed",
                    new StockSource(catalog, primary -> io.queues().apply(primary, stockNews::release), wanted, clocks),
                    stockNews,
                    options.hear().wal() ? Hear.WITHOUT_STOCK : "");
        }
        Semaphore claims = new Semaphore(0);
        keeper = history == null
                ? null
                : new PlaceKeeper(
                        hub,
                        catalog,
                        io.places().get(),
                        kept.subscriptions(),
                        () -> start == Start.AT_ONCE,
                        clocks,
                        claims::release);
        if (keeper != null) {
            jobs.add(new Job("subscriptions", keeper::step, claims));
        }
        Semaphore asked = new Semaphore(0);
        jobs.add(new Job("catch-up", new CatchUp(hub, topology, wal, asked::release)::step, asked));
    }

    private WalSource slotSource(HubIo io) {
        HistoryOptions kept = options.history();
        WalSource slot = new SlotSource(
                catalog,
                io.slots().apply(options),
                shares.stream(),
                kept.slot() == null
                        ? null
                        : new SlotSource.Trailing(
                                kept.length(),
                                () -> keeper().map(PlaceKeeper::slotMargin).orElse(0L)),
                options.gapKey(),
                clocks);
        return options.hear() == Hear.AUTO ? new OptionalSource(slot, catalog) : slot;
    }

    /** {@code alternative} follows the cause if the source cannot start. */
    private void addFeed(String name, Source source, Semaphore news, String alternative) {
        sources.add(source);
        Runnable onStop = () -> {
            catalog.forgetPaths();
            jobs.forEach(job -> job.news().release());
        };
        Feed feed = new Feed(
                hub,
                catalog instanceof OwnCatalog
                        ? new Supervisor(source)
                        : Supervisor.ofOtherDatabase(
                                new OnDemandSource(source, this::isWanted, onStop), catalog.subject()));
        Job.Step step = timeout -> {
            try {
                return feed.step(timeout);
            } catch (WalNotifyException e) {
                throw new WalNotifyException(e.kind(), e.getMessage() + alternative, e);
            }
        };
        jobs.add(new Job(name, step, news));
    }

    /** Whether its sources are to be read now. */
    public boolean isWanted() {
        return start == Start.AT_ONCE || hub.isInDemand();
    }

    private void keepUp() {
        staleness.update();
        hub.setTooStale(isTooStale() ? staleness.staleness().describe() + " That is past --max-staleness." : null);
        hub.expireHistory();
        if (clocks.hasPassed(SWEEP_INTERVAL, lastSweep)) {
            lastSweep = clocks.nanoTime();
            hub.dropUnusedChannels();
        }
    }

    private Pause readCatalog() {
        catalog.refresh(() -> catalogReaders.forEach(Runnable::run), hub::hasRules);
        catalogRead.complete(null);
        return new Pause.ForNews(
                hub.hasRules() ? CATALOG_INTERVAL : Collections.max(List.of(CATALOG_INTERVAL, catalog.interval())));
    }

    /** Call it before the jobs start. The reader is run whenever the catalog may have changed. */
    public void addCatalogReader(Runnable reader) {
        catalogReaders.add(reader);
    }

    /** Completes when the readers have had their first try. */
    public CompletableFuture<?> catalogRead() {
        return catalogRead;
    }

    public Hub hub() {
        return hub;
    }

    /** Empty without a history. */
    public Optional<PlaceKeeper> keeper() {
        return Optional.ofNullable(keeper);
    }

    public Catalog catalog() {
        return catalog;
    }

    public Topology topology() {
        return catalog.topology();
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
        keeper().ifPresent(PlaceKeeper::close);
        catalog.close();
        shares.limits().memory().close();
        shares.history().close();
    }
}
