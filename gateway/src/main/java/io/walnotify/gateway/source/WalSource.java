package io.walnotify.gateway.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.reader.GapKey;
import io.walnotify.reader.HistoryTag;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.WalEnd;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the WAL through a slot.
 *
 * <p>A temporary slot goes with its connection, so after a break nobody knows what was missed: the source says that it is
 * unavailable, and is ready again when a new slot delivers. With a durable one, the stream goes on exactly by itself, and the
 * source stays ready unless the slot is lost.
 */
public final class WalSource implements WalFeed {
    /** A durable slot, and how far it trails what has been read. */
    public record Durable(SlotName slot, Duration history) {}

    private static final Logger LOG = LoggerFactory.getLogger(WalSource.class);
    private static final Duration RETRY = Duration.ofSeconds(1);

    /** An ordinary start takes less than this, and clients had better wait for it than have their LISTEN refused. */
    private static final Duration ORDINARY_START = Duration.ofSeconds(2);

    /** Under load, this much latency buys one write to each socket in place of one for each commit. */
    private static final Duration GATHER = Duration.ofMillis(5);

    private static final String WAL_END = "SELECT " + WalEnd.SQL;

    private enum State {
        STARTING,
        /** The server has been reached, and keeps the first slot from starting. */
        WAITING,
        STREAMING,
        BROKEN,
        RESTARTING
    }

    private final Supplier<DatabaseUrl> server;
    private final SideConnection side;
    private final @Nullable DatabaseUrl primary;
    private final @Nullable Durable durable;
    private final EventTranslator translator;
    private final AtomicLong breaks = new AtomicLong();
    private final long opened = System.nanoTime();
    private volatile NotificationStream stream;
    private DatabaseUrl streamsFrom;
    private State state = State.STARTING;
    private SlotTrail trail = new SlotTrail(Duration.ZERO);

    /** Where a durable slot goes on from, or null if it starts wherever it stands. */
    private @Nullable Position resumeAfter;

    /** {@code primary} may be null if {@code server} is the primary, or a standby that can decode. */
    public WalSource(
            Supplier<DatabaseUrl> server,
            SideConnection side,
            @Nullable DatabaseUrl primary,
            @Nullable Durable durable,
            @Nullable GapKey gapKey) {
        this.server = server;
        this.side = side;
        this.primary = primary;
        this.durable = durable;
        translator = new EventTranslator(gapKey, System::nanoTime);
        streamsFrom = server.get();
        if (durable != null) {
            // A durable stream would try a wrong address without end.
            walEnd();
            dropIfInvalidated(durable.slot());
        }
        stream = open();
    }

    private NotificationStream open() {
        StreamOptions options = durable == null
                ? StreamOptions.temporary(streamsFrom).withPrimary(primary)
                : StreamOptions.durable(HistoryTag.add(streamsFrom, durable.history()), durable.slot(), resumeAfter)
                        .withPrimary(primary == null ? null : HistoryTag.add(primary, durable.history()));
        return NotificationStream.open(options.gathering(GATHER));
    }

    @Override
    public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        if (state == State.BROKEN) {
            Thread.sleep(RETRY.toMillis());
            state = State.RESTARTING;
            reopen();
        }
        try {
            if (!server.get().equals(streamsFrom)) {
                if (durable == null) {
                    throw new WalNotifyException(Kind.UNAVAILABLE, "The gateway has moved to " + server.get() + ".");
                }
                reopen();
            }
            return withCauseOfWait(translate(stream.poll(timeout)));
        } catch (WalNotifyException e) {
            if (state == State.STARTING || (state == State.WAITING && e.kind() != Kind.UNAVAILABLE)) {
                throw e;
            }
            return broke(e);
        }
    }

    private void reopen() {
        stream.close();
        breaks.addAndGet(stream.status().reconnects());
        streamsFrom = server.get();
        stream = open();
    }

    private List<SourceEvent> broke(WalNotifyException cause) {
        String reason = cause.getMessage();
        if (durable != null && cause.kind() == Kind.GAP) {
            // The rest of the message tells a connector's operator what to do.
            reason = reason.replaceFirst("(?s) If this is the wrong server.*", " The history starts anew.");
            resumeAfter = null;
            dropIfInvalidated(durable.slot());
        }
        LOG.warn("The feed is down: {}", reason);
        stream.close();
        breaks.addAndGet(state == State.STREAMING ? 1 : 0);
        state = State.BROKEN;
        return translator.unavailable(reason);
    }

    /** Such a slot has nothing left to give, and its name is needed for the next. */
    private void dropIfInvalidated(SlotName slot) {
        Stream.concat(Stream.of(streamsFrom), Stream.ofNullable(primary).map(url -> url.withDefaultsFrom(streamsFrom)))
                .forEach(url -> {
                    try (ServerConnection connection = ServerConnection.connect(url)) {
                        if (connection
                                .slot(slot)
                                .filter(found -> found.usable()
                                        && found.invalidation() != null
                                        && !(found.synced() && connection.isStandby()))
                                .isPresent()) {
                            LOG.warn(
                                    "Slot {} on {} has been invalidated, so it is made again",
                                    slot.quoted(),
                                    connection.url());
                            connection.dropSlot(slot);
                        }
                    } catch (WalNotifyException e) {
                        LOG.debug("The slot cannot be checked", e);
                    }
                });
    }

    /** Adds the cause, if the source is not ready and has taken longer than it ordinarily does. */
    private List<SourceEvent> withCauseOfWait(List<SourceEvent> events) {
        boolean mayBeOrdinary = System.nanoTime() - opened < ORDINARY_START.toNanos();
        String cause = state == State.STREAMING ? "It is reading its slot up to the end of the WAL." : null;
        cause = translator.reached() != null || mayBeOrdinary
                ? null
                : stream.waitingFor().orElse(cause);
        if (cause != null) {
            state = state == State.STARTING ? State.WAITING : state;
            events.add(new SourceEvent.Unavailable(Cause.FEED_BROKEN, cause));
        }
        return events;
    }

    private List<SourceEvent> translate(List<Event> events) {
        List<SourceEvent> translated = new ArrayList<>(2 * events.size());
        if (state != State.STREAMING) {
            if (events.isEmpty()) {
                return translated;
            }
            start(events.get(0).position(), translated);
        }
        boolean readAgain = translator.reached() == null;
        Optional<Instant> startTime = stream.serverStartTime();
        if (startTime.isPresent() || !events.isEmpty()) {
            translator.translate(events, startTime.orElseThrow(), translated);
        }
        if (durable != null) {
            resumeAfter = events.isEmpty()
                    ? resumeAfter
                    : events.get(events.size() - 1).position();
            trail.add(events, readAgain, Instant.now());
            trail.takeExpired(Instant.now()).ifPresent(stream::confirm);
        }
        return translated;
    }

    /** A slot has no time of its own. One that is found at the gateway's start is taken to have trailed as it will from now on. */
    private void start(Position start, List<SourceEvent> out) {
        translator.readyAt(stream.hasCreatedSlot() ? Lsn.ZERO : walEnd());
        if (resumeAfter == null) {
            Duration history = durable == null ? Duration.ZERO : durable.history();
            boolean found = !stream.hasCreatedSlot() && (state == State.STARTING || state == State.WAITING);
            out.add(translator.start(start, Instant.now().minus(found ? history : Duration.ZERO)));
            trail = new SlotTrail(history);
        }
        state = State.STREAMING;
    }

    private Lsn walEnd() {
        return side.row("connect to", WAL_END, row -> Lsn.parse(row.getString(1)));
    }

    @Override
    public @Nullable Reached reached() {
        return translator.reached();
    }

    @Override
    public Staleness refine(Staleness estimated) {
        return stream.waitingFor().map(estimated::ifFeedIsBehind).orElse(estimated);
    }

    @Override
    public Duration decodingDelay() {
        return stream.decodingDelay();
    }

    @Override
    public boolean isWaiting() {
        return stream.waitingFor().isPresent() || (stream.status().connected() && reached() == null);
    }

    /** A stream counts only the breaks that it has got over by itself. */
    @Override
    public StreamStatus status() {
        StreamStatus now = stream.status();
        return new StreamStatus(
                now.connected(), breaks.get() + now.reconnects(), now.lagBytes(), now.lag(), now.stall());
    }

    @Override
    public void close() {
        stream.close();
    }
}
