package io.walnotify.hub.fanout;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.history.History;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.Source;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.source.Supervisor;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.topology.ServerIdentity;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A hub whose source is the test, and whose clocks move only when the test says so. */
final class ScriptedFeed {
    static final SourceEvent READY = new SourceEvent.Ready(new ServerIdentity(1, Instant.EPOCH));
    static final SourceEvent ENDED = new SourceEvent.TransactionEnded(null);
    private static final Position POSITION = new Position(1, 1, new Lsn(1), 1);
    private static final Pause IDLE = new Pause.ForNews(Duration.ofDays(1));

    final Hub hub;
    private final Script first;
    private volatile Instant now = Instant.EPOCH;

    ScriptedFeed(long maxLag, long capacity) {
        this(maxLag, capacity, null);
    }

    ScriptedFeed(long maxLag, long capacity, History history) {
        this(Hear.WAL, new FanOutLimits(maxLag, SharedMemory.alone(capacity)), history);
    }

    ScriptedFeed(Hear hear, FanOutLimits limits, History history) {
        Clocks clocks = new Clocks(() -> Duration.between(Instant.EPOCH, now).toNanos(), () -> now);
        hub = new Hub(
                hear,
                limits,
                history == null
                        ? null
                        : new Histories(history, new History.Limits(history.length(), SharedMemory.alone(1 << 20))),
                new WantedChannels(clocks.nanos(), () -> {}),
                (server, position, since) -> true,
                clocks);
        first = addSource();
        dispatch(READY);
    }

    Script addSource() {
        return new Script();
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
        Gap gap = new Gap("id", channel, "away", Instant.EPOCH, POSITION);
        return new SourceEvent.GapMarked(
                GapMarker.of(gap, verified ? GapMarker.Trust.VERIFIED : GapMarker.Trust.UNKNOWN), gap.time());
    }

    /** Commits a transaction of one notification. */
    void commit(String channel, String payload) {
        dispatch(notified(channel, payload), ENDED);
    }

    /** Returns when all are in the log. */
    void dispatch(SourceEvent... events) {
        first.dispatch(events);
    }

    long unreadBytes() {
        return hub.figures().queuedBytes();
    }

    int listeners() {
        return hub.figures().listeners();
    }

    final class Script implements Source {
        private final List<SourceEvent> script = new ArrayList<>();
        private final Feed feed = new Feed(hub, new Supervisor(this));

        void dispatch(SourceEvent... events) {
            script.addAll(List.of(events));
            try {
                while (!feed.step(Duration.ZERO).equals(IDLE)) {
                    Thread.yield();
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        @Override
        public Pause step(Duration timeout, List<SourceEvent> out) {
            out.addAll(script);
            script.clear();
            return IDLE;
        }

        @Override
        public Optional<String> broke(WalNotifyException cause) {
            throw cause;
        }

        @Override
        public StreamStatus status() {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {}
    }
}
