package io.walnotify.hub.fanout;

import io.walnotify.hub.Item;
import org.jspecify.annotations.Nullable;

/** One item in the log. Its links and counts belong to the {@link NotificationLog}. */
final class Entry {
    /** What decides who is given it. The last three are the {@link CopyMatcher}'s. */
    enum Kind {
        WAL,
        GAP,
        COPY,
        QUEUED,
        /** A stock notification once more, when the WAL has shown that it has no copy. */
        UNCOPIED,
        /** A copy that has come after all, as a relay's does. */
        LATE_COPY,
        /** A copy once more, for the one subscription that has passed it while it still waited for the queue. */
        PASSED_COPY
    }

    /** The objects that hold a notification, beside its bytes. */
    private static final int OVERHEAD = 128;

    final long sequence;

    /** The sequence number of the first entry of its transaction. Those of two sources may interleave. */
    final long transaction;

    final ChannelLog channel;
    final Item item;
    final Kind kind;

    /** The number of the entry that had the same notification before, or else its own. */
    final long twin;

    /** Whether it came faster than it was written: in a large transaction, or while the feed caught up. */
    final boolean inBurst;

    /** Its neighbours on the same channel, as far as the log still has them. */
    @Nullable
    Entry previous;

    @Nullable
    Entry next;

    /** How many places have yet to pass it. */
    int readers;

    boolean recent = true;

    /** Whether several places have had it. */
    volatile boolean shared;

    /** With zero for {@code transaction} or {@code twin}, that is the entry itself. */
    Entry(long sequence, long transaction, ChannelLog channel, Item item, Kind kind, long twin, boolean inBurst) {
        this.sequence = sequence;
        this.transaction = transaction == 0 ? sequence : transaction;
        this.channel = channel;
        this.item = item;
        this.kind = kind;
        this.twin = twin == 0 ? sequence : twin;
        this.inBurst = inBurst;
    }

    /** What it adds to a place's lag. */
    int size() {
        return OVERHEAD + item.length();
    }

    /** What it takes of the heap. */
    long footprint() {
        return 64 + item.footprint();
    }
}
