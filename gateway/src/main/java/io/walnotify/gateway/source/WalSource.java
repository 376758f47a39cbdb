package io.walnotify.gateway.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the WAL through a temporary slot. Such a slot goes with its connection, so after a break nobody knows what was
 * missed: the source says that it is unavailable, and is ready again when a new slot delivers.
 */
public final class WalSource implements NotificationSource {
    private static final Logger LOG = LoggerFactory.getLogger(WalSource.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** Under load, this much latency buys one write to each socket in place of one for each commit. */
    private static final Duration GATHER = Duration.ofMillis(5);

    private enum State {
        STARTING,
        STREAMING,
        BROKEN,
        RESTARTING
    }

    private final StreamOptions options;
    private final AtomicLong breaks = new AtomicLong();
    private volatile NotificationStream stream;
    private State state = State.STARTING;
    private int timeline;

    /** {@code primary} may be null if {@code server} is the primary, or a standby that can decode. */
    public WalSource(DatabaseUrl server, @Nullable DatabaseUrl primary) {
        options = StreamOptions.temporary(server).withPrimary(primary).gathering(GATHER);
        stream = NotificationStream.open(options);
    }

    @Override
    public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        if (state == State.BROKEN) {
            Thread.sleep(RETRY.toMillis());
            stream = NotificationStream.open(options);
            state = State.RESTARTING;
        }
        List<SourceEvent> events = new ArrayList<>();
        try {
            stream.poll(timeout).forEach(event -> translate(event, events));
        } catch (WalNotifyException e) {
            if (state == State.STARTING) {
                throw e;
            }
            LOG.warn("The feed is down: {}", e.getMessage());
            stream.close();
            breaks.addAndGet(state == State.STREAMING ? 1 : 0);
            state = State.BROKEN;
            events.add(new SourceEvent.TransactionEnded());
            events.add(new SourceEvent.Unavailable(Cause.FEED_BROKEN, e.getMessage()));
        }
        return events;
    }

    private void translate(Event event, List<SourceEvent> events) {
        Position position = event.position();
        if (position.timeline() != timeline && state != State.STARTING) {
            events.add(new SourceEvent.Promoted());
        }
        timeline = position.timeline();
        if (state != State.STREAMING) {
            state = State.STREAMING;
            events.add(new SourceEvent.Ready());
        }
        if (event instanceof Notification notification) {
            events.add(new SourceEvent.Notified(notification));
        } else if (event instanceof Gap gap) {
            events.add(new SourceEvent.GapMarked(gap, true));
        } else if (event instanceof Rejection rejection) {
            events.add(new SourceEvent.Rejected(rejection));
        }
        if (!position.insideTransaction()) {
            events.add(new SourceEvent.TransactionEnded());
        }
    }

    /** Each break opens a new stream, so the stream's own count of reconnects stays at zero. */
    @Override
    public StreamStatus status() {
        StreamStatus now = stream.status();
        return new StreamStatus(now.connected(), breaks.get(), now.lagBytes(), now.lag(), now.stall());
    }

    @Override
    public void close() {
        stream.close();
    }
}
