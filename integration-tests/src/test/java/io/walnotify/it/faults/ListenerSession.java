package io.walnotify.it.faults;

import java.util.List;
import java.util.Set;

/**
 * What a listener heard on one connection.
 *
 * @param visible what a query showed just after the LISTEN. Everything else is owed to the listener
 */
record ListenerSession(String name, List<String> channels, VectorClock visible, List<Note> notes, Ending ending) {
    enum Ending {
        /** Still connected after the last commit. */
        OPEN,
        DISCONNECTED,
        /** Its server was later lost in a failover, perhaps with commits that it alone had. */
        FAILED_OVER
    }

    /** The session less the erased commits at its end. Any that it has gone on after remain, and count as never committed. */
    ListenerSession endingBefore(Set<Integer> erased) {
        int end = notes.size();
        while (ending != Ending.OPEN
                && end > 0
                && erased.contains(notes.get(end - 1).transaction())) {
            end--;
        }
        return new ListenerSession(name, channels, visible, notes.subList(0, end), ending);
    }
}
