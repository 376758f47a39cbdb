package io.walnotify.log;

import io.walnotify.Event;
import io.walnotify.Position;
import io.walnotify.Provenance;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** How far a reader of the log has come. It drops what at-least-once delivery repeats, and notices where the log breaks. */
public final class LogCursor {
    private Position reached;

    /** All the WAL up to {@link #reached} had been written by then, by the connector's clock and by the server's. */
    private Instant reachedBy;

    /** Starts where a batch does. */
    public LogCursor(LogBatch first) {
        this(first.from(), first.written());
    }

    public LogCursor(Position start, Instant reachedBy) {
        this.reached = start;
        this.reachedBy = reachedBy;
        noteTimeOf(start);
    }

    /** A cursor that goes on from here by itself. */
    public LogCursor copy() {
        return new LogCursor(reached, reachedBy);
    }

    public Position reached() {
        return reached;
    }

    /**
     * Whether a batch goes on from here. It does not if it starts later, or if it has other WAL in place of what has been read. A
     * failover that loses commits shows that by a later timeline, and a restore by the positions' provenance.
     */
    public boolean isContinuedBy(LogBatch batch) {
        if (!batch.from().sharesDatabaseWith(reached) || batch.from().isAfter(reached)) {
            return false;
        }
        Position repeated = batch.from();
        for (Event event : batch.events()) {
            if (event.position().isAfter(reached)) {
                break;
            }
            repeated = event.position();
        }
        if (repeated.timeline() > reached.timeline()) {
            return false;
        }
        if (!reached.isAfter(batch.end())) {
            return repeated.confirms(reached, reachedBy);
        }
        // A restored server may take long to get as far again, and its commits must not pass for repeats meanwhile.
        Provenance provenance = repeated.provenance();
        return provenance == null || !provenance.wasShortOf(reached.lsn(), reachedBy);
    }

    /** Moves to the end of a batch that goes on from here, and returns the events that are new. */
    public List<Event> advance(LogBatch batch) {
        List<Event> fresh = new ArrayList<>(batch.events().size());
        for (Event event : batch.events()) {
            if (event.position().isAfter(reached)) {
                fresh.add(event);
                reached = event.position();
                noteTimeOf(reached);
            }
        }
        if (!fresh.isEmpty()) {
            note(batch.written());
        }
        return fresh;
    }

    private void noteTimeOf(Position position) {
        Provenance provenance = position.provenance();
        if (provenance != null) {
            note(provenance.time());
        }
    }

    private void note(Instant time) {
        reachedBy = time.isAfter(reachedBy) ? time : reachedBy;
    }
}
