package io.walnotify.gateway.kafka;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.source.EventTranslator;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.gateway.source.Staleness;
import io.walnotify.gateway.source.WalFeed;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.MalformedException;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the end of the log topic, and holds each transaction until the clients' server shows it.
 *
 * <p>While the connector, the broker or the server is away, nothing is lost, so the source stays ready and only grows stale. It
 * becomes unavailable where the log breaks or cannot be read.
 */
final class KafkaSource implements WalFeed {
    private static final Logger LOG = LoggerFactory.getLogger(KafkaSource.class);

    /** The connector writes every second. */
    private static final Duration SILENCE = Duration.ofSeconds(3);

    private static final Duration RETRY = Duration.ofMillis(250);

    private static final long MIN_PAUSE_NANOS = 100_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final LogTopic topic;
    private final Visibility visibility;
    private final Duration history;
    private final EventTranslator translator;
    private final List<SourceEvent> out = new ArrayList<>();

    private final LogFollower log;

    /** Not null from when a history is begun until its first position is reported. */
    private @Nullable Instant completeSince;

    private Visibility.@Nullable Database database;
    private @Nullable Position released;
    private boolean positioned;
    private boolean started;
    private boolean catchUpTargetSet;
    private @Nullable String lastProblem;
    private long unreadySince = System.nanoTime();
    private volatile long lastHeld = System.nanoTime();
    private volatile @Nullable String obstacle;
    private volatile @Nullable String serverProblem;
    private volatile StreamStatus status = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);
    private long heldSince;
    private long breaks;

    KafkaSource(LogTopic topic, Visibility visibility, Duration history, @Nullable GapKey gapKey) {
        this.topic = topic;
        this.visibility = visibility;
        this.history = history;
        translator = new EventTranslator(gapKey, System::nanoTime);
        log = new LogFollower(topic, new Breaks());
    }

    @Override
    public synchronized List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        out.clear();
        try {
            if (!started) {
                database = visibility.view(any -> false).database();
            }
            if (positioned || position()) {
                if (log.held().isEmpty()) {
                    read(timeout);
                }
                release(timeout);
            }
        } catch (WalNotifyException e) {
            if (!started) {
                throw e;
            }
            positioned = false;
            if (e.kind() != WalNotifyException.Kind.UNAVAILABLE || translator.reached() == null) {
                unavailable(e.getMessage());
            }
            Thread.sleep(RETRY.toMillis());
        }
        return List.copyOf(out);
    }

    /** False while there is no topic. */
    private boolean position() throws InterruptedException {
        boolean exists = topic.exists();
        started = true;
        if (exists) {
            log.position(Instant.now().minus(history));
            positioned = true;
        } else {
            unavailable("There is no " + topic
                    + ". Set log.topic.enabled=true on the connector, or correct --kafka-topic.");
            Thread.sleep(RETRY.toMillis());
        }
        return exists;
    }

    private void read(Duration timeout) throws InterruptedException {
        try {
            log.read(timeout);
        } catch (MalformedException e) {
            unavailable(
                    e.getMessage()
                            + " Check that only the connector writes there, and that none of its transforms changes these records.");
        }
        heldSince = System.nanoTime();
    }

    private void release(Duration timeout) throws InterruptedException {
        Visibility.View view = askServer();
        if (view == null) {
            Thread.sleep(RETRY.toMillis());
            return;
        }
        dropWhatIsLost(view);
        boolean checked = log.isCheckedFor(view.run());
        obstacle = checked || log.held().isEmpty()
                ? null
                : log.checkFor(view.run(), timeout).orElse(null);
        if (!catchUpTargetSet) {
            translator.readyAt(view.walEnd());
            catchUpTargetSet = true;
        }
        List<Event> shown = new ArrayList<>();
        while (checked && !log.held().isEmpty() && view.shows(log.held().element())) {
            shown.add(log.held().remove());
        }
        if (completeSince != null && !shown.isEmpty()) {
            out.add(translator.start(shown.get(0).position(), completeSince));
            completeSince = null;
        }
        released = shown.isEmpty() ? released : shown.get(shown.size() - 1).position();
        if (checked && released != null && view.has(released) && (!shown.isEmpty() || translator.reached() != null)) {
            translator.translate(shown, view.run().startTime(), out);
        }
        report(view, checked);
        if (checked && shown.isEmpty() && !log.held().isEmpty()) {
            LockSupport.parkNanos(Math.min(MAX_PAUSE_NANOS, MIN_PAUSE_NANOS + (System.nanoTime() - heldSince) / 8));
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
        }
    }

    /** Null if it does not answer. A refusal does not heal by waiting, so listeners are told of it. */
    private Visibility.@Nullable View askServer() {
        try {
            Visibility.View view = visibility.view(known -> catchUpTargetSet
                    && (log.held().isEmpty() || known.shows(log.held().getLast())));
            serverProblem = null;
            return view;
        } catch (WalNotifyException e) {
            if (serverProblem == null) {
                breaks++;
                LOG.warn("Notifications wait. {}", e.getMessage());
            }
            if (e.kind() == WalNotifyException.Kind.PRIVILEGE) {
                unavailable(e.getMessage());
            }
            serverProblem = e.getMessage();
            status = new StreamStatus(false, breaks, 0, Duration.ZERO, Duration.ZERO);
            return null;
        }
    }

    private void dropWhatIsLost(Visibility.View view) {
        Position next = log.held().isEmpty() ? released : log.held().element().position();
        String reason = null;
        if (!view.database().equals(database)) {
            reason = "--db now leads to another cluster or database.";
        } else if (next != null && view.hasLost(next)) {
            reason = "The log in " + topic + " has commits that the server has lost in a failover or a restore.";
        }
        if (reason != null) {
            unavailable(reason);
            log.forget();
            released = null;
            database = view.database();
        }
    }

    private void report(Visibility.View view, boolean checked) {
        long now = System.nanoTime();
        Event next = log.held().peek();
        lastHeld = next != null && checked ? now : lastHeld;
        Duration lag = next instanceof Notification sent ? Duration.between(sent.time(), Instant.now()) : Duration.ZERO;
        status = new StreamStatus(
                true,
                breaks,
                released == null ? 0 : view.walEnd().bytesAfter(released.lsn()),
                lag.isNegative() ? Duration.ZERO : lag,
                Duration.ofNanos(next == null ? 0 : now - heldSince));
        if (translator.reached() != null) {
            lastProblem = null;
            unreadySince = now;
        } else if (lastProblem == null && now - unreadySince > SILENCE.toNanos()) {
            out.add(new SourceEvent.Unavailable(Cause.FEED_BROKEN, whyUnready()));
        }
    }

    private String whyUnready() {
        if (silence().compareTo(SILENCE) <= 0) {
            return requireNonNullElse(obstacle, "It is reading " + topic + " up to the end of the server's WAL.");
        }
        return describeSilence()
                + (topic.foreignBatches() > 0
                        ? " What is being written there is from another cluster or database than --db."
                        : "");
    }

    private void unavailable(String reason) {
        if (lastProblem == null) {
            LOG.warn("The feed is down: {}", reason);
        }
        lastProblem = reason;
        catchUpTargetSet = false;
        out.addAll(translator.unavailable(reason));
    }

    /** The topic is not read while the server is waited for, so that time does not count. */
    private Duration silence() {
        long now = System.nanoTime();
        return Duration.ofNanos(Math.min(now - lastHeld, now - log.lastBatch()));
    }

    private String describeSilence() {
        return "Nothing has come from " + topic + " for " + silence().toSeconds()
                + " s. The connector or the broker may be stopped.";
    }

    private final class Breaks implements LogFollower.Observer {
        @Override
        public void broke(String reason) {
            breaks++;
            unavailable(reason);
        }

        @Override
        public void restarted(Instant since) {
            completeSince = since;
            released = null;
        }
    }

    /** See {@link LogFollower#startOffset}. */
    long startOffset() {
        return log.startOffset();
    }

    @Override
    public @Nullable Reached reached() {
        return translator.reached();
    }

    @Override
    public Staleness refine(Staleness estimated) {
        String problem = serverProblem;
        if (problem == null && silence().compareTo(SILENCE) > 0) {
            return new Staleness(Collections.max(List.of(estimated.age(), silence())), describeSilence());
        }
        String waitingFor = obstacle;
        if (waitingFor != null && status.stall().compareTo(SILENCE) > 0) {
            return new Staleness(Collections.max(List.of(estimated.age(), status.stall())), waitingFor);
        }
        return estimated.ifFeedIsBehind(requireNonNullElse(problem, "The connector is behind."));
    }

    @Override
    public Duration decodingDelay() {
        return Duration.ZERO;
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
    public synchronized void close() {
        log.close();
        visibility.close();
    }
}
