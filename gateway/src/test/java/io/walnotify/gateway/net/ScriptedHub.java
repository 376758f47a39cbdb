package io.walnotify.gateway.net;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.fanout.FanOutLimits;
import io.walnotify.hub.fanout.Feed;
import io.walnotify.hub.fanout.Hub;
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

/** A hub whose source is the test, for sessions whose event loop runs on the test's own thread. */
public final class ScriptedHub {
    public static final SourceEvent READY = new SourceEvent.Ready(new ServerIdentity(1, Instant.EPOCH));
    private static final Pause IDLE = new Pause.ForNews(Duration.ofDays(1));

    public final Hub hub = new Hub(
            Hear.WAL,
            new FanOutLimits(1 << 20, SharedMemory.alone(32 << 20)),
            null,
            new WantedChannels(() -> 0, () -> {}),
            (server, position, since) -> true,
            Clocks.SYSTEM);
    private final List<SourceEvent> script = new ArrayList<>();
    private final Feed feed;
    private Runnable eventLoop = () -> {};

    public ScriptedHub() {
        feed = new Feed(hub, new Supervisor(new Script()));
        dispatch(READY);
    }

    /** The feed runs this whenever it waits for the listeners to be woken. */
    public void setEventLoop(Runnable runTasks) {
        eventLoop = runTasks;
    }

    /** Commits a transaction of one notification. */
    public void append(String channel, String payload) {
        Position position = new Position(1, 1, new Lsn(1), 1);
        Notification sent =
                new Notification("id", channel, payload, null, Map.of(), 7, 1, Instant.now(), true, false, position);
        dispatch(new SourceEvent.Notified(sent), new SourceEvent.TransactionEnded(null));
    }

    public void dispatch(SourceEvent... events) {
        script.addAll(List.of(events));
        try {
            for (Pause pause = Pause.NONE; !pause.equals(IDLE); pause = feed.step(Duration.ZERO)) {
                if (pause instanceof Pause.Until) {
                    eventLoop.run();
                }
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    public int listeners() {
        return hub.figures().listeners();
    }

    private final class Script implements Source {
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
