package io.walnotify.hub.kafka;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.Archive;
import io.walnotify.hub.history.Segment;
import io.walnotify.hub.source.GapVerifier;
import io.walnotify.log.LogCursor;
import io.walnotify.reader.GapKey;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The log topic as far back as it is retained and unbroken. */
final class KafkaArchive implements Archive {
    private static final int SEGMENT_BYTES = 2 << 20;

    /** A log with few notifications has a small batch for each second. */
    private static final int SEGMENT_BATCHES = 10_000;

    private static final int MOST_KNOWN_ENDS = 10_000;

    private final LogTopic topic;
    private final LongSupplier feedStart;
    private final Supplier<Duration> clockAhead;
    private final UnbrokenLog unbroken;
    private final @Nullable GapKey gapKey;

    /** The offset at which the log goes on after each recent segment, which spares a search. */
    private final Map<Position, Long> knownEnds = new LinkedHashMap<>();

    private LogTopic.Range lastRange = new LogTopic.Range(0, 0);

    KafkaArchive(LogTopic topic, LongSupplier feedStart, Supplier<Duration> clockAhead, @Nullable GapKey gapKey) {
        this.clockAhead = clockAhead;
        this.feedStart = feedStart;
        this.unbroken = new UnbrokenLog(topic, feedStart);
        this.topic = topic;
        this.gapKey = gapKey;
    }

    @Override
    public Segment readAfter(Position place) throws InterruptedException {
        Long known = knownEnds.remove(place);
        if (known != null && known < lastRange.end() && unbroken.includes(known)) {
            try {
                return readOn(place, place, known, lastRange.end());
            } catch (Denial | WalNotifyException outdated) {
                // The search finds the cause, if there still is one.
            }
        }
        lastRange = topic.range();
        LogTopic.Stored first = unbroken.lastThat(
                batch -> !batch.from().isAfter(place), lastRange, place.lsn().toString());
        return readOn(place, first.batch().from(), first.offset(), lastRange.end());
    }

    private Segment readOn(Position place, Position start, long offset, long end) throws InterruptedException {
        LogCursor cursor = null;
        GapVerifier gaps = new GapVerifier(gapKey, Lsn.ZERO);
        Segment segment = new Segment(start);
        long next = offset;
        topic.seek(offset);
        for (int batches = 0;
                !segment.end().isAfter(place) || (segment.footprint() < SEGMENT_BYTES && batches < SEGMENT_BATCHES);
                batches++) {
            LogTopic.Stored stored = topic.nextBefore(end);
            if (stored == null && !segment.end().isAfter(place)) {
                throw unbroken.stillRepeating();
            }
            if (stored == null) {
                break;
            }
            cursor = cursor == null ? new LogCursor(start, stored.batch().written()) : cursor;
            if (!cursor.isContinuedBy(stored.batch())) {
                break;
            }
            for (Event event : cursor.advance(stored.batch())) {
                if (!segment.accepts(event.position())) {
                    if (segment.end().isAfter(place)) {
                        return remember(segment, next);
                    }
                    segment = new Segment(segment.end());
                }
                add(event, segment, gaps);
            }
            next = stored.next();
        }
        if (!segment.end().isAfter(place)) {
            throw unbroken.hole(segment.end());
        }
        return remember(segment, next);
    }

    private static void add(Event event, Segment segment, GapVerifier gaps) {
        if (event instanceof Notification notification) {
            segment.add(Publication.of(notification));
        } else if (event instanceof Gap gap) {
            segment.add(gaps.check(gap));
        } else {
            segment.extendTo(event.position());
        }
    }

    private Segment remember(Segment segment, long next) {
        if (knownEnds.size() == MOST_KNOWN_ENDS) {
            knownEnds.remove(knownEnds.keySet().iterator().next());
        }
        knownEnds.put(segment.end(), next);
        return segment;
    }

    @Override
    public long edition() {
        return feedStart.getAsLong();
    }

    @Override
    public Position oldest() throws InterruptedException {
        return unbroken.first(topic.range()).batch().from();
    }

    /** All that a batch has was committed before it was written. */
    @Override
    public Position positionAt(Instant time) throws InterruptedException {
        Instant byConnector = time.minus(clockAhead.get());
        return unbroken.lastThat(batch -> batch.written().isBefore(byConnector), topic.range(), time.toString())
                .batch()
                .end();
    }

    @Override
    public void close() {
        topic.close();
    }
}
