package io.walnotify.hub.source;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.Topology;
import io.walnotify.reader.GapKey;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads the WAL through a slot, whose stream holds each transaction until the server shows it.
 *
 * <p>A temporary slot goes with its connection, so after a break nobody knows what was missed: the source is unavailable until a new
 * slot delivers. With a durable one, the stream goes on exactly by itself, and the source stays ready unless the slot is lost.
 */
public final class SlotSource implements WalSource {
    /** How far a durable slot stays behind what has been read: by a time, and then by so much more WAL. */
    public record Trailing(Duration time, LongSupplier bytes) {}
    /** An ordinary start takes less than this, and clients had better wait for it than have their LISTEN refused. */
    private static final Duration ORDINARY_START = Duration.ofSeconds(2);

    private static final Pause UNTIL_ITS_TURN = new Pause.For(Duration.ofMillis(20));

    private final Topology topology;
    private final Catalog catalog;
    private final Slot slot;
    private final ExtraStreams.Claim claim;

    /** Null if the slot is temporary. */
    private final @Nullable Trailing trailsBy;

    private final Clocks clocks;
    private final EventTranslator translator;
    private final AtomicLong breaks = new AtomicLong();
    private final long created;

    /** Null while there is no stream. */
    private @Nullable DatabaseUrl streamsFrom;

    private boolean streaming;
    private boolean firstStream = true;
    private SlotTrail trail = new SlotTrail(Duration.ZERO);

    /** Where a durable slot goes on from, or null if it starts wherever it stands. */
    private @Nullable Position resumeAfter;

    public SlotSource(
            Catalog catalog,
            Slot slot,
            ExtraStreams.Claim claim,
            @Nullable Trailing trailsBy,
            @Nullable GapKey gapKey,
            Clocks clocks) {
        this.catalog = catalog;
        this.claim = claim;
        topology = catalog.topology();
        this.slot = slot;
        this.trailsBy = trailsBy;
        this.clocks = clocks;
        translator = new EventTranslator(gapKey, clocks.nanos());
        created = clocks.nanoTime();
    }

    @Override
    public Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException {
        DatabaseUrl server = topology.serverUrl();
        if (!server.equals(streamsFrom)) {
            if (trailsBy == null && streamsFrom != null) {
                throw new WalNotifyException(Kind.UNAVAILABLE, "The gateway has moved to " + server + ".");
            }
            if (trailsBy != null && !streaming) {
                // A durable stream would try a wrong address without end.
                topology.server().ask();
            }
            if (!claim.tryTake()) {
                return UNTIL_ITS_TURN;
            }
            breaks.addAndGet(slot.condition().status().reconnects());
            slot.open(catalog.reach(topology.server(), server), resumeAfter);
            streamsFrom = server;
        }
        List<Event> events = slot.poll(timeout);
        Slot.Condition stream = slot.condition();
        if (!streaming && !events.isEmpty()) {
            start(events.get(0).position(), stream.hasCreatedSlot(), out);
        }
        if (streaming) {
            translate(events, stream.serverStartTime(), out);
        }
        if (reached() == null && clocks.hasPassed(ORDINARY_START, created)) {
            stream.waitingFor()
                    .or(() -> Optional.of("It is reading its slot up to the end of the WAL.")
                            .filter(any -> streaming))
                    .ifPresent(cause -> out.add(new SourceEvent.Unavailable(cause)));
        }
        return Pause.NONE;
    }

    private void start(Position start, boolean made, List<SourceEvent> out) {
        claim.started();
        translator.readyAt(made ? Lsn.ZERO : topology.server().ask().walEnd());
        if (resumeAfter == null) {
            Duration history = trailsBy == null ? Duration.ZERO : trailsBy.time();
            Slot.Coverage known = history.isZero()
                    ? Slot.Coverage.NONE
                    : slot.cover(catalog.reach(topology.server(), requireNonNull(streamsFrom)), firstStream && !made);
            out.add(translator.start(start, clocks.now().minus(known.reach()), known.clockAhead()));
            trail = new SlotTrail(history);
        }
        streaming = true;
    }

    private void translate(List<Event> events, Optional<Instant> serverStartTime, List<SourceEvent> out) {
        boolean readAgain = reached() == null;
        if (serverStartTime.isPresent() || !events.isEmpty()) {
            translator.translate(events, serverStartTime.orElseThrow(), out);
        }
        if (trailsBy != null) {
            resumeAfter = events.isEmpty()
                    ? resumeAfter
                    : events.get(events.size() - 1).position();
            trail.add(events, readAgain, clocks.now());
            trail.takeExpired(clocks.now(), trailsBy.bytes().getAsLong()).ifPresent(slot::confirm);
        }
    }

    @Override
    public Optional<String> broke(WalNotifyException cause) {
        breaks.addAndGet(slot.condition().status().reconnects() + (streaming ? 1 : 0));
        close();
        streamsFrom = null;
        streaming = false;
        firstStream = false;
        translator.interrupt();
        resumeAfter = cause.kind() == Kind.GAP ? null : resumeAfter;
        // The rest of a gap's message tells a connector's operator what to do.
        return Optional.of(
                cause.getMessage().replaceFirst("(?s) If this is the wrong server.*", " The history starts anew."));
    }

    @Override
    public @Nullable Reached reached() {
        return translator.reached();
    }

    @Override
    public Lsn quietUntil(Position last) {
        return slot.quietUntil(last);
    }

    @Override
    public Staleness refine(Staleness estimated) {
        return slot.condition().waitingFor().map(estimated::ifFeedIsBehind).orElse(estimated);
    }

    @Override
    public Duration decodingDelay() {
        return slot.condition().decodingDelay();
    }

    @Override
    public boolean isWaiting() {
        Slot.Condition stream = slot.condition();
        return stream.waitingFor().isPresent() || (stream.status().connected() && reached() == null);
    }

    /** A stream counts only the breaks that it has got over by itself. */
    @Override
    public StreamStatus status() {
        StreamStatus now = slot.condition().status();
        return new StreamStatus(
                now.connected(), breaks.get() + now.reconnects(), now.lagBytes(), now.lag(), now.stall());
    }

    @Override
    public void close() {
        slot.close();
        claim.release();
    }
}
