package io.walnotify.log;

import io.walnotify.Event;
import io.walnotify.Position;
import java.util.ArrayList;
import java.util.List;

/** How far a reader of the log has come. It drops what at-least-once delivery repeats, and notices where the log breaks. */
public final class LogCursor {
    private Position reached;

    public LogCursor(Position start) {
        reached = start;
    }

    public Position reached() {
        return reached;
    }

    /**
     * Whether a batch goes on from here. It does not if it starts later, or if it covers WAL that has been read already on a
     * later timeline, which means that a failover has lost what was read.
     */
    public boolean isContinuedBy(LogBatch batch) {
        return batch.from().systemId() == reached.systemId()
                && !batch.from().isAfter(reached)
                && batch.from().timeline() <= reached.timeline()
                && batch.events().stream()
                        .map(Event::position)
                        .allMatch(at -> at.isAfter(reached) || at.timeline() <= reached.timeline());
    }

    /** Moves to the end of a batch that goes on from here, and returns the events that are new. */
    public List<Event> advance(LogBatch batch) {
        List<Event> fresh = new ArrayList<>(batch.events().size());
        for (Event event : batch.events()) {
            if (event.position().isAfter(reached)) {
                fresh.add(event);
                reached = event.position();
            }
        }
        return fresh;
    }
}
