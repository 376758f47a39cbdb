package io.walnotify.gateway.fanout;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.gateway.history.History;
import io.walnotify.gateway.protocol.Content;
import io.walnotify.gateway.source.Hear;
import io.walnotify.gateway.source.ServerIdentity;
import io.walnotify.gateway.source.SourceEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A feed without a source or a thread: the test gives it events, and its clocks move only when the test says so. */
public final class ScriptedFeed {
    static final SourceEvent READY = new SourceEvent.Ready(new ServerIdentity(1, Instant.EPOCH));

    private static final Position POSITION = new Position(1, 1, new Lsn(1), 1);

    public final SubscriberRegistry registry;
    private final Dispatcher dispatcher;
    private volatile Instant now = Instant.EPOCH;

    public ScriptedFeed(long maxLag, long capacity) {
        this(maxLag, capacity, Hear.WAL, null);
    }

    ScriptedFeed(long maxLag, long capacity, Hear hear, History history) {
        FanOutLimits limits = new FanOutLimits(maxLag, capacity);
        registry = new SubscriberRegistry(
                limits,
                hear,
                history,
                () -> Duration.between(Instant.EPOCH, now).toNanos(),
                channels -> CompletableFuture.completedFuture(null));
        dispatcher = new Dispatcher(registry, limits, () -> now);
        dispatch(READY);
    }

    void pass(Duration time) {
        now = now.plus(time);
    }

    SourceEvent notified(String channel, String payload) {
        return notified(channel, payload, now, false);
    }

    static SourceEvent notified(String channel, String payload, Instant committed, boolean relayed) {
        return new SourceEvent.Notified(
                new Notification("id", channel, payload, null, Map.of(), 7, 1, committed, true, relayed, POSITION));
    }

    static SourceEvent gap(String channel, boolean verified) {
        return new SourceEvent.GapMarked(
                new Gap("id", channel, "away", Instant.EPOCH, POSITION),
                verified ? Content.GapMarker.Trust.VERIFIED : Content.GapMarker.Trust.UNKNOWN);
    }

    /** Commits a transaction of one notification. */
    void commit(String channel, String payload) {
        dispatch(notified(channel, payload), new SourceEvent.TransactionEnded());
    }

    /** The same without waiting for the wake-ups, for listeners whose event loop runs on the test's own thread. */
    public void append(String channel, String payload) {
        var content = Content.Encoded.stock(7, channel, payload, POSITION);
        List<Subscriber> toWake = new ArrayList<>();
        registry.append(content, true, false, toWake);
        toWake.forEach(subscriber -> subscriber.connection.loop().execute(subscriber.connection.wake()));
    }

    public void dispatch(SourceEvent... events) {
        try {
            dispatcher.dispatch(List.of(events));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public int listeners() {
        return registry.listeners();
    }
}
