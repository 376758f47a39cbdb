package io.walnotify.hub.stock;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.source.VisibilityGate;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import io.walnotify.reader.NotifyData;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a {@link StockSource} does from connecting until a break. */
final class StockSession {
    private static final Logger LOG = LoggerFactory.getLogger(StockSession.class);
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration RETRY = Duration.ofMillis(20);

    /** A server that does not answer may have been replaced. */
    private static final Duration LONGEST_UNANSWERED = Duration.ofSeconds(30);

    /** On a busy primary, another commit flushes the WAL within this time. */
    private static final Duration OTHERS_FLUSH = Duration.ofNanos(500_000);

    /** A connection that does not read keeps the server from freeing its queue, until every NOTIFY there fails. */
    private static final Duration LONGEST_UNREAD = Duration.ofSeconds(30);

    private record Unplaced(StockQueue.Arrivals arrivals, Instant earliest) {}

    /** Arrivals, with a place in the WAL that is at or past their commits. */
    private record Held(StockQueue.Arrivals arrivals, QueueArrival when, long nanoTime) {
        Position by() {
            return when.by();
        }
    }

    /** Through a pooler in transaction mode, LISTEN succeeds and no NOTIFY arrives. So one is sent first. */
    private enum Stage {
        LISTENING_FOR_PROBE,
        AWAITING_PROBE,
        SERVING
    }

    private final Catalog catalog;
    private final Topology topology;
    private final Topology.Primary primary;
    private final StockQueue queue;
    private final WantedChannels wanted;
    private final Clocks clocks;
    private final VisibilityGate<Held> gate;
    private final List<Unplaced> unplaced = new ArrayList<>();
    private final SenderMarkers markers = new SenderMarkers();
    private final Gathering gathering;
    private final QueueClock clock;
    private final PathsWatch paths;
    private final ServerState serverAtStart;
    private ServerState server;
    private Stage stage = Stage.LISTENING_FOR_PROBE;
    private long lastCheck;
    private long lastVerified;

    /** The changes that must take effect before the source is ready. It is negative afterwards. */
    private int changesUntilReady;

    /** The last place that was held before it was flushed, and since when others have not flushed such a one. */
    private @Nullable Lsn unflushed;

    private long unflushedSince;

    StockSession(
            Catalog catalog,
            ServerState server,
            Topology.Primary primary,
            StockQueue queue,
            WantedChannels wanted,
            Clocks clocks) {
        this.catalog = catalog;
        topology = catalog.topology();
        this.serverAtStart = server;
        this.server = server;
        this.primary = primary;
        this.queue = queue;
        this.wanted = wanted;
        this.clocks = clocks;
        gate = new VisibilityGate<>(Held::by, held -> 0, clocks);
        paths = new PathsWatch(catalog, primary, wanted);
        gathering = new Gathering(clocks.nanoTime());
        clock = new QueueClock(primary.monitor().last().require(), catalog.database(server));
        lastVerified = clocks.nanoTime();
        lastCheck = clocks.nanoTime();
        queue.send(new ArrayDeque<>(
                List.of(new WantedChannels.Change(true, SenderMarkers.CHANNEL, new CompletableFuture<>())))::poll);
    }

    Pause step(Duration timeout, List<SourceEvent> out) {
        StockQueue.Arrivals arrivals = queue.take();
        if (stage != Stage.SERVING) {
            return probe(arrivals, timeout, out);
        }
        gathering.arrived(arrivals.notifications().size(), clocks.nanoTime());
        queue.send(wanted::nextUnsent);
        if (!arrivals.isEmpty()) {
            unplaced.add(new Unplaced(arrivals, clock.earliest()));
        }
        if (arrivals.pinged()) {
            clock.pingAnswered();
        }
        if (!unplaced.isEmpty()) {
            answerOf(primary.monitor().lookAgain()).ifPresent(this::hold);
        }
        if (unflushed != null && clocks.hasPassed(OTHERS_FLUSH, unflushedSince)) {
            flush(unflushed);
        }
        if (!gate.held().isEmpty()) {
            (server.isStandby() ? answerOf(topology.server().lookAgain()) : Optional.of(server)).ifPresent(now -> {
                requireSameServer(now);
                gate.release(now).forEach(visible -> report(visible, out));
            });
        }
        unflushed = gate.held().isEmpty() ? null : unflushed;
        if (unplaced.isEmpty() && gate.held().isEmpty()) {
            clock.quiet().ifPresent(arrival -> out.add(new SourceEvent.QueueQuiet(arrival)));
        }
        checkIfDue(out);
        long pause = gathering.pauseNanos(clocks.nanoTime());
        return pause > 0
                ? new Pause.For(Duration.ofNanos(pause))
                : new Pause.ForNews(
                        !unplaced.isEmpty()
                                ? RETRY
                                : gate.held().isEmpty()
                                        ? catalog.interval().minus(clocks.since(lastCheck))
                                        : gate.pause());
    }

    /** While the listening connection lasts nothing is lost, so a query that fails, as in a recovery conflict, is only a delay. */
    private Optional<ServerState> answerOf(ServerMonitor.Sighting seen) {
        return Optional.ofNullable(clocks.hasPassed(LONGEST_UNANSWERED, lastVerified) ? seen.require() : seen.state());
    }

    private void flush(Lsn upTo) {
        try {
            primary.monitor().tell(probe -> probe.flush(upTo));
        } catch (WalNotifyException e) {
            LOG.debug("The server flushes its WAL by itself, only later", e);
        }
        unflushed = null;
    }

    private Pause probe(StockQueue.Arrivals arrivals, Duration timeout, List<SourceEvent> out) {
        queue.release(arrivals);
        if (!arrivals.notifications().isEmpty()
                && (stage == Stage.AWAITING_PROBE || !arrivals.applied().isEmpty())) {
            paths.report(out);
            ping();
            out.add(new SourceEvent.QueueOpened());
            stage = Stage.SERVING;
            changesUntilReady = wanted.startOver();
            unplaced.add(new Unplaced(new StockQueue.Arrivals(List.of(), List.of(), false, 0), clock.earliest()));
            return Pause.NONE;
        }
        if (!arrivals.applied().isEmpty()) {
            stage = Stage.AWAITING_PROBE;
            catalog.sendNotify(primary, SenderMarkers.CHANNEL);
        } else if (clocks.hasPassed(PROBE_TIMEOUT, lastCheck)) {
            throw new WalNotifyException(
                    Kind.SERVER,
                    "A NOTIFY on " + primary.url() + " did not reach the gateway's LISTEN there within "
                            + PROBE_TIMEOUT.toSeconds()
                            + " s. If that is a pooler, give the server's own address, and the pooler's with --server.");
        }
        return new Pause.ForNews(timeout);
    }

    /** A primary shows whatever it has sent. For a standby, the flush position would be too early for a commit that does not wait. */
    private void hold(ServerState now) {
        requireSamePrimary(now.identity());
        Lsn by = server.isStandby() ? now.written() : now.walEnd();
        server = server.isStandby() ? server : now;
        Position place = new Position(now.identity().systemId(), now.timeline(), by, 0);
        clock.see(now);
        unplaced.forEach(
                each -> gate.hold(new Held(each.arrivals(), clock.arrival(each.earliest(), place), clocks.nanoTime())));
        unplaced.clear();
        if (unflushed == null || !unflushed.isAfter(now.walEnd())) {
            unflushedSince = clocks.nanoTime();
        }
        unflushed = by.isAfter(now.walEnd()) ? by : null;
    }

    /** The server does not say where a transaction ends. All that is reported together was visible before any of it, so it counts as one. */
    private void report(Held visible, List<SourceEvent> out) {
        for (NotifyData heard : visible.arrivals().notifications()) {
            if (SenderMarkers.announcesRules(heard)) {
                out.add(new SourceEvent.RulesChanged());
            }
            markers.restore(heard).ifPresent(sent -> out.add(new SourceEvent.StockNotified(sent, visible.when())));
        }
        out.add(new SourceEvent.TransactionEnded(null));
        queue.release(visible.arrivals());
        clock.reported(visible.when());
        out.add(new SourceEvent.QueueQuiet(visible.when()));
        List<WantedChannels.Change> applied = visible.arrivals().applied();
        for (WantedChannels.Change change : applied) {
            wanted.applied(change, visible.by().lsn());
            out.add(
                    change.listen() && !change.inForce().isCompletedExceptionally()
                            ? new SourceEvent.Listened(change.channel(), visible.when())
                            : new SourceEvent.Unlistened(change.channel()));
            out.add(new SourceEvent.Awaited(change.inForce()));
        }
        if (changesUntilReady > applied.size()) {
            changesUntilReady -= applied.size();
        } else if (changesUntilReady >= 0) {
            changesUntilReady = -1;
            out.add(new SourceEvent.Ready(server.identity()));
        }
    }

    private void ping() {
        Optional.ofNullable(primary.monitor().last().state())
                .filter(seen -> seen.identity().equals(primary.identity()))
                .ifPresent(clock::see);
        if (queue.ping(catalog.pingQuery())) {
            clock.pingSent();
        }
    }

    private void checkIfDue(List<SourceEvent> out) {
        if (!catalog.sawVersion(queue.pingAnswer()) && !clocks.hasPassed(catalog.interval(), lastCheck)) {
            return;
        }
        ping();
        verifyServers(out);
        lastCheck = clocks.nanoTime();
        if (queue.isFull() && gate.stall().compareTo(LONGEST_UNREAD) > 0) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    "The standby has shown nothing new for " + LONGEST_UNREAD.toSeconds()
                            + " s, and the gateway can hold no more stock notifications for it.");
        }
    }

    private void verifyServers(List<SourceEvent> out) {
        answerOf(topology.server().last()).ifPresent(this::requireSameServer);
        Optional<Topology.Primary> found = clocks.hasPassed(LONGEST_UNANSWERED, lastVerified)
                ? Optional.of(topology.primary())
                : topology.primaryUnlessSilent();
        if (found.isEmpty()) {
            return;
        }
        requireSamePrimary(found.get().identity());

        lastVerified = clocks.nanoTime();
        try {
            paths.report(out);
        } catch (WalNotifyException e) {
            LOG.debug("The primary's settings are read again shortly", e);
        }
    }

    private void requireSameServer(ServerState now) {
        if (!now.identity().equals(serverAtStart.identity()) || now.isStandby() != serverAtStart.isStandby()) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE,
                    topology.serverUrl()
                            + (now.identity().equals(serverAtStart.identity())
                                    ? " was promoted."
                                    : " was restarted, or stands for another server now."));
        }
        if (!gate.held().isEmpty()
                && now.timeline() > gate.held().element().by().timeline()) {
            throw new WalNotifyException(Kind.UNAVAILABLE, primary.url() + " is not the primary that --db follows.");
        }
        server = now;
    }

    private void requireSamePrimary(ServerIdentity now) {
        if (!now.equals(primary.identity())) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE, primary.url() + " was restarted, or is not the primary any more.");
        }
    }

    StreamStatus status(long breaks) {
        Deque<Held> held = gate.held();
        return new StreamStatus(
                changesUntilReady < 0,
                breaks,
                held.isEmpty() ? 0 : held.getLast().by().lsn().bytesAfter(server.walEnd()),
                held.isEmpty() ? Duration.ZERO : clocks.since(held.element().nanoTime()),
                gate.stall());
    }
}
