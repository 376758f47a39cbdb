package io.walnotify.hub.source;

import static java.util.Objects.requireNonNull;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.RuleTable;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns the events of a WAL stream into a source's, and decides when the source is ready. It does no I/O.
 *
 * <p>A stream may start in the past. What had committed when it started is then history, which a new listener must not hear. So
 * the source is ready only once the stream has reached the end that the WAL had then.
 */
public final class EventTranslator {
    /** See {@link #hasCaughtUp}. */
    private static final Duration LONGEST_AT_PAGE_END = Duration.ofSeconds(2);

    private final @Nullable GapKey gapKey;
    private final LongSupplier nanoTime;
    private GapVerifier gaps = new GapVerifier(null, Lsn.ZERO);
    private Lsn readyAt = Lsn.ZERO;
    private @Nullable Position last;
    private long lastMoved;
    private volatile WalSource.@Nullable Reached reached;

    public EventTranslator(@Nullable GapKey gapKey, LongSupplier nanoTime) {
        this.gapKey = gapKey;
        this.nanoTime = nanoTime;
    }

    /** Begins a stream that does not continue an earlier one. See {@link SourceEvent.HistoryStarted}. */
    public SourceEvent start(Position start, Instant completeSince, @Nullable Duration clockAhead) {
        gaps = new GapVerifier(gapKey, start.lsn());
        return new SourceEvent.HistoryStarted(start, completeSince, clockAhead);
    }

    /** Has the source become ready when its stream reaches this place. */
    public void readyAt(Lsn walEnd) {
        readyAt = walEnd;
        lastMoved = nanoTime.getAsLong();
    }

    /** {@code serverStartTime} is that of a server which shows these events, and all earlier ones. */
    public void translate(List<Event> events, Instant serverStartTime, List<SourceEvent> out) {
        WalSource.Reached before = reached;
        Position earlier = last;
        boolean ready = before != null;
        if (earlier != null
                && (before == null
                        ? hasCaughtUp(earlier) && events.isEmpty()
                        : !before.serverStartTime().equals(serverStartTime))) {
            out.add(new SourceEvent.Ready(new ServerIdentity(earlier.systemId(), serverStartTime)));
            ready = true;
        }
        for (Event event : events) {
            translate(event, ready, out);
            if (!ready && hasCaughtUp(event.position())) {
                out.add(new SourceEvent.Ready(
                        new ServerIdentity(event.position().systemId(), serverStartTime)));
                ready = true;
            }
        }
        reached = ready
                ? new WalSource.Reached(serverStartTime, requireNonNull(last).lsn())
                : null;
    }

    private void translate(Event event, boolean ready, List<SourceEvent> out) {
        Position position = event.position();
        if (last != null && position.timeline() != last.timeline()) {
            out.add(new SourceEvent.Promoted());
        }
        lastMoved = ready || position.equals(last) ? lastMoved : nanoTime.getAsLong();
        last = position;
        if (event instanceof Notification notification) {
            if (notification.channel().equals(RuleTable.CHANNEL)) {
                out.add(new SourceEvent.RulesChanged());
            }
            out.add(new SourceEvent.Notified(notification));
        } else if (event instanceof Gap gap) {
            out.add(new SourceEvent.GapMarked(gaps.check(gap), gap.time()));
        } else if (event instanceof Rejection rejection) {
            out.add(new SourceEvent.Rejected(rejection));
        }
        if (!position.insideTransaction()) {
            out.add(new SourceEvent.TransactionEnded(position));
        }
    }

    /** The server flushes whole pages in the background, so an end at a page's may lie inside a record that nobody can read yet. */
    private boolean hasCaughtUp(Position position) {
        boolean stuckAtPageEnd = readyAt.value() % ServerState.WAL_PAGE == 0
                && nanoTime.getAsLong() - lastMoved > LONGEST_AT_PAGE_END.toNanos();
        return !position.insideTransaction() && (!readyAt.isAfter(position.lsn()) || stuckAtPageEnd);
    }

    /** The source is unready until it has caught up again. */
    public void interrupt() {
        reached = null;
    }

    /** Null while the source is not ready. Any thread may ask. */
    public WalSource.@Nullable Reached reached() {
        return reached;
    }
}
