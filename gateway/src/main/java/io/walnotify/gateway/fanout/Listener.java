package io.walnotify.gateway.fanout;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Stream;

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
        return (long) CHANNEL_FOOTPRINT * (channels.size() + expected.size() + unlistened.size());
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
                subscriber.subscribe(channel);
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
     */
    public void commit(ChannelDelta delta, Mark request) {
        boolean first = channels.isEmpty();
        unlistened.addAll(delta.applyTo(channels));
        synchronized (registry) {
            registry.register(subscriber, true, !channels.isEmpty());
            if (first) {
                subscriber.startAfter(request.sequence());
            }
            for (String channel : delta.added()) {
                subscriber.subscribe(channel);
                subscriber.rewind(
                        channel, first ? request.sequence() : transactionStart, registry.nanoTime.getAsLong());
            }
            if (!delta.added().isEmpty() && !registry.isCompleteAfter(request.sequence())) {
                throw new Refusal(
                        Cause.FEED_BROKEN,
                        "the feed broke before LISTEN committed. "
                                + requireNonNullElse(registry.outage(), "It is back now."));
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
        return subscriber.hasUnread();
    }

    /**
     * Hands over the next messages, up to about the given size. The log keeps a message that is longer than that until
     * the next call, so the caller need not copy it. False if nothing can be delivered now.
     */
    public boolean deliver(int size, Encoding encoding, HeardDirectly heardDirectly, Output out) {
        List<Entry> entries;
        synchronized (registry) {
            registry.requireNotEnded(subscriber);
            entries = subscriber.read(size, channels::contains, decided, registry.nanoTime.getAsLong());
        }
        int delivered = 0;
        try {
            for (Entry entry : entries) {
                boolean copy = entry.content instanceof Content.Encoded notification && notification.relayed();
                if (!copy || !heardDirectly.test(entry.channel.name, entry.sequence)) {
                    byte[] message = entry.content.messageIn(encoding);
                    out.write(message, entry.content instanceof Content.Encoded encoded && encoded.utf8() == message);
                    delivered += entry.content instanceof Content.Encoded ? 1 : 0;
                }
            }
        } finally {
            registry.deliveries.add(delivered);
        }
        return !entries.isEmpty();
    }

    /** Ends the listening. */
    public void close() {
        synchronized (registry) {
            registry.unregister(subscriber);
            Stream.of(channels, expected.keySet(), unlistened).forEach(names -> {
                names.forEach(subscriber::unsubscribe);
                names.clear();
            });
        }
    }
}
