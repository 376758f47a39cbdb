package io.walnotify.hub.keeper;

import io.walnotify.Position;
import io.walnotify.hub.topology.ServerState;
import org.jspecify.annotations.Nullable;

/**
 * One connection of a keeper to the tables.
 *
 * @param id its upper bits are the same for all connections of one keeper
 * @param primary what the server showed when it connected
 */
record Holder(long id, ServerState primary) {
    private static final int COUNT_BITS = 20;

    /** {@code seed} tells a keeper from all others. */
    static long idAfter(@Nullable Holder last, long seed) {
        long count = last == null ? 0 : (last.id + 1) & ((1 << COUNT_BITS) - 1);
        return (seed | 1) << COUNT_BITS | count;
    }

    /** Whether an id is this one, or an earlier one of the same keeper. */
    boolean isOwn(long other) {
        return other >> COUNT_BITS == id >> COUNT_BITS;
    }

    /** Whether a place is in WAL that the primary has been promoted without. */
    boolean hasLost(@Nullable Position wal) {
        return wal != null && wal.timeline() < primary.timeline() && primary.hasLost(wal);
    }
}
