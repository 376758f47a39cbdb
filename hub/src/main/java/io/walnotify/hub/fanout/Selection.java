package io.walnotify.hub.fanout;

import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Picks the entries of the log that a subscription hears, so that a stock notification reaches it once. For its listener's thread. */
final class Selection {
    /**
     * A channel that has resumed.
     *
     * @param at where the log ended then
     * @param queueAfter the uncopied notifications after this number are owed, unless they came before {@code unbrokenAfter}
     */
    record Resumed(long at, long queueAfter, long unbrokenAfter) {}

    private final Hub hub;
    private final Set<String> channels;
    private final Map<String, Resumed> resumed = new HashMap<>();

    /** A notification that comes twice is judged by the hearing of the time when it first came, so it is heard exactly once. */
    private Hearing hearing;

    private Hearing hearingBefore;
    private long changedAt;

    /** Where the log ended at its first LISTEN. */
    private long startedAt;

    Selection(Hub hub, Set<String> channels) {
        this.hub = hub;
        this.channels = channels;
        hearing = hub.plainHearing();
        hearingBefore = hearing;
    }

    Hearing hearing() {
        return hearing;
    }

    boolean hearsUncopied() {
        return hearing.includes(Entry.Kind.UNCOPIED) && hub.hear().stock();
    }

    void startWith(Hearing first, long after) {
        hearing = first;
        startedAt = after;
        changedAt = 0;
    }

    /** For a hearing that includes the same entries. */
    void rename(Hearing next) {
        hearing = next;
    }

    void turnTo(Hearing next, long sequence) {
        hearingBefore = hearing;
        hearing = next;
        changedAt = sequence;
    }

    void resumed(String channel, Resumed how) {
        resumed.put(channel, how);
    }

    int resumedCount() {
        return resumed.size();
    }

    void drop(String channel) {
        resumed.remove(channel);
    }

    boolean hears(Entry entry) {
        if (hearing == Hearing.RESUMABLE
                && entry.item.channel().equals(Subscription.POSITION_CHANNEL)
                && hub.historyLength().isPresent()) {
            return false;
        }
        if (entry.original != null && (entry.kind == Entry.Kind.GAP || !channels.contains(entry.item.channel()))) {
            // Only a channel that it listens to by name can reach it in another way than as a copy.
            return true;
        }
        Resumed since = resumed.isEmpty() ? null : resumed.get(entry.item.channel());
        return switch (entry.kind) {
            // Its stock notification was before the start, which may have been before the copy.
            case LATE_COPY -> since != null && entry.twin <= since.queueAfter();
            // Its stock notification came before the channel resumed, and the history had neither of the two.
            case COPY ->
                (since != null && entry.twin <= since.at())
                        || hearingWhenFirstSeen(entry).includes(entry.kind);
            case PASSED_COPY -> entry.twin == changedAt;
            // One that came before it listened, or before a break, may be of a commit that the server has lost since.
            case UNCOPIED ->
                since == null
                        ? entry.twin > startedAt && hearingWhenFirstSeen(entry).includes(entry.kind)
                        : entry.twin > since.unbrokenAfter() && (entry.copiedAt == 0 || entry.copiedAt > since.at());
            default -> hearingWhenFirstSeen(entry).includes(entry.kind);
        };
    }

    private Hearing hearingWhenFirstSeen(Entry entry) {
        return entry.twin > changedAt ? hearing : hearingBefore;
    }
}
