package io.walnotify.gateway.fanout;

import io.walnotify.gateway.protocol.Content;
import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/** One place in the log. Its links and counts belong to the {@link NotificationLog}. */
final class Entry {
    /** The objects that hold a notification, beside its bytes. */
    private static final int OVERHEAD = 128;

    final long sequence;

    /** The sequence number of the first entry of its transaction. */
    final long transaction;

    final ChannelLog channel;
    final Content content;

    /** Whether it came faster than it was written: in a large transaction, or while the feed caught up. */
    final boolean inBurst;

    /** Its neighbours on the same channel, as far as the log still has them. */
    @Nullable
    Entry previous;

    @Nullable
    Entry next;

    /** How many subscribers have yet to read it. */
    int readers;

    boolean recent = true;

    private volatile @Nullable WeakReference<Content> envelope;

    Entry(long sequence, long transaction, ChannelLog channel, Content content, boolean inBurst) {
        this.sequence = sequence;
        this.transaction = transaction;
        this.channel = channel;
        this.content = content;
        this.inBurst = inBurst;
    }

    /** What it adds to a subscriber's lag. */
    int size() {
        return OVERHEAD + content.length();
    }

    /** What it takes of the heap. */
    long footprint() {
        return 64 + content.footprint();
    }

    /** Made once for all who read it at about the same time. It is not counted, so the collector may take it. Any thread may ask. */
    Content enveloped() {
        WeakReference<Content> known = envelope;
        Content enveloped = known == null ? null : known.get();
        if (enveloped == null) {
            enveloped = content.enveloped();
            envelope = new WeakReference<>(enveloped);
        }
        return enveloped;
    }
}
