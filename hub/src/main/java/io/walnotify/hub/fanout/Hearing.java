package io.walnotify.hub.fanout;

import java.util.EnumSet;
import java.util.Set;

/**
 * What a subscription hears. Each hears all that was written to the WAL. They differ in how a stock notification reaches them, so that
 * it does so once although it may come both through the queue and as a copy.
 */
@SuppressWarnings("ImmutableEnumChecker") // The set is never changed.
public enum Hearing {
    /** As the WAL's copy, or not at all. */
    COPIES(Entry.Kind.COPY, Entry.Kind.GAP),
    /** From the listener's own server connection. */
    OWN_BACKEND(Entry.Kind.GAP),
    /** From the queue. */
    QUEUE(Entry.Kind.QUEUED),
    /** As the copy, which it need not miss when the queue is lost, and from the queue where there is no copy. */
    CAPTURED(Entry.Kind.COPY, Entry.Kind.GAP, Entry.Kind.UNCOPIED, Entry.Kind.LATE_COPY),
    /** The same for a listener that relies on ids. */
    RESUMABLE(Entry.Kind.COPY, Entry.Kind.GAP, Entry.Kind.UNCOPIED, Entry.Kind.LATE_COPY);

    private final Set<Entry.Kind> kinds;

    Hearing(Entry.Kind... stock) {
        kinds = EnumSet.of(Entry.Kind.WAL, stock);
    }

    boolean includes(Entry.Kind kind) {
        return kinds.contains(kind);
    }
}
