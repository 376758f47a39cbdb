package io.walnotify.hub.kafka;

import io.walnotify.Event;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.log.LogCursor;
import java.util.Collection;

/**
 * Shows that the log has the same WAL as one {@linkplain Run run} of the clients' server. An LSN alone does not: after a
 * failover or a restore, the server may have other commits at the places of those in the log. It does no I/O.
 *
 * <p>The connector goes on only where its server has all that it has published. So it is enough that the log, read on from where
 * the gateway stands, is unbroken, comes through the server's timeline, and is still being written after the run has begun.
 */
final class RunCheck {
    /**
     * While this stays the same, a server's WAL only grows.
     *
     * @param timeline zero if it is not known
     */
    record Run(ServerIdentity server, int timeline, int receiver) {
        static Run of(ServerState state) {
            return new Run(
                    state.identity(),
                    state.timeline(),
                    state.role() instanceof ServerState.Standby standby ? standby.receiver() : 0);
        }
    }

    /** The first may have been on its way when the connector lost its server. */
    private static final int NEW_BATCHES = 2;

    private final Run run;
    private final LogCursor cursor;
    private final long logEnd;
    private boolean onTimeline;
    private int newBatches;

    /**
     * @param held what has been read up to the cursor, and not delivered
     * @param logEnd the offset at which the topic ended when the run had been seen
     */
    RunCheck(Run run, Collection<Event> held, LogCursor cursor, long logEnd) {
        this.run = run;
        this.cursor = cursor.copy();
        this.logEnd = logEnd;
        onTimeline = cursor.reached().timeline() == run.timeline() || includesTimeline(held);
    }

    boolean isFor(Run other) {
        return run.equals(other);
    }

    boolean hasPassed() {
        return onTimeline && newBatches >= NEW_BATCHES;
    }

    /** Takes the log's next batch. False if the log breaks there, so that what came before can never be shown. */
    boolean add(LogTopic.Stored stored) {
        if (!cursor.isContinuedBy(stored.batch())) {
            return false;
        }
        onTimeline |= includesTimeline(cursor.advance(stored.batch()));
        if (stored.next() > logEnd && !cursor.reached().isAfter(stored.batch().end())) {
            newBatches++;
        }
        return true;
    }

    /** Why it has not passed yet, as a sentence. */
    String obstacle() {
        if (run.timeline() == 0) {
            return "The standby is not receiving WAL, so its timeline is not known.";
        }
        return onTimeline
                ? "The connector has yet to show that it reads the same WAL as the server."
                : "The server is on timeline " + run.timeline() + ", and the log on timeline "
                        + cursor.reached().timeline() + ".";
    }

    private boolean includesTimeline(Collection<Event> events) {
        return events.stream().anyMatch(event -> event.position().timeline() == run.timeline());
    }
}
