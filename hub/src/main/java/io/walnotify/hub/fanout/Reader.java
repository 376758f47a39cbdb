package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.hub.history.Backlog;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.history.QueuePoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes what a subscription is owed from the history and the log, and picks what it hears. For its listener's thread. */
final class Reader {
    /**
     * A channel that has resumed.
     *
     * @param at where the log ended then
     * @param queueAfter the uncopied notifications after this number are owed, unless they came before {@code unbrokenAfter}
     */
    private record Resumed(long at, long queueAfter, long unbrokenAfter) {}

    private final Hub hub;
    private final LogPlace place;
    private final Set<String> channels;
    private final Access access;
    private final Gaps gaps;
    private final Ids ids;

    /** Null if the hub has no history. */
    private final @Nullable DueNames dueNames;

    /** What it was last given from the log and from the history. An item that matches several names comes again right behind that. */
    private long lastLive;

    private @Nullable Position lastPast;

    /** Null unless some channels are still read from the history. */
    private @Nullable Resumption resumption;

    private final Map<String, Resumed> resumed = new HashMap<>();
    private OnGap onGap = OnGap.REFUSE;

    /** Whether something has been taken from the log and not handed over, so that its place says nothing about the listener. */
    private boolean interrupted;

    private long delivered;

    /** A notification that comes twice is judged by the hearing of the time when it first came, so it is heard exactly once. */
    private Hearing hearing;

    private Hearing hearingBefore;
    private long changedAt;

    /** Where the log ended at its first LISTEN. */
    private long startedAt;

    Reader(Hub hub, LogPlace place, Set<String> channels, Access access, Gaps gaps) {
        this.access = access;
        this.gaps = gaps;
        ids = new Ids(hub);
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
        return hearing.includes(Entry.Kind.UNCOPIED) && hub.hear().stock();
    }

    /** For a subscription that has had no channel. This and all up to {@link #close} are called under the hub's lock. */
    void startWith(Hearing first, long after) {
        hearing = first;
        startedAt = after;
        place.needsQueue = first == Hearing.QUEUE;
        changedAt = 0;
        ids.reset();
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

    /** Reads a channel from the log, after a sequence number. */
    void add(HubState state, String channel, long after) {
        if (!readsFromHistory(channel)) {
            follow(channel, after);
        }
        if (ChannelPattern.isKey(channel)) {
            place.patterns.add(channel);
        } else if (hearsUncopied()) {
            follow(NotificationLog.uncopied(channel), after);
        }
        if (dueNames != null) {
            Position first = place.nextPosition(channel);
            Position before = requireNonNull(state.history).end();
            dueNames.add(
                    channel,
                    first == null ? position -> position.isAfter(before) : position -> !first.isAfter(position));
        }
    }

    /** Reads channels from the histories first. */
    void resume(HubState state, List<String> names, Start start) {
        onGap = start.onGap();
        ids.resumedFrom(start);
        Position wal = start.wal();
        state.queue
                .find(names, start)
                .forEach((channel, queueAfter) ->
                        resumed.put(channel, new Resumed(state.log.end(), queueAfter, state.queue.unbrokenAfter())));
        for (String channel : names) {
            if (wal == null) {
                place.unsubscribe(channel);
                place.subscribe(channel);
            } else {
                resumption = resumption == null
                        ? new Resumption(
                                requireNonNull(state.history), place, this::nameFor, cause -> gaps.found(cause, onGap))
                        : resumption;
                resumption.add(channel, wal);
                requireNonNull(dueNames).add(channel, position -> position.isAfter(wal));
            }
            if (ChannelPattern.isKey(channel)) {
                place.patterns.add(channel);
            } else if (hearsUncopied()) {
                long after = requireNonNull(resumed.get(channel)).queueAfter();
                place.unsubscribe(NotificationLog.uncopied(channel));
                place.startAfter(after < state.log.end() ? 0 : place.start());
                follow(NotificationLog.uncopied(channel), after);
            }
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
        return resumed.size() + (dueNames == null ? 0 : dueNames.size() / 3);
    }

    /** For a channel that it no longer listens to. What is kept for it stays until {@link #leave}. */
    void drop(String channel) {
        place.patterns.remove(channel);
        resumed.remove(channel);
        if (dueNames != null) {
            dueNames.remove(channel);
        }
        if (resumption != null) {
            resumption.remove(channel);
        }
    }

    boolean readsFromHistory(String channel) {
        return resumption != null && resumption.channels().contains(channel);
    }

    void close() {
        if (resumption != null) {
            resumption.close();
            resumption = null;
        }
    }

    /** Whether its place tells what the listener has been handed. Call this and the next three under the hub's lock. */
    boolean isIntact() {
        return !interrupted && place.ended == null;
    }

    /** The channels on which it has yet to be handed something, each with the sequence number up to which it has been handed all. */
    Map<String, Long> behind() {
        Map<String, Long> behind = new HashMap<>(0);
        place.firstUnread().forEach(entry -> behind.putIfAbsent(entry.name(), entry.sequence - 1));
        if (resumption != null) {
            resumption.channels().forEach(channel -> behind.put(channel, -1L));
        }
        return behind;
    }

    /** Up to where it has been handed one channel. */
    Place placeOf(HubState state, String channel) {
        Entry next = place.firstUnread(channel);
        Entry nextStock = place.firstUnread(NotificationLog.uncopied(channel));
        Position wal = resumption != null && readsFromHistory(channel)
                ? resumption.positionOf(channel)
                : next == null ? state.end().wal() : next.walBefore;
        QueuePoint point = nextStock == null
                ? hub.places.point(state.end().queue(), state.log.end(), state.queue.lastOf(channel))
                : hub.places.point(nextStock.queueBefore, nextStock.sequence - 1, nextStock.previous);
        return hub.places.place(wal, point, hub.clocks.now());
    }

    /** The place of a listener that has been handed all that is in the log, as its ids say it. */
    Place placeAtEnd(HubState state) {
        return ids.atEnd(state);
    }

    /** How many notifications it has handed over. */
    long delivered() {
        return delivered;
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
        interrupted = true;
        Backlog.Outcome outcome = hub.get(state -> {
            Backlog.Outcome result = read(size, decided, past, live);
            if (!past.isEmpty()) {
                ids.readingPast(state, place.firstUnread());
            }
            return result;
        });
        access.requireUnchanged();
        long before = delivered;
        try {
            for (Item item : past) {
                lastPast = item.position();
                write(item, requireNonNull(dueNames).nameFor(item), Subscription.Sharing.NONE, ids.afterPast(), out);
            }
            for (Entry entry : live) {
                if (hears(entry) && !isRepeat(entry)) {
                    write(
                            entry.item,
                            entry.name(),
                            entry.shared ? Subscription.Sharing.WITH_OTHERS : Subscription.Sharing.WITH_LOG,
                            hearing == Hearing.RESUMABLE ? ids.after(entry) : null,
                            out);
                }
            }
        } finally {
            hub.deliveries.add(delivered - before);
        }
        interrupted = false;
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

    private boolean isRepeat(Entry entry) {
        long before = lastLive;
        lastLive = requireNonNullElse(entry.original, entry).sequence;
        return lastLive == before
                || (lastPast != null
                        && entry.kind.isFromWal()
                        && !lastPast.isAfter(entry.item.position())
                        && !entry.item.position().isAfter(lastPast));
    }

    private Hearing hearingWhenFirstSeen(Entry entry) {
        return entry.twin > changedAt ? hearing : hearingBefore;
    }

    private void write(
            Item item, String name, Subscription.Sharing sharing, @Nullable Place after, Subscription.Output out) {
        if (!access.allows(item, name)) {
            return;
        }
        if (item instanceof GapMarker marker && marker.trust() == GapMarker.Trust.VERIFIED) {
            throw new Denial(Denial.Reason.RELAY_GAP, marker.text());
        }
        out.write(item, name, sharing, after);
        delivered += item instanceof Publication ? 1 : 0;
    }
}
