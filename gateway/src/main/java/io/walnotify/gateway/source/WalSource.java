package io.walnotify.gateway.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Rejection;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.reader.GapKey;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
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
    /** How far the source has come, on the server that was started at that time. */
    record Reached(Instant serverStartTime, Lsn lsn) {}

    private static final Logger LOG = LoggerFactory.getLogger(WalSource.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** An ordinary start takes less than this, and clients had better wait for it than have their LISTEN refused. */
    private static final Duration ORDINARY_START = Duration.ofSeconds(2);

    /** Under load, this much latency buys one write to each socket in place of one for each commit. */
    private static final Duration GATHER = Duration.ofMillis(5);

    private enum State {
        STARTING,
        /** The server has been reached, and keeps the first slot from starting. */
        WAITING,
        STREAMING,
        BROKEN,
        RESTARTING
    }

    private final StreamOptions options;
    private final @Nullable GapKey gapKey;
    private final AtomicLong breaks = new AtomicLong();
    private final long opened = System.nanoTime();
    private volatile NotificationStream stream;
    private volatile @Nullable Reached reached;
    private State state = State.STARTING;
    private GapVerifier gaps = new GapVerifier(null, Lsn.ZERO);
    private int timeline;

    /** {@code primary} may be null if {@code server} is the primary, or a standby that can decode. */
    public WalSource(DatabaseUrl server, @Nullable DatabaseUrl primary, @Nullable GapKey gapKey) {
        this.gapKey = gapKey;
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
        try {
            List<Event> events = stream.poll(timeout);
            return events.isEmpty() ? whileQuiet() : translate(events);
        } catch (WalNotifyException e) {
            if (state == State.STARTING
                    || (state == State.WAITING && e.kind() != WalNotifyException.Kind.UNAVAILABLE)) {
                throw e;
            }
            LOG.warn("The feed is down: {}", e.getMessage());
            stream.close();
            breaks.addAndGet(state == State.STREAMING ? 1 : 0);
            state = State.BROKEN;
            reached = null;
            return List.of(
                    new SourceEvent.TransactionEnded(), new SourceEvent.Unavailable(Cause.FEED_BROKEN, e.getMessage()));
        }
    }

    private List<SourceEvent> whileQuiet() {
        boolean mayBeOrdinary = state == State.STARTING && System.nanoTime() - opened < ORDINARY_START.toNanos();
        String cause = state == State.STREAMING || mayBeOrdinary
                ? null
                : stream.waitingFor().orElse(null);
        if (cause == null) {
            return List.of();
        }
        state = state == State.STARTING ? State.WAITING : state;
        return List.of(new SourceEvent.Unavailable(Cause.FEED_BROKEN, cause));
    }

    private List<SourceEvent> translate(List<Event> events) {
        List<SourceEvent> translated = new ArrayList<>();
        Instant server = stream.serverStartTime().orElseThrow();
        Reached before = reached;
        if (before == null || !before.serverStartTime().equals(server)) {
            translated.add(new SourceEvent.Ready(
                    new ServerIdentity(events.get(0).position().systemId(), server)));
        }
        if (state != State.STREAMING) {
            Position start = events.get(0).position();
            gaps = new GapVerifier(gapKey, start.lsn());
            timeline = timeline == 0 ? start.timeline() : timeline;
            state = State.STREAMING;
        }
        events.forEach(event -> translate(event, translated));
        reached = new Reached(server, events.get(events.size() - 1).position().lsn());
        return translated;
    }

    private void translate(Event event, List<SourceEvent> translated) {
        if (event.position().timeline() != timeline) {
            timeline = event.position().timeline();
            translated.add(new SourceEvent.Promoted());
        }
        if (event instanceof Notification notification) {
            translated.add(new SourceEvent.Notified(notification));
        } else if (event instanceof Gap gap) {
            translated.add(new SourceEvent.GapMarked(gap, gaps.verify(gap)));
        } else if (event instanceof Rejection rejection) {
            translated.add(new SourceEvent.Rejected(rejection));
        }
        if (!event.position().insideTransaction()) {
            translated.add(new SourceEvent.TransactionEnded());
        }
    }

    /** Null while the source is not ready. Any thread may ask. */
    @Nullable
    Reached reached() {
        return reached;
    }

    /** Any thread may ask. */
    public Duration decodingDelay() {
        return stream.decodingDelay();
    }

    /** Whether the server is there, and keeps the source from starting. Any thread may ask. */
    public boolean isWaiting() {
        return stream.waitingFor().isPresent();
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
