package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Item;
import io.walnotify.hub.QueueArrival;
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
        PASSED_COPY;

        /** Whether it is the WAL's own entry for its item. */
        boolean isFromWal() {
            return this == WAL || this == GAP || this == COPY || this == LATE_COPY;
        }
    }

    /** See {@link #walBefore}. */
    record Before(Position wal, @Nullable QueueArrival queue) {}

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

    /** For an entry on a pattern's list, that of the same item on its own channel, which it keeps in the log. */
    final @Nullable Entry original;

    /** Its neighbours on the same channel, as far as the log still has them. */
    @Nullable
    Entry previous;

    @Nullable
    Entry next;

    /** How many places have yet to pass it. */
    int readers;

    /** How many entries have it as their original. */
    int repeats;

    boolean recent = true;

    /** Whether it is part of the {@link QueueHistory}. */
    boolean kept;

    /** The number of the copy that has come for an uncopied one after all, or zero. */
    long copiedAt;

    /** Where a listener stands that has had all before it: in the WAL, and in the queue unless that has nothing for it. */
    final Position walBefore;

    final @Nullable QueueArrival queueBefore;

    /** Whether several places have had it. */
    volatile boolean shared;

    /** With zero for {@code transaction} or {@code twin}, that is the entry itself. */
    Entry(
            long sequence,
            long transaction,
            ChannelLog channel,
            Item item,
            Kind kind,
            long twin,
            boolean inBurst,
            Before before) {
        walBefore = before.wal();
        queueBefore = before.queue();
        this.sequence = sequence;
        this.transaction = transaction == 0 ? sequence : transaction;
        this.channel = channel;
        this.item = item;
        this.kind = kind;
        this.twin = twin == 0 ? sequence : twin;
        this.inBurst = inBurst;
        original = null;
    }

    /** The same item for a pattern. It is never recent, since a pattern that nobody expects has no list. */
    Entry(long sequence, ChannelLog pattern, Entry original) {
        this.sequence = sequence;
        this.original = original;
        walBefore = original.walBefore;
        queueBefore = original.queueBefore;
        transaction = original.transaction;
        channel = pattern;
        item = original.item;
        kind = original.kind;
        twin = original.twin;
        inBurst = original.inBurst;
        recent = false;
    }

    /** The channel or the pattern's key under which it is read. */
    String name() {
        return original == null ? item.channel() : channel.name;
    }

    /** What it adds to a place's lag. */
    int size() {
        return OVERHEAD + item.length();
    }

    /** What it takes of the heap. */
    long footprint() {
        return 80 + (original == null ? item.footprint() : 0);
    }
}
