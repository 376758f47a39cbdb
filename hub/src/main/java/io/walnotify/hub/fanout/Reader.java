package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Hear;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.history.Backlog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes what a subscription is owed from the history and the log, and picks what it hears. For its listener's thread. */
final class Reader {
    private final Hub hub;
    private final LogPlace place;
    private final Set<String> channels;
    private final Access access;

    /** Null if the hub has no history. */
    private final @Nullable DueNames dueNames;

    /** What it was last given from the log and from the history. An item that matches several names comes again right behind that. */
    private long lastLive;

    private @Nullable Position lastPast;

    /** Null unless some channels are still read from the history. */
    private @Nullable Resumption resumption;

    /** The channels that have resumed, each with where the log ended then. */
    private final Map<String, Long> resumedAt = new HashMap<>();

    /** A notification that comes twice is judged by the hearing of the time when it first came, so it is heard exactly once. */
    private Hearing hearing;

    private Hearing hearingBefore;
    private long changedAt;

    /** Where the log ended at its first LISTEN. */
    private long startedAt;

    Reader(Hub hub, LogPlace place, Set<String> channels, Access access) {
        this.access = access;
        dueNames = hub.historyLength().isPresent() ? new DueNames() : null;
        this.hub = hub;
        this.place = place;
        this.channels = channels;
        hearing = hub.plainHearing();
        hearingBefore = hearing;
    }

    Hearing hearing() {
        return hearing;
    }

    boolean hearsUncopied() {
        return hearing.includes(Entry.Kind.UNCOPIED) && hub.hear() == Hear.BOTH;
    }

    /** For a subscription that has had no channel. This and all up to {@link #close} are called under the hub's lock. */
    void startWith(Hearing first, long after) {
        hearing = first;
        startedAt = after;
        place.needsQueue = first == Hearing.QUEUE;
        changedAt = 0;
    }

    /** It never goes back from captured copies to the queue. {@code resuming} are channels that are about to be read from the history, which has their copies. */
    void turnTo(Hearing next, HubState state, Set<String> resuming) {
        if (next == hearing || (hearsUncopied() && next != Hearing.RESUMABLE && hearing == Hearing.CAPTURED)) {
            return;
        }
        place.needsQueue = next == Hearing.QUEUE;
        if (hearsUncopied() && next.includes(Entry.Kind.UNCOPIED)) {
            hearing = next;
            return;
        }
        hearingBefore = hearing;
        hearing = next;
        changedAt = state.log.skipNumber();
        if (hearsUncopied()) {
            channels.stream()
                    .filter(name -> !ChannelPattern.isKey(name))
                    .forEach(channel -> place.subscribe(NotificationLog.uncopied(channel)));
            state.repeatCopiesAhead(
                    copy -> channels.contains(copy.channel())
                            && !resuming.contains(copy.channel())
                            && hub.wanted.hasHeardAt(
                                    copy.channel(), copy.position().lsn()),
                    place.start(),
                    changedAt);
        }
    }

    /** Reads a channel from a position in the history, or else from the log after a sequence number. */
    void add(HubState state, String channel, @Nullable Position start, long after) {
        if (start != null) {
            resumption = resumption == null
                    ? new Resumption(requireNonNull(state.history), place, this::nameFor)
                    : resumption;
            resumption.add(channel, start);
            resumedAt.put(channel, state.log.end());
        } else if (!readsFromHistory(channel)) {
            follow(channel, after);
        }
        if (ChannelPattern.isKey(channel)) {
            place.patterns.add(channel);
        } else if (hearsUncopied()) {
            follow(NotificationLog.uncopied(channel), after);
        }
        if (dueNames != null) {
            Position first = start == null ? place.nextPosition(channel) : null;
            Position before = start == null ? requireNonNull(state.history).end() : start;
            dueNames.add(
                    channel,
                    first == null ? position -> position.isAfter(before) : position -> !first.isAfter(position));
        }
    }

    /** Null if it may not hear the item. */
    private @Nullable String nameFor(Item item) {
        String name = requireNonNull(dueNames).nameFor(item);
        return access.allows(item, name) ? name : null;
    }

    private void follow(String name, long after) {
        place.subscribe(name);
        place.rewind(name, after, hub.clocks.nanoTime());
    }

    void leave(String channel) {
        place.unsubscribe(channel);
        place.unsubscribe(NotificationLog.uncopied(channel));
    }

    /** How many things it keeps for its channels, each about as large as a channel. */
    int extraPerChannel() {
        return resumedAt.size() + (dueNames == null ? 0 : dueNames.size() / 3);
    }

    /** For a channel that it no longer listens to. What is kept for it stays until {@link #leave}. */
    void drop(String channel) {
        place.patterns.remove(channel);
        resumedAt.remove(channel);
        if (dueNames != null) {
            dueNames.remove(channel);
        }
        if (resumption != null) {
            resumption.remove(channel);
        }
    }

    boolean readsFromHistory(String channel) {
        return resumption != null && resumption.has(channel);
    }

    void close() {
        if (resumption != null) {
            resumption.close();
            resumption = null;
        }
    }

    boolean isResuming() {
        return resumption != null;
    }

    boolean awaitsArchive() {
        return resumption != null && resumption.isWaiting();
    }

    /** See {@link Subscription#deliver}. {@code decided} is as for {@link LogPlace#read}. */
    boolean deliver(int size, long decided, Subscription.Output out) {
        List<Item> past = new ArrayList<>(0);
        List<Entry> live = new ArrayList<>();
        Backlog.Outcome outcome = hub.get(state -> read(size, decided, past, live));
        access.requireUnchanged();
        int delivered = 0;
        try {
            for (Item item : past) {
                lastPast = item.position();
                delivered += write(item, requireNonNull(dueNames).nameFor(item), Subscription.Sharing.NONE, out);
            }
            for (Entry entry : live) {
                if (hears(entry) && !isRepeat(entry)) {
                    delivered += write(
                            entry.item,
                            entry.name(),
                            entry.shared ? Subscription.Sharing.WITH_OTHERS : Subscription.Sharing.WITH_LOG,
                            out);
                }
            }
        } finally {
            hub.deliveries.add(delivered);
        }
        return outcome == Backlog.Outcome.MORE || !past.isEmpty() || !live.isEmpty();
    }

    private Backlog.Outcome read(int size, long decided, List<Item> past, List<Entry> live) {
        place.requireNotEnded();
        Backlog.Outcome outcome = resumption == null ? Backlog.Outcome.CAUGHT_UP : resumption.read(size, past);
        resumption = outcome == Backlog.Outcome.CAUGHT_UP ? null : resumption;
        if (past.isEmpty() && (resumption == null || outcome == Backlog.Outcome.AT_LIMIT)) {
            place.read(resumption == null ? size : 1, channels::contains, decided, hub.clocks.nanoTime(), live);
        }
        return outcome;
    }

    private boolean hears(Entry entry) {
        if (hearing == Hearing.RESUMABLE
                && entry.item.channel().equals(Subscription.POSITION_CHANNEL)
                && hub.historyLength().isPresent()) {
            return false;
        }
        if (entry.original != null && (entry.kind == Entry.Kind.GAP || !channels.contains(entry.item.channel()))) {
            // Only a channel that it listens to by name can reach it in another way than as a copy.
            return true;
        }
        return switch (entry.kind) {
            case LATE_COPY -> missedTwin(entry);
            case COPY -> missedTwin(entry) || hearingWhenFirstSeen(entry).includes(entry.kind);
            case PASSED_COPY -> entry.twin == changedAt;
            // One that came before it listened may be of a commit that the server has lost since.
            case UNCOPIED ->
                entry.twin > startedAt && hearingWhenFirstSeen(entry).includes(entry.kind);
            default -> hearingWhenFirstSeen(entry).includes(entry.kind);
        };
    }

    private boolean isRepeat(Entry entry) {
        long before = lastLive;
        lastLive = requireNonNullElse(entry.original, entry).sequence;
        return lastLive == before
                || (lastPast != null
                        && entry.kind.isFromWal()
                        && !lastPast.isAfter(entry.item.position())
                        && !entry.item.position().isAfter(lastPast));
    }

    /** Whether the stock notification of this copy came before its channel resumed. The history had neither of the two. */
    private boolean missedTwin(Entry copy) {
        return copy.twin <= resumedAt.getOrDefault(copy.item.channel(), -1L);
    }

    private Hearing hearingWhenFirstSeen(Entry entry) {
        return entry.twin > changedAt ? hearing : hearingBefore;
    }

    private int write(Item item, String name, Subscription.Sharing sharing, Subscription.Output out) {
        if (!access.allows(item, name)) {
            return 0;
        }
        if (item instanceof GapMarker marker && marker.trust() == GapMarker.Trust.VERIFIED) {
            throw new Denial(Denial.Reason.RELAY_GAP, marker.text());
        }
        out.write(item, name, sharing);
        return item instanceof Publication ? 1 : 0;
    }
}
