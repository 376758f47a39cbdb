package io.walnotify.hub.kafka;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.source.EventTranslator;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.source.Staleness;
import io.walnotify.hub.source.VisibilityGate;
import io.walnotify.hub.source.WalSource;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.topology.ServerProbe;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import io.walnotify.log.LogBatch;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.MalformedException;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the end of the log topic, and holds each transaction until the clients' server shows it.
 *
 * <p>While the connector, the broker or the server is away, nothing is lost, so the source stays ready and only grows stale. It becomes
 * unavailable where the log breaks or cannot be read.
 */
final class KafkaSource implements WalSource, LogFollower.Observer {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaSource.class);

    /** The connector writes every second. */
    private static final Duration SILENCE = Duration.ofSeconds(3);

    private record Database(long systemId, ServerState.Database database) {}

    private final LogTopic topic;
    private final Catalog catalog;
    private final ServerMonitor monitor;
    private final Duration history;
    private final Clocks clocks;
    private final EventTranslator translator;
    private final LogFollower log;
    private List<SourceEvent> out = List.of();

    /** Not null from when a history is begun until its first position is reported. */
    private @Nullable Instant completeSince;

    private int unreportedStarts;
    private volatile @Nullable Database served;
    private @Nullable ServerState server;
    private long askedAt;
    private @Nullable Position released;
    private boolean positioned;
    private boolean catchUpTargetSet;
    private boolean hasToldWhy;
    private long unreadySince;
    private long breaks;
    private volatile long lastHeld;
    private volatile @Nullable String obstacle;
    private volatile @Nullable String failure;
    private volatile StreamStatus status = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);

    KafkaSource(KafkaLog where, Catalog catalog, Duration history, @Nullable GapKey gapKey, Clocks clocks) {
        this.catalog = catalog;
        monitor = catalog.topology().server();
        this.history = history;
        this.clocks = clocks;
        topic = new LogTopic(where, this::isOwn, clocks);
        translator = new EventTranslator(gapKey, clocks.nanos());
        log = new LogFollower(topic, this, clocks);
        unreadySince = clocks.nanoTime();
        lastHeld = unreadySince;
    }

    /** Whether a batch is of the server's database. One of format 1 has only its name. Any thread may ask. */
    boolean isOwn(LogBatch batch) {
        Database own = served;
        Provenance provenance = batch.from().provenance();
        return own != null
                && batch.from().systemId() == own.systemId()
                && (provenance == null
                        ? batch.database().equals(own.database().name())
                        : provenance.database() == own.database().oid());
    }

    LogFollower log() {
        return log;
    }

    @Override
    public Pause step(Duration timeout, List<SourceEvent> events) throws InterruptedException {
        out = events;
        if (!positioned) {
            askServer();
            if (!topic.exists()) {
                unavailable("There is no " + topic
                        + ". Set log.topic.enabled=true on the connector, or correct --kafka-topic.");
                return new Pause.For(Topology.INTERVAL);
            }
            log.position(clocks.now().minus(history));
            positioned = true;
        }
        VisibilityGate<Event> gate = log.gate();
        try {
            if (gate.held().isEmpty()) {
                log.read(timeout);
            }
        } catch (MalformedException e) {
            unavailable(
                    e.getMessage()
                            + " Check that only the connector writes there, and that none of its transforms changes these records.");
        }
        ServerState now = server == null
                        || !catchUpTargetSet
                        || clocks.hasPassed(Topology.INTERVAL, askedAt)
                        || !gate.held().isEmpty()
                ? askServer()
                : server;
        boolean checked = log.isCheckedFor(RunCheck.Run.of(now));
        obstacle = checked || gate.held().isEmpty()
                ? null
                : log.checkFor(RunCheck.Run.of(now), timeout).orElse(null);
        if (!catchUpTargetSet) {
            translator.readyAt(now.walEnd());
            catchUpTargetSet = true;
        }
        if (checked) {
            release(gate.release(now), now);
        }
        report(now, checked);
        return checked && !gate.held().isEmpty() ? new Pause.For(gate.pause()) : Pause.NONE;
    }

    /** Also drops what the answer shows that the server will never have. */
    private ServerState askServer() {
        server = null;
        askedAt = clocks.nanoTime();
        ServerState now = monitor.ask();
        now = now.timeline() != 0 ? now : now.onTimeline(monitor.use(ServerProbe::askTimeline));
        Database database = new Database(now.identity().systemId(), catalog.database(now));
        Event held = log.gate().held().peek();
        Position next = held == null ? released : held.position();
        boolean moved = served != null && !database.equals(served);
        if (moved || (next != null && now.hasLost(next))) {
            unavailable(
                    moved
                            ? "--db now leads to another cluster or database."
                            : "The log in " + topic
                                    + " has commits that the server has lost in a failover or a restore.");
            log.forget();
            released = null;
        }
        served = database;
        server = now;
        return now;
    }

    private void release(List<Event> shown, ServerState now) {
        if (completeSince != null && !shown.isEmpty()) {
            // The history has to know whether the log has had one gap or more, even if nothing between them was shown.
            out.addAll(Collections.nCopies(
                    Math.min(2, unreportedStarts), translator.start(shown.get(0).position(), completeSince, null)));
            unreportedStarts = 0;
            completeSince = null;
        }
        released = shown.isEmpty() ? released : shown.get(shown.size() - 1).position();
        if (released != null && now.shows(released, 0) && (!shown.isEmpty() || reached() != null)) {
            translator.translate(shown, now.identity().startTime(), out);
        }
    }

    private void report(ServerState now, boolean checked) {
        Event next = log.gate().held().peek();
        lastHeld = next != null && checked ? clocks.nanoTime() : lastHeld;
        Duration lag = next instanceof Notification sent ? Duration.between(sent.time(), clocks.now()) : Duration.ZERO;
        long lagBytes = released == null ? 0 : now.walEnd().bytesAfter(released.lsn());
        status = new StreamStatus(
                true,
                breaks,
                lagBytes,
                lag.isNegative() ? Duration.ZERO : lag,
                log.gate().stall());
        failure = null;
        if (reached() != null) {
            hasToldWhy = false;
            unreadySince = clocks.nanoTime();
        } else if (!hasToldWhy && clocks.hasPassed(SILENCE, unreadySince)) {
            String foreign = topic.foreignBatches() > 0
                    ? " What is being written there is from another cluster or database than --db."
                    : "";
            out.add(new SourceEvent.Unavailable(
                    isSilent()
                            ? describeSilence() + foreign
                            : requireNonNullElse(
                                    obstacle, "It is reading " + topic + " up to the end of the server's WAL.")));
        }
    }

    /** What heals by waiting loses nothing. If it was the server that failed, the topic need not be searched again. */
    @Override
    public Optional<String> broke(WalNotifyException cause) {
        positioned &= server == null;
        breaks += status.connected() && server == null ? 1 : 0;
        status = new StreamStatus(server != null, breaks, 0, Duration.ZERO, Duration.ZERO);
        failure = server == null ? cause.getMessage() : null;
        boolean heals = cause.kind() == Kind.UNAVAILABLE || (server == null && cause.kind() != Kind.PRIVILEGE);
        if (heals && reached() != null) {
            return Optional.empty();
        }
        interrupt();
        return Optional.of(cause.getMessage());
    }

    @Override
    public void logBroke(String reason) {
        breaks++;
        unavailable(reason);
    }

    @Override
    public void restarted(Instant since) {
        completeSince = since;
        unreportedStarts++;
        released = null;
    }

    private void unavailable(String reason) {
        if (!hasToldWhy) {
            LOG.warn("The feed is down: {}", reason);
        }
        interrupt();
        out.add(new SourceEvent.Unavailable(reason));
    }

    private void interrupt() {
        hasToldWhy = true;
        catchUpTargetSet = false;
        translator.interrupt();
    }

    /** The topic is not read while the server is waited for, so that time does not count. */
    private Duration silence() {
        return Collections.min(List.of(clocks.since(lastHeld), clocks.since(log.lastBatch())));
    }

    private boolean isSilent() {
        return silence().compareTo(SILENCE) > 0;
    }

    private String describeSilence() {
        return "Nothing has come from " + topic + " for " + silence().toSeconds()
                + " s. The connector or the broker may be stopped.";
    }

    @Override
    public @Nullable Reached reached() {
        return translator.reached();
    }

    @Override
    public Optional<Duration> usualDelay() {
        return Optional.of(Duration.ofMillis(250));
    }

    @Override
    public Staleness refine(Staleness estimated) {
        String problem = failure;
        String waitingFor = obstacle;
        if (problem == null && isSilent()) {
            return new Staleness(Collections.max(List.of(estimated.age(), silence())), describeSilence());
        }
        if (waitingFor != null && status.stall().compareTo(SILENCE) > 0) {
            return new Staleness(Collections.max(List.of(estimated.age(), status.stall())), waitingFor);
        }
        return estimated.ifFeedIsBehind(requireNonNullElse(problem, "The connector is behind."));
    }

    @Override
    public boolean isWaiting() {
        return reached() == null;
    }

    /** It is connected while it can query the server. */
    @Override
    public StreamStatus status() {
        return status;
    }

    @Override
    public void close() {
        topic.close();
    }
}
