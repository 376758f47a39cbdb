package io.walnotify.it.faults;

import java.util.List;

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
}
