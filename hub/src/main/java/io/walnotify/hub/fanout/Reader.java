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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Takes what a subscription is owed from the history and the log. For its listener's thread. */
final class Reader {
    private final Hub hub;
    final LogPlace place;
    private final Set<String> channels;
    private final Access access;
    private final Gaps gaps;
    private final Ids ids;
    final Selection selection;

    /** Null if the hub has no history. */
    private final @Nullable DueNames dueNames;

    /** What it was last given from the log and from the history. An item that matches several names comes again right behind that. */
    private long lastLive;

    private @Nullable Position lastPast;

    /** Null unless some channels are still read from the history. */
    private @Nullable Resumption resumption;

    private OnGap onGap = OnGap.REFUSE;

    /** Whether something has been taken from the log and not handed over, so that its place says nothing about the listener. */
    private boolean interrupted;

    private long delivered;

    Reader(Hub hub, LogPlace place, Set<String> channels, Access access, Gaps gaps) {
        this.access = access;
        this.gaps = gaps;
        ids = new Ids(hub);
        dueNames = hub.historyLength().isPresent() ? new DueNames() : null;
        this.hub = hub;
        this.place = place;
        this.channels = channels;
        selection = new Selection(hub, channels);
    }

    /** For a subscription that has had no channel. This and all up to {@link #close} are called under the hub's lock. */
    void startWith(Hearing first, long after) {
        selection.startWith(first, after);
        place.needsQueue = first == Hearing.QUEUE;
        ids.reset();
    }

    /** It never goes back from captured copies to the queue. {@code resuming} are channels that are about to be read from the history, which has their copies. */
    void turnTo(Hearing next, HubState state, Set<String> resuming) {
        Hearing hearing = selection.hearing();
        boolean heardUncopied = selection.hearsUncopied();
        if (next == hearing || (heardUncopied && next != Hearing.RESUMABLE && hearing == Hearing.CAPTURED)) {
            return;
        }
        place.needsQueue = next == Hearing.QUEUE;
        if (heardUncopied && next.includes(Entry.Kind.UNCOPIED)) {
            selection.rename(next);
            return;
        }
        long turn = state.log.skipNumber();
        selection.turnTo(next, turn);
        if (selection.hearsUncopied()) {
            channels.stream()
                    .filter(name -> !ChannelPattern.isKey(name))
                    .forEach(channel -> place.subscribe(NotificationLog.uncopied(channel)));
            state.repeatCopiesAhead(
                    copy -> channels.contains(copy.channel())
                            && !resuming.contains(copy.channel())
                            && hub.wanted.hasHeardAt(
                                    copy.channel(), copy.position().lsn()),
                    place.start(),
                    turn);
        }
    }

    /** Reads a channel from the log, after a sequence number. */
    void add(HubState state, String channel, long after) {
        if (!readsFromHistory(channel)) {
            follow(channel, after);
        }
        if (ChannelPattern.isKey(channel)) {
            place.patterns.add(channel);
        } else if (selection.hearsUncopied()) {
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
        Map<String, Long> queueAfter = state.queue.find(names, start);

        for (String channel : names) {
            long after = requireNonNull(queueAfter.get(channel));
            selection.resumed(channel, new Selection.Resumed(state.log.end(), after, state.queue.unbrokenAfter()));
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
            } else if (selection.hearsUncopied()) {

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
        return selection.resumedCount() + (dueNames == null ? 0 : dueNames.size() / 3);
    }

    /** For a channel that it no longer listens to. What is kept for it stays until {@link #leave}. */
    void drop(String channel) {
        place.patterns.remove(channel);
        selection.drop(channel);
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

    /** Whether its place tells what the listener has been handed. Call this and the next two under the hub's lock. */
    boolean isIntact() {
        return !interrupted && place.ended == null;
    }

    /** Null unless some channels are still read from the WAL's history. */
    @Nullable
    Resumption resumption() {
        return resumption;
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
                ids.readingPast(state, place.next());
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
                if (selection.hears(entry) && !isRepeat(entry)) {
                    write(
                            entry.item,
                            entry.name(),
                            entry.shared ? Subscription.Sharing.WITH_OTHERS : Subscription.Sharing.WITH_LOG,
                            selection.hearing() == Hearing.RESUMABLE ? ids.after(entry) : null,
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

    /** Only the WAL's entries come under several names. A stock notification may be asked for again, by a resume. */
    private boolean isRepeat(Entry entry) {
        long before = lastLive;
        lastLive = requireNonNullElse(entry.original, entry).sequence;
        return entry.kind.isFromWal()
                && (lastLive == before
                        || (lastPast != null
                                && !lastPast.isAfter(entry.item.position())
                                && !entry.item.position().isAfter(lastPast)));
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
