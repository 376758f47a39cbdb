package io.walnotify.hub.fanout;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.Place;
import io.walnotify.reader.NotifyData;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One listener's channels, and its place in the log. For the listener's executor alone.
 *
 * <p>A server may commit a LISTEN long before it says so. So a channel is <em>expected</em> from the moment that a request which could
 * listen to it is sent: its entries are kept, but not delivered. When the outcome is known, the channel is either listened to, with all
 * that was kept, or given up.
 */
public final class Subscription {
    /** When a request was sent: its number on this connection, and where the log ended then. */
    public record Mark(long request, long sequence) {}

    /** Who else holds an item that is handed over. */
    public enum Sharing {
        NONE,
        /** The log accounts for a long one until the next delivery, so it need not be copied. */
        WITH_LOG,
        /** The same, and others are about to be given it too. */
        WITH_OTHERS
    }

    /** Takes what is delivered. */
    @FunctionalInterface
    public interface Output {
        /**
         * Takes the next one.
         *
         * @param name its channel, or the key of the pattern that has matched it
         * @param after where it takes the listener, unless its own id says that
         */
        void write(Item item, String name, Sharing sharing, @Nullable Place after);
    }

    /** On a hub with history, this channel has the listener's own position, and nothing that a writer sends. */
    public static final String POSITION_CHANNEL = "walnotify_position";

    /** What a channel takes of the heap, in bytes. */
    public static final int CHANNEL_FOOTPRINT = 240;

    static final int MAX_CHANNELS = 100_000;

    private final Hub hub;
    private final LogPlace place;
    private final Admission admission;
    private final Reader reader;
    private final Access access;
    private final Gaps gaps;
    private final Set<String> channels = new LinkedHashSet<>();

    /** The expected channels, each with the number of the last request that named it, and in that order. */
    private final Map<String, Long> expected = new LinkedHashMap<>();

    /** As in the server, what is kept for these is dropped only when the connection is between transactions. */
    private final Set<String> unlistened = new LinkedHashSet<>();

    private long requests;

    /** Where the log ended when the connection was last between transactions. */
    private long transactionStart;

    /** Every request that is still undecided was sent after the log had come this far. */
    private long decided;

    private @Nullable CompletableFuture<?> awaited;

    Subscription(Hub hub, Listener listener) {
        this.hub = hub;
        place = new LogPlace(hub.log, listener);
        access = new Access(hub, listener.role(), channels);
        gaps = new Gaps(hub, listener);
        reader = new Reader(hub, place, channels, access, gaps);
        admission = new Admission(hub, access, reader, gaps, channels);
    }

    public Admission admission() {
        return admission;
    }

    /** Null unless a LISTEN has asked for a name. */
    public @Nullable NamedSubscription named() {
        return admission.named;
    }

    /** Hands over what the listener is to be warned of. */
    public void takeWarnings(Consumer<String> out) {
        gaps.takeWarnings(out);
    }

    /** With the keys of its patterns, in the order in which they were first listened to. */
    public Set<String> channels() {
        return Collections.unmodifiableSet(channels);
    }

    public Hearing hearing() {
        return reader.selection.hearing();
    }

    /** The heap that its channels take, in bytes. */
    public long footprint() {
        int followed = channels.size() * (reader.selection.hearsUncopied() ? 2 : 1);
        return (long) CHANNEL_FOOTPRINT
                * (followed
                        + 3L * place.patterns.size()
                        + reader.extraPerChannel()
                        + (admission.named == null ? 0 : admission.named.extraPerChannel())
                        + expected.size()
                        + unlistened.size());
    }

    /** Notes that a transaction may start now. */
    public void betweenTransactions() {
        transactionStart = hub.log.end();
    }

    /** Notes a request that is about to be sent, and the channels that it could LISTEN to. */
    public Mark requestSent(Collection<String> listens) {
        requests++;
        if (listens.isEmpty() && expected.isEmpty()) {
            return new Mark(requests, hub.log.end());
        }
        return hub.get(state -> {
            state.places.register(place, true, !channels.isEmpty());
            for (String channel : admission.patterns.addTo(listens)) {
                expected.remove(channel);
                expected.put(channel, requests);
                if (!reader.readsFromHistory(channel)) {
                    place.subscribe(channel);
                }
            }
            if (place.start() == LogPlace.NEVER) {
                place.startAfter(state.log.end());
            }
            return new Mark(requests, state.log.end());
        });
    }

    /**
     * Applies what a request has committed. A first LISTEN hears the transactions that arrived after the request was sent. As in the
     * server, a connection that was listening all along hears what came during its whole transaction. A channel that is listened to
     * already goes on, and does not resume.
     */
    public void commit(ChannelDelta delta, Mark request, Hearing hearing) {
        boolean first = channels.isEmpty();
        Map<String, Start> starts = admission.startsOf(delta);
        access.requireUnchanged();
        access.require(delta.added());
        List<String> dropped = delta.applyTo(channels);
        unlistened.addAll(dropped);
        long after = first ? request.sequence() : transactionStart;
        hub.update(state -> {
            state.places.register(place, true, !channels.isEmpty());
            if (first) {
                place.startAfter(after);
            }
            dropped.forEach(reader::drop);
            delta.added().forEach(admission.patterns::requireAdmitted);
            boolean staysResumable = hearing() == Hearing.RESUMABLE && !first && !delta.clears() && !channels.isEmpty();
            Hearing next = staysResumable || reportsPositions() ? Hearing.RESUMABLE : hearing;
            admission.prepareFor(next);
            if (first) {
                reader.startWith(next, after);
            } else {
                reader.turnTo(next, state, starts.keySet());
            }
            Map<Start, List<String>> resuming = new LinkedHashMap<>();
            for (String channel : delta.added()) {
                if (starts.containsKey(channel)) {
                    resuming.computeIfAbsent(starts.get(channel), any -> new ArrayList<>())
                            .add(channel);
                } else {
                    reader.add(state, channel, after);
                }
            }
            resuming.forEach((start, names) -> reader.resume(state, names, start));
            if (!delta.added().isEmpty()) {
                state.requireCompleteAfter(request.sequence(), hearing());
            }
            if (admission.named != null) {
                admission.named.committed(state, delta, dropped);
            }
            admission.notingRefusal(() -> {
                resuming.forEach((start, names) -> admission.starts.checkQueue(state, names, start));
                return true;
            });
        });
        if (channels.size() > MAX_CHANNELS) {
            throw new Denial(
                    Denial.Reason.TOO_MANY_CHANNELS,
                    "a connection may listen to at most " + MAX_CHANNELS + " channels");
        }
        admission.requireInForce(delta.added());
    }

    /** Changes what it hears from now on. Once it has been resumable, it stays so for as long as it has channels. */
    public void hear(Hearing hearing) {
        if (!channels.isEmpty() && hearing() != hearing && hearing() != Hearing.RESUMABLE) {
            admission.prepareFor(hearing);
            hub.update(state -> {
                place.requireNotEnded();
                reader.turnTo(hearing, state, Set.of());
            });
        }
    }

    /** Notes that a request has ended outside any transaction, which decides all that it and earlier ones named. */
    public void transactionEnded(Mark request) {
        decided = Math.max(decided, request.sequence());
        admission.starts.transactionEnded();
        gaps.transactionEnded();
        if (admission.named != null) {
            admission.named.transactionEnded(channel -> expected.getOrDefault(channel, 0L) > request.request());
        }
        if (expected.isEmpty() && unlistened.isEmpty()) {
            return;
        }
        for (var names = expected.entrySet().iterator(); names.hasNext(); ) {
            Map.Entry<String, Long> next = names.next();
            if (next.getValue() > request.request()) {
                break;
            }
            unlistened.add(next.getKey());
            names.remove();
        }
        hub.update(state -> {
            for (var names = unlistened.iterator(); names.hasNext(); names.remove()) {
                String channel = names.next();
                if (!subscribesTo(channel)) {
                    reader.leave(channel);
                }
            }
            if (channels.isEmpty() && expected.isEmpty()) {
                place.stop();
            }
            if (expected.isEmpty()) {
                admission.patterns.forget();
            }
            state.places.register(place, !channels.isEmpty() || !expected.isEmpty(), !channels.isEmpty());
        });
    }

    /** Notes that the server waits for the client, so no first LISTEN can commit and nothing need be kept for one. */
    public void awaitingClient() {
        if (channels.isEmpty() && !expected.isEmpty()) {
            hub.update(state -> place.startAfter(LogPlace.NEVER));
        }
    }

    /** The size of what is kept for it. */
    public long unreadBytes() {
        return hub.get(state -> place.lag());
    }

    /** Whether it listens to any channel, or may when its transaction has committed. */
    public boolean subscribesToAny() {
        return !channels.isEmpty() || !expected.isEmpty();
    }

    /** Whether it listens to a channel, or may when its transaction has committed. */
    public boolean subscribesTo(String channel) {
        return channels.contains(channel) || expected.containsKey(channel);
    }

    /** See {@link Hub#arrivalOf}. */
    public CompletableFuture<?> arrivalOf(NotifyData sent) {
        awaited = hub.arrivalOf(sent, hearing(), place.listener.executor());
        return awaited;
    }

    public boolean hasUnread() {
        return place.hasUnread() || reader.isResuming();
    }

    /** Whether some of its channels are still read from the history. */
    public boolean isResuming() {
        return reader.isResuming();
    }

    /** Whether it can deliver nothing until the archive has been read, when it is woken. */
    public boolean awaitsArchive() {
        return reader.awaitsArchive();
    }

    public boolean reportsPositions() {
        return hub.historyLength().isPresent() && channels.contains(POSITION_CHANNEL);
    }

    /** Tells the position up to which it has been handed everything, if it has caught up and that is between two transactions. */
    public Optional<Publication> positionReport() {
        return hub.get(state -> {
            place.requireNotEnded();
            Position end = state.end().wal();
            return state.history == null || hasUnread() || end.insideTransaction()
                    ? Optional.empty()
                    : Optional.of(reader.placeAtEnd(state).toPublication(POSITION_CHANNEL, end));
        });
    }

    /** Throws if it listens, and has lost a channel or its server is not the one that shows the hub's transactions. Call it before each delivery. */
    public void requireServed() {
        if (!channels.isEmpty()) {
            admission.requireHubsServer();
            access.requireUnchanged();
        }
    }

    /** Hands over the next items, up to about the given size. False if nothing more can be delivered now. */
    public boolean deliver(int size, Output out) {
        return admission.notingRefusal(() -> reader.deliver(size, decided, out));
    }

    /** Ends the listening. */
    public void close() {
        if (awaited != null) {
            awaited.cancel(false);
        }
        hub.update(state -> {
            state.places.unregister(place);
            reader.close();
            Stream.of(channels, expected.keySet(), unlistened).forEach(names -> {
                names.forEach(reader::leave);
                names.clear();
            });
        });
    }
}
