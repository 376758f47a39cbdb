package io.walnotify.gateway.fanout;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Position;
import io.walnotify.gateway.history.Backlog;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Content;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One connection's channels, and its place in the log. For the connection's event loop alone.
 *
 * <p>The server may commit a LISTEN long before it says so. So a channel is <em>expected</em> from the moment that a
 * request which could listen to it is sent: its entries are kept, but not delivered. When the outcome is known, the
 * channel is either listened to, with all that was kept, or given up.
 */
public final class Listener {
    /**
     * How the feed reaches a connection. Both actions are run on its event loop.
     *
     * @param wake called when there is something to deliver, or the server has been promoted
     * @param disconnect called when the listener must be told that it will miss something
     */
    public record Connection(Executor loop, Runnable wake, Consumer<Refusal> disconnect) {}

    /** When a request was sent: its number on this connection, and where the log ended then. */
    public record Mark(long request, long sequence) {}

    /** Says which of a relay's copies a connection hears from its server, as stock NOTIFY. */
    @FunctionalInterface
    public interface HeardDirectly {
        boolean test(String channel, long sequence);
    }

    /** Takes the messages for a client. A shared one is the log's own array, and must not be changed. */
    @FunctionalInterface
    public interface Output {
        void write(byte[] message, boolean shared);
    }

    /** How a client wants its notifications. */
    public record Format(Encoding encoding, boolean envelopes) {}

    /** On a gateway with history, this channel has the listener's own position, and nothing that a writer sends. */
    public static final String POSITION_CHANNEL = "walnotify_position";

    /** What a channel takes of the heap, in bytes. */
    public static final int CHANNEL_FOOTPRINT = 240;

    private static final int MAX_CHANNELS = 100_000;

    private final SubscriberRegistry registry;
    private final Subscriber subscriber;
    private final Set<String> channels = new LinkedHashSet<>();

    /** The expected channels, each with the number of the last request that named it, and in that order. */
    private final Map<String, Long> expected = new LinkedHashMap<>();

    /** As in the server, what is kept for these is dropped only when the connection is between transactions. */
    private final Set<String> unlistened = new LinkedHashSet<>();

    private long requests;

    /** Null unless some channels are still read from the history. */
    private @Nullable Resumption resumption;

    /** Where the log ended when the connection was last between transactions. */
    private long transactionStart;

    /** Every request that is still undecided was sent after the log had come this far. */
    private long decided;

    public Listener(SubscriberRegistry registry, Connection connection) {
        this.registry = registry;
        this.subscriber = new Subscriber(registry.log, connection);
    }

    /** In the order in which they were first listened to. */
    public Set<String> channels() {
        return Collections.unmodifiableSet(channels);
    }

    /** The heap that its channels take, in bytes. */
    public long footprint() {
        return (long) CHANNEL_FOOTPRINT
                * (channels.size() * (resumption == null ? 1 : 2) + expected.size() + unlistened.size());
    }

    /** The last sequence number in the log. */
    public long logEnd() {
        return registry.log.end();
    }

    /** Notes that a transaction may start now. */
    public void betweenTransactions() {
        transactionStart = logEnd();
    }

    /** Notes a request that is about to be sent, and the channels that it could LISTEN to. */
    public Mark requestSent(Collection<String> listens) {
        requests++;
        if (listens.isEmpty() && expected.isEmpty()) {
            return new Mark(requests, logEnd());
        }
        synchronized (registry) {
            registry.register(subscriber, true, !channels.isEmpty());
            for (String channel : listens) {
                expected.remove(channel);
                expected.put(channel, requests);
                if (!isResuming(channel)) {
                    subscriber.subscribe(channel);
                }
            }
            if (subscriber.start() == Subscriber.NEVER) {
                subscriber.startAfter(logEnd());
            }
            return new Mark(requests, logEnd());
        }
    }

    /**
     * Applies what a request has committed. A first LISTEN hears the transactions that arrived after the request was
     * sent. As in the server, a connection that was listening all along hears what came during its whole transaction.
     *
     * @param starts for each of the channels that resume, the position after which it does. One that is listened to already goes on
     * @param needsIds whether the listener hears the WAL alone from now on, for as long as it has channels
     */
    public void commit(ChannelDelta delta, Mark request, Map<String, Position> starts, boolean needsIds) {
        boolean first = channels.isEmpty();
        Set<String> kept = starts.keySet().stream()
                .filter(channel -> channels.contains(channel)
                        && !delta.clears()
                        && !delta.removed().contains(channel))
                .collect(Collectors.toSet());
        List<String> dropped = delta.applyTo(channels);
        unlistened.addAll(dropped);
        synchronized (registry) {
            registry.register(subscriber, true, !channels.isEmpty());
            subscriber.walOnly =
                    !channels.isEmpty() && (needsIds || reportsPositions() || (subscriber.walOnly && !delta.clears()));
            if (first) {
                subscriber.startAfter(request.sequence());
            }
            if (resumption != null) {
                dropped.forEach(resumption::remove);
            }
            for (String channel : delta.added()) {
                Position start = starts.get(channel);
                if (start != null && !kept.contains(channel) && !channel.equals(POSITION_CHANNEL)) {
                    resumption = resumption == null
                            ? new Resumption(requireNonNull(registry.history), subscriber)
                            : resumption;
                    resumption.add(channel, start);
                } else if (!isResuming(channel)) {
                    subscriber.subscribe(channel);
                    subscriber.rewind(
                            channel, first ? request.sequence() : transactionStart, registry.nanoTime.getAsLong());
                }
            }
            if (!delta.added().isEmpty() && !registry.isCompleteAfter(request.sequence(), subscriber.walOnly)) {
                throw new Refusal(
                        Cause.FEED_BROKEN,
                        "the feed broke before LISTEN committed. "
                                + requireNonNullElse(registry.outage(subscriber.walOnly), "It is back now."));
            }
        }
        if (channels.size() > MAX_CHANNELS) {
            throw new Refusal(Cause.LIMIT_EXCEEDED, "a connection may listen to at most " + MAX_CHANNELS + " channels");
        }
    }

    /** Notes that a request has ended outside any transaction, which decides all that it and earlier ones named. */
    public void transactionEnded(Mark request) {
        decided = Math.max(decided, request.sequence());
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
        synchronized (registry) {
            for (var names = unlistened.iterator(); names.hasNext(); names.remove()) {
                String channel = names.next();
                if (!channels.contains(channel) && !expected.containsKey(channel)) {
                    subscriber.unsubscribe(channel);
                }
            }
            if (channels.isEmpty() && expected.isEmpty()) {
                subscriber.stop();
            }
            registry.register(subscriber, !channels.isEmpty() || !expected.isEmpty(), !channels.isEmpty());
        }
    }

    /** Notes that the server waits for the client, so no first LISTEN can commit and nothing need be kept for one. */
    public void awaitingClient() {
        if (channels.isEmpty() && !expected.isEmpty()) {
            synchronized (registry) {
                subscriber.startAfter(Subscriber.NEVER);
            }
        }
    }

    /** The size of what is kept for it. */
    public long unreadBytes() {
        synchronized (registry) {
            return subscriber.lag();
        }
    }

    /** Whether the connection listens to a channel, or may when its transaction has committed. */
    public boolean subscribesTo(String channel) {
        return channels.contains(channel) || expected.containsKey(channel);
    }

    /** Whether a notification, given as its message in UTF-8, has come into the log after a sequence number. */
    public boolean hasArrived(String channel, byte[] message, long after) {
        synchronized (registry) {
            ChannelLog found = registry.log.find(channel);
            for (Entry entry = found == null ? null : found.last;
                    entry != null && entry.sequence > after;
                    entry = entry.previous) {
                if (entry.content instanceof Content.Encoded encoded && Arrays.equals(encoded.utf8(), message)) {
                    return true;
                }
            }
            return false;
        }
    }

    public boolean hasUnread() {
        return subscriber.hasUnread() || resumption != null;
    }

    public boolean hearsWalOnly() {
        return subscriber.walOnly;
    }

    /** Has it hear the WAL alone for as long as it has channels. */
    public void hearWalOnly() {
        subscriber.walOnly = !channels.isEmpty();
    }

    /** Whether some of its channels are still read from the history. */
    public boolean isResuming() {
        return resumption != null;
    }

    private boolean isResuming(String channel) {
        return resumption != null && resumption.has(channel);
    }

    /** Whether it can deliver nothing until the archive has been read, when it is woken. */
    public boolean awaitsArchive() {
        return resumption != null && resumption.isWaiting();
    }

    public boolean reportsPositions() {
        return registry.history != null && channels.contains(POSITION_CHANNEL);
    }

    /** The position up to which it has been handed everything, if it has caught up and that is between two transactions. */
    public Optional<Position> position() {
        synchronized (registry) {
            registry.requireNotEnded(subscriber);
            return Optional.ofNullable(registry.history)
                    .map(History::end)
                    .filter(end -> !hasUnread() && !end.insideTransaction());
        }
    }

    /**
     * Hands over the next messages, up to about the given size. The log keeps a message that is longer than that until the next call,
     * so the caller need not copy it. False if nothing more can be delivered now.
     */
    public boolean deliver(int size, Format format, HeardDirectly heardDirectly, Output out) {
        List<Content> past = new ArrayList<>(0);
        List<Entry> entries = List.of();
        Backlog.Outcome outcome = Backlog.Outcome.CAUGHT_UP;
        synchronized (registry) {
            registry.requireNotEnded(subscriber);
            if (resumption != null) {
                outcome = resumption.read(size, past);
                resumption = outcome == Backlog.Outcome.CAUGHT_UP ? null : resumption;
            }
            if (past.isEmpty() && (resumption == null || outcome == Backlog.Outcome.AT_LIMIT)) {
                entries = subscriber.read(
                        resumption == null ? size : 1, channels::contains, decided, registry.nanoTime.getAsLong());
            }
        }
        int delivered = 0;
        try {
            for (Content content : past) {
                out.write((format.envelopes() ? content.enveloped() : content).messageIn(format.encoding()), false);
                delivered += content instanceof Content.Encoded ? 1 : 0;
            }
            for (Entry entry : entries) {
                if (hears(entry, heardDirectly)) {
                    byte[] message =
                            (format.envelopes() ? entry.enveloped() : entry.content).messageIn(format.encoding());
                    out.write(message, entry.content instanceof Content.Encoded encoded && encoded.utf8() == message);
                    delivered += entry.content instanceof Content.Encoded ? 1 : 0;
                }
            }
        } finally {
            registry.deliveries.add(delivered);
        }
        return outcome == Backlog.Outcome.MORE || !past.isEmpty() || !entries.isEmpty();
    }

    /** Whoever hears the stock queue leaves out the WAL's copies of it, and the markers of gaps among those. */
    private boolean hears(Entry entry, HeardDirectly heardDirectly) {
        if (subscriber.walOnly) {
            return !entry.content.isStock()
                    && !(registry.history != null && entry.channel.name.equals(POSITION_CHANNEL));
        }
        if (entry.content instanceof Content.Encoded notification) {
            return !notification.isCopy()
                    || !(registry.hear.stock() || heardDirectly.test(entry.channel.name, entry.sequence));
        }
        return !registry.hear.stock();
    }

    /** Ends the listening. */
    public void close() {
        synchronized (registry) {
            registry.unregister(subscriber);
            if (resumption != null) {
                resumption.close();
                resumption = null;
            }
            Stream.of(channels, expected.keySet(), unlistened).forEach(names -> {
                names.forEach(subscriber::unsubscribe);
                names.clear();
            });
        }
    }
}
