package io.walnotify.hub.kafka;

import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Progress;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.source.VisibilityGate;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogCursor;
import io.walnotify.reader.MalformedException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the end of the log topic, and holds its events until they can be delivered. For one thread. */
final class LogFollower {
    /** What the follower's owner must learn before it takes any later event. */
    interface Observer {
        /** What has been delivered is not continued. */
        void logBroke(String reason);

        /** The next events are all there are after the first one's position, and have all that committed since this time. */
        void restarted(Instant completeSince);
    }

    private static final int MOST_HELD_BYTES = 1 << 20;

    /** The connector writes every second, so this finds a batch from before the history's start. */
    private static final Duration MARGIN = Duration.ofSeconds(2);

    private final LogTopic topic;
    private final Observer observer;

    /** What has been read, and the server has yet to show. */
    private final VisibilityGate<Event> gate;

    private final Clocks clocks;

    /** A batch that starts the log anew, and waits until the gate is empty. */
    private LogTopic.@Nullable Stored afterBreak;

    /** Null until the first batch has been read. */
    private @Nullable LogCursor cursor;

    private @Nullable RunCheck check;

    /** Where to read on, while the topic is read ahead for the check. */
    private @Nullable Long comeBackTo;

    private volatile long lastBatch;
    private volatile long startOffset;
    private volatile Duration transit = Duration.ZERO;

    LogFollower(LogTopic topic, Observer observer, Clocks clocks) {
        this.clocks = clocks;
        gate = new VisibilityGate<>(
                Event::position, event -> event instanceof Notification sent ? sent.xid() : 0, clocks);
        lastBatch = clocks.nanoTime();
        this.topic = topic;
        this.observer = observer;
    }

    VisibilityGate<Event> gate() {
        return gate;
    }

    /** The {@link Clocks#nanoTime} at which it last read a batch. Any thread may ask. */
    long lastBatch() {
        return lastBatch;
    }

    /** How long after its own time the last batch was read. The hub's clock is no further ahead of the connector's. Any thread may ask. */
    Duration transit() {
        return transit;
    }

    private void noteArrival(LogTopic.Stored stored) {
        lastBatch = clocks.nanoTime();
        transit = Duration.between(stored.batch().written(), clocks.now());
    }

    /** The offset from which it has read every batch. Any thread may ask. */
    long startOffset() {
        return startOffset;
    }

    /** Seeks to where it has come, or else to a time. */
    void position(Instant oldest) throws InterruptedException {
        LogCursor known = cursor;
        if (known == null) {
            topic.seek(topic.offsetAt(oldest.minus(MARGIN)));
        } else {
            LogTopic.Range retained = topic.range();
            // Before its start, the same positions may be of other WAL.
            LogTopic.Range range = new LogTopic.Range(
                    Math.min(Math.max(retained.start(), startOffset), retained.end()), retained.end());
            // This may pass over batches with lost commits, so nothing before it is known to be unbroken.
            startOffset = topic.lastThat(batch -> !batch.from().isAfter(known.reached()), range)
                    .map(LogTopic.Stored::offset)
                    .orElse(range.start());
            topic.seek(startOffset);
        }
        afterBreak = null;
        comeBackTo = null;
        check = check != null && check.hasPassed() ? check : null;
    }

    /** Reads on, when all that was held has been taken. */
    void read(Duration timeout) throws InterruptedException, MalformedException {
        if (afterBreak != null) {
            restartAt(afterBreak);
            return;
        }
        long bytes = 0;
        do {
            LogTopic.Stored stored = topic.next(bytes == 0 ? timeout : Duration.ZERO);
            if (stored == null) {
                return;
            }
            noteArrival(stored);
            if (cursor == null || !cursor.isContinuedBy(stored.batch())) {
                afterBreak = stored;
                return;
            }
            for (Event event : cursor.advance(stored.batch())) {
                gate.hold(event);
                bytes += event.footprint();
            }
            if (gate.held().isEmpty()) {
                // It shows that the connector is there, which is what an unready source waits for.
                gate.hold(new Progress(cursor.reached()));
            }
            bytes++;
        } while (bytes < MOST_HELD_BYTES && topic.hasFetched());
    }

    /** Whether what is held is known to be in the WAL of a server's run, as far as that has come. */
    boolean isCheckedFor(RunCheck.Run run) {
        return check != null && check.isFor(run) && check.hasPassed();
    }

    /** Reads ahead for a while to find that out, while something is held. Returns what is still in the way, if anything. */
    Optional<String> checkFor(RunCheck.Run run, Duration timeout) throws InterruptedException {
        if (afterBreak != null) {
            restartAt(afterBreak);
            return Optional.empty();
        }
        if (check == null || !check.isFor(run)) {
            comeBack();
            check = new RunCheck(
                    run, gate.held(), requireNonNull(cursor), topic.range().end());
            comeBackTo = topic.offset();
        }
        RunCheck running = check;
        for (LogTopic.Stored ahead = nextAhead(timeout);
                ahead != null;
                ahead = topic.hasFetched() ? nextAhead(Duration.ZERO) : null) {
            noteArrival(ahead);
            if (!running.add(ahead)) {
                comeBackTo = null;
                restartAt(ahead);
                return Optional.empty();
            }
            if (running.hasPassed()) {
                comeBack();
                return Optional.empty();
            }
        }
        return Optional.of(running.obstacle());
    }

    /** A malformed record is reported when it is read in its turn. */
    private LogTopic.@Nullable Stored nextAhead(Duration timeout) throws InterruptedException {
        try {
            return topic.next(timeout);
        } catch (MalformedException e) {
            return null;
        }
    }

    private void comeBack() {
        if (comeBackTo != null) {
            topic.rewind(comeBackTo);
            comeBackTo = null;
        }
    }

    /** Drops what is held, and starts anew with the next batch. */
    void forget() {
        comeBack();
        gate.held().clear();
        cursor = null;
        check = null;
    }

    private void restartAt(LogTopic.Stored first) {
        LogBatch batch = first.batch();
        startOffset = first.offset();
        if (cursor != null) {
            observer.logBroke(
                    "The log in " + topic + " does not go on from " + cursor.reached() + ", but from " + batch.from()
                            + ". The connector's offset was reset, the server was restored, or records were dropped or deleted.");
        }
        forget();
        afterBreak = null;
        cursor = new LogCursor(batch);
        observer.restarted(batch.written());
        gate.hold(new Progress(batch.from()));
        cursor.advance(batch).forEach(gate::hold);
    }
}
