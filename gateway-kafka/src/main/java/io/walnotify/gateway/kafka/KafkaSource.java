package io.walnotify.gateway.kafka;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.source.EventTranslator;
import io.walnotify.gateway.source.SourceEvent;
import io.walnotify.gateway.source.Staleness;
import io.walnotify.gateway.source.WalFeed;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogCursor;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.MalformedException;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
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
    private static final int MOST_HELD_BYTES = 1 << 20;
    private static final long MIN_PAUSE_NANOS = 100_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final LogTopic topic;
    private final Visibility visibility;
    private final Duration history;
    private final EventTranslator translator;

    /** What has been read, and the server has yet to show. */
    private final Deque<Event> held = new ArrayDeque<>();

    /** A batch that starts the log anew, and waits until {@link #held} is empty. */
    private @Nullable LogBatch afterBreak;

    /** Null until the first batch has been read. */
    private @Nullable LogCursor cursor;

    /** Not null from when a history is begun until its first position is reported. */
    private @Nullable Instant completeSince;

    private String database = "";
    private @Nullable Position released;
    private boolean positioned;
    private boolean started;
    private boolean catchUpTargetSet;
    private @Nullable String lastProblem;
    private long unreadySince = System.nanoTime();
    private volatile long lastHeard = System.nanoTime();
    private volatile @Nullable String serverProblem;
    private volatile StreamStatus status = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);
    private long heldSince;
    private long breaks;

    KafkaSource(LogTopic topic, Visibility visibility, Duration history, @Nullable GapKey gapKey) {
        this.topic = topic;
        this.visibility = visibility;
        this.history = history;
        translator = new EventTranslator(gapKey, System::nanoTime);
    }

    @Override
    public synchronized List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        List<SourceEvent> out = new ArrayList<>();
        try {
            if (!started) {
                visibility.view(any -> false);
            }
            if (!positioned && !position(out)) {
                return out;
            }
            if (held.isEmpty()) {
                read(timeout, out);
            }
        } catch (WalNotifyException e) {
            if (!started) {
                throw e;
            }
            positioned = false;
            if (e.kind() != WalNotifyException.Kind.UNAVAILABLE || translator.reached() == null) {
                unavailable(e.getMessage(), out);
            }
            Thread.sleep(RETRY.toMillis());
        } catch (MalformedException e) {
            unavailable(
                    e.getMessage()
                            + " Check that only the connector writes there, and that none of its transforms changes these records.",
                    out);
        }
        release(out);
        return out;
    }

    /** Seeks to where it has come, or else to the start of the history. False while there is no topic. */
    private boolean position(List<SourceEvent> out) throws InterruptedException {
        boolean exists = topic.exists();
        started = true;
        if (!exists) {
            unavailable(
                    "There is no " + topic + ". Set log.topic.enabled=true on the connector, or correct --kafka-topic.",
                    out);
            Thread.sleep(RETRY.toMillis());
            return false;
        }
        LogTopic.Range range = topic.range();
        Instant oldest = Instant.now().minus(history);
        LogCursor reached = cursor;
        topic.seek(topic.lastThat(
                        batch -> reached == null
                                ? batch.written().isBefore(oldest)
                                : !batch.from().isAfter(reached.reached()),
                        range)
                .map(LogTopic.Stored::offset)
                .orElse(range.start()));
        afterBreak = null;
        positioned = true;
        return true;
    }

    private void read(Duration timeout, List<SourceEvent> out) throws InterruptedException, MalformedException {
        heldSince = System.nanoTime();
        if (afterBreak != null) {
            if (cursor != null) {
                breaks++;
                unavailable(
                        "The log in " + topic + " does not go on from " + cursor.reached() + ", but from "
                                + afterBreak.from()
                                + ". The connector's offset was reset, or records were dropped or deleted.",
                        out);
            }
            restartAt(afterBreak);
            return;
        }
        long bytes = 0;
        do {
            LogTopic.Stored stored = topic.next(bytes == 0 ? timeout : Duration.ZERO);
            if (stored == null) {
                return;
            }
            lastHeard = System.nanoTime();
            heldSince = lastHeard;
            if (cursor == null || !cursor.isContinuedBy(stored.batch())) {
                afterBreak = stored.batch();
                return;
            }
            for (Event event : cursor.advance(stored.batch())) {
                held.add(event);
                bytes += event.footprint();
            }
            if (held.isEmpty()) {
                // It shows that the connector is there, which is what an unready source waits for.
                held.add(new Progress(cursor.reached()));
            }
            bytes++;
        } while (bytes < MOST_HELD_BYTES && topic.hasFetched());
    }

    private void restartAt(LogBatch batch) {
        afterBreak = null;
        database = batch.database();
        cursor = new LogCursor(batch.from());
        completeSince = batch.written();
        released = null;
        held.add(new Progress(batch.from()));
        held.addAll(cursor.advance(batch));
    }

    private void release(List<SourceEvent> out) throws InterruptedException {
        Visibility.View view;
        try {
            view = visibility.view(known -> catchUpTargetSet && (held.isEmpty() || known.shows(held.getLast())));
            serverProblem = null;
        } catch (WalNotifyException e) {
            if (serverProblem == null) {
                breaks++;
                LOG.warn("Notifications wait. {}", e.getMessage());
            }
            serverProblem = e.getMessage();
            status = new StreamStatus(false, breaks, 0, Duration.ZERO, Duration.ZERO);
            Thread.sleep(RETRY.toMillis());
            return;
        }
        if (!catchUpTargetSet) {
            translator.readyAt(view.walEnd());
            catchUpTargetSet = true;
        }
        List<Event> shown = takeShown(view, out);
        if (completeSince != null && !shown.isEmpty()) {
            out.add(translator.start(shown.get(0).position(), completeSince));
            completeSince = null;
        }
        released = shown.isEmpty() ? released : shown.get(shown.size() - 1).position();
        if (released != null && view.has(released) && (!shown.isEmpty() || translator.reached() != null)) {
            translator.translate(shown, view.startTime(), out);
        }
        report(view, out);
        if (shown.isEmpty() && !held.isEmpty()) {
            LockSupport.parkNanos(Math.min(MAX_PAUSE_NANOS, MIN_PAUSE_NANOS + (System.nanoTime() - heldSince) / 8));
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
        }
    }

    private List<Event> takeShown(Visibility.View view, List<SourceEvent> out) {
        List<Event> shown = new ArrayList<>();
        while (!held.isEmpty()) {
            Position next = held.element().position();
            String foreign = next.systemId() != view.systemId() || !database.equals(view.database())
                    ? "is from another cluster or database than --db."
                    : view.hasLost(next) ? "has commits that the server has lost in a failover." : null;
            if (foreign != null && shown.isEmpty()) {
                unavailable("The log in " + topic + " " + foreign, out);
                held.clear();
                cursor = null;
            }
            if (foreign != null || !view.shows(held.element())) {
                break;
            }
            shown.add(held.remove());
        }
        return shown;
    }

    private void report(Visibility.View view, List<SourceEvent> out) {
        long now = System.nanoTime();
        Duration stall = Duration.ofNanos(held.isEmpty() ? 0 : now - heldSince);
        lastHeard = held.isEmpty() ? lastHeard : now;
        Duration lag =
                held.peek() instanceof Notification next ? Duration.between(next.time(), Instant.now()) : Duration.ZERO;
        status = new StreamStatus(
                true,
                breaks,
                released == null ? 0 : view.walEnd().bytesAfter(released.lsn()),
                lag.isNegative() ? Duration.ZERO : lag,
                stall);
        if (translator.reached() != null) {
            lastProblem = null;
            unreadySince = now;
        } else if (lastProblem == null && now - unreadySince > SILENCE.toNanos()) {
            out.add(new SourceEvent.Unavailable(
                    Cause.FEED_BROKEN,
                    isSilent() ? silence() : "It is reading " + topic + " up to the end of the server's WAL."));
        }
    }

    private void unavailable(String reason, List<SourceEvent> out) {
        if (lastProblem == null) {
            LOG.warn("The feed is down: {}", reason);
        }
        lastProblem = reason;
        catchUpTargetSet = false;
        out.addAll(translator.unavailable(reason));
    }

    private boolean isSilent() {
        return System.nanoTime() - lastHeard > SILENCE.toNanos();
    }

    private String silence() {
        return "Nothing has come from " + topic + " for "
                + Duration.ofNanos(System.nanoTime() - lastHeard).toSeconds()
                + " s. The connector or the broker may be stopped.";
    }

    @Override
    public @Nullable Reached reached() {
        return translator.reached();
    }

    @Override
    public Staleness refine(Staleness estimated) {
        String problem = serverProblem;
        if (problem != null || !isSilent()) {
            return estimated.ifFeedIsBehind(problem != null ? problem : "The connector is behind.");
        }
        return new Staleness(
                Collections.max(List.of(estimated.age(), Duration.ofNanos(System.nanoTime() - lastHeard))), silence());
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
        topic.close();
        visibility.close();
    }
}
