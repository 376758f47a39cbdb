package io.walnotify.hub.history;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Item;
import io.walnotify.hub.SharedMemory;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The WAL's latest notifications, in memory, and the way to the older ones. */
public final class History {
    /** Notifications are kept for this long after they arrive, as far as the memory allows. */
    public record Limits(Duration length, SharedMemory.Share memory) {}

    /** Says whether the primary has been asked since a {@link Clocks#nanoTime}, and its WAL ended before a place. */
    @FunctionalInterface
    public interface PrimaryCheck {
        boolean isPastPrimary(Lsn lsn, long since);
    }

    private static final int SEGMENT_ENTRIES = 1024;
    private static final Duration SEGMENT_TIME = Duration.ofSeconds(1);

    /** So that a LISTEN that reaches back for the whole length still finds its start when it commits. */
    public static final Duration GRACE = Duration.ofSeconds(1);

    /** A segment that takes no more entries, with a time by which all up to its end had committed. */
    private record Sealed(Segment segment, Instant sealedAt, Instant latest) {}

    private final Limits limits;
    private final @Nullable ArchiveCache archive;
    private final PrimaryCheck primary;
    private final InstantSource clock;
    private final NavigableMap<Position, Sealed> sealed =
            new TreeMap<>((one, other) -> one.isAfter(other) ? 1 : other.isAfter(one) ? -1 : 0);

    /** Each channel's last marker that prevents resuming, the oldest first. */
    private final Map<String, GapMarker> gaps = new LinkedHashMap<>();

    private final Set<Backlog> readers = new HashSet<>();
    private Segment open = new Segment(new Position(0, 1, Lsn.ZERO, 0));
    private Instant openedAt = Instant.MIN;
    private ArrivalTimes times = new ArrivalTimes(Instant.MAX, null);

    private Instant lastRestart = Instant.MIN;
    private Instant restartBeforeLast = Instant.MIN;
    private long sealedBytes;

    /** The last notification that was dropped. To resume after it takes nothing that is gone, however old it is. */
    private @Nullable String lastDropped;

    public History(Limits limits, @Nullable ArchiveCache archive, PrimaryCheck primary, InstantSource clock) {
        this.limits = limits;
        this.archive = archive;
        this.primary = primary;
        this.clock = clock;
    }

    public Duration length() {
        return limits.length();
    }

    /** Forgets all, and goes on from a position. {@code ahead} is the most by which the clock is ahead of commit times, if that is known. */
    public void restart(Position start, Instant since, @Nullable Duration ahead) {
        restartBeforeLast = lastRestart;
        lastRestart = clock.instant();
        times = new ArrivalTimes(since, ahead);
        if (archive != null) {
            archive.clear();
        }
        sealed.clear();
        gaps.clear();
        open = new Segment(start);

        sealedBytes = 0;
        lastDropped = null;
    }

    /** What follows is added as it arrives. */
    public void caughtUp() {
        times.caughtUp(clock.instant());
    }

    /** {@code committed} is null for what has no commit. */
    public void add(Item item, @Nullable Instant committed) {
        prepareFor(item.position());
        open.add(item, times.next(committed, clock.instant()));

        if (item instanceof GapMarker marker && marker.preventsResuming()) {
            gaps.remove(marker.channel());
            gaps.put(marker.channel(), marker);
        }
        trim();
    }

    /** Notes that there is nothing more up to a position. */
    public void extendTo(Position position) {
        if (!open.accepts(position) || open.turnsAt(position)) {
            prepareFor(position);
        }
        open.extendTo(position);
        trim();
    }

    private void prepareFor(Position position) {
        if (!open.accepts(position)
                || open.size() == SEGMENT_ENTRIES
                || open.footprint() > limits.memory().equalPart() / 64) {
            seal();
        }
        openedAt = open.isEmpty() ? clock.instant() : openedAt;
    }

    /** Drops what it has no room for. */
    public void trim() {
        while (footprint() > limits.memory().limit() && !sealed.isEmpty()) {
            dropOldest();
        }
        limits.memory().setHeld(footprint());
    }

    /** Drops what is too old, unless a listener has yet to read it. */
    public void expire() {
        Instant now = clock.instant();
        if (!open.isEmpty() && openedAt.plus(SEGMENT_TIME).isBefore(now)) {
            seal();
        }
        Instant oldest = now.minus(limits.length()).minus(GRACE);
        while (!sealed.isEmpty()
                && sealed.firstEntry().getValue().sealedAt().isBefore(oldest)
                && !isBeingRead(sealed.firstEntry().getValue().segment())) {
            dropOldest();
        }
        trim();
    }

    private boolean isBeingRead(Segment segment) {
        return readers.stream().anyMatch(reader -> segment.follows(reader.cursor()));
    }

    private void seal() {
        if (!open.end().equals(open.start)) {
            sealed.put(open.start, new Sealed(open, clock.instant(), times.latest()));
            sealedBytes += open.footprint();
            open = new Segment(open.end());
        }
    }

    private void dropOldest() {
        Sealed oldest = requireNonNull(sealed.pollFirstEntry()).getValue();
        Segment segment = oldest.segment();
        sealedBytes -= segment.footprint();
        lastDropped = segment.size() == 0 ? lastDropped : segment.idAt(segment.size() - 1);
        times.droppedUpTo(oldest.latest());
        for (var markers = gaps.values().iterator();
                markers.hasNext() && !markers.next().position().isAfter(segment.end()); ) {
            markers.remove();
        }
    }

    /** The heap that it takes. */
    public long footprint() {
        return sealedBytes + open.footprint();
    }

    /** How far back in time it is complete. */
    public Duration reach() {
        Instant now = clock.instant();
        return times.completeSince().isAfter(now) ? Duration.ZERO : Duration.between(times.completeSince(), now);
    }

    public Position start() {
        return sealed.isEmpty() ? open.start : sealed.firstKey();
    }

    public Position end() {
        return open.end();
    }

    /**
     * Looks up where a LISTEN starts. The result is empty while the feed has yet to come that far.
     *
     * @param firstAsked from when a duration counts
     * @param askedAt a {@link Clocks#nanoTime} at which the client had asked
     * @throws Denial if it cannot resume from there, which the result may fail with too
     */
    public CompletableFuture<Optional<Position>> find(Since since, Instant firstAsked, long askedAt) {
        if (since instanceof Since.Ago ago) {
            return findTime(firstAsked.minus(ago.length())).thenApply(Optional::of);
        }
        Position place = since instanceof Since.Id id ? id.place() : ((Since.Reported) since).position();
        boolean ahead = place.isAfter(end());
        if ((since instanceof Since.Reported
                        && (!place.sharesDatabaseWith(end()) || (ahead && place.timeline() < end().timeline())))
                || (ahead && primary.isPastPrimary(place.lsn(), askedAt))) {
            throw Denial.otherWal(place.lsn());
        }
        if (ahead) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        if (since instanceof Since.Reported && isJustBeforeStart(place)) {
            return CompletableFuture.completedFuture(Optional.of(start()));
        }
        if (since instanceof Since.Reported reported) {
            return segmentAfter(place)
                    .thenApply(segment ->
                            Optional.of(requireInSameLog(segment.require(place, reported.time()), reported)));
        }
        Since.Id id = (Since.Id) since;
        return id.id().equals(lastDropped)
                ? CompletableFuture.completedFuture(Optional.of(start()))
                : segmentAfter(id.before()).thenApply(segment -> Optional.of(segment.require(id)));
    }

    /** Whether the WAL that has been dropped after a position had no notification. */
    private boolean isJustBeforeStart(Position place) {
        Position start = start();
        return lastDropped != null
                && start.isAfter(place)
                && !place.insideTransaction()
                && !start.insideTransaction()
                && start.provenance() != null
                && start.provenance().equals(place.provenance());
    }

    /** The first position after which it has everything. */
    public CompletableFuture<Position> oldest() {
        Position inMemory = start();
        return archive == null
                ? CompletableFuture.completedFuture(inMemory)
                : archive.oldest().thenApply(archived -> archived.isAfter(inMemory) ? inMemory : archived);
    }

    /**
     * After a gap, a connector goes on in the slot that it has, and no record ties that to an earlier stream. After one gap the slot is still
     * before the WAL that was lost. After a second it may have passed what was written in place of that.
     */
    private Position requireInSameLog(Position own, Since.Reported reported) {
        Position given = reported.position();
        Provenance start = own.provenance();
        Provenance other = given.provenance();
        if (archive != null
                && reported.time().isBefore(restartBeforeLast)
                && start != null
                && other != null
                && start.equals(Provenance.start(start.database(), start.lsn()))
                && !other.equals(start)
                && !other.lsn().isAfter(start.lsn())) {
            throw Denial.otherWal(given.lsn());
        }
        return own;
    }

    private CompletableFuture<Position> findTime(Instant time) {
        if (time.isBefore(times.completeSince()) || (archive != null && time.isBefore(times.liveSince()))) {
            if (archive == null) {
                throw Denial.outOfReach(
                        "it starts at " + times.completeSince() + ", " + reach().toSeconds() + " s ago");
            }
            return archive.positionAt(time);
        }
        Segment first = sealed.values().stream()
                .filter(each -> !each.latest().isBefore(time))
                .findFirst()
                .map(Sealed::segment)
                .orElse(open);
        return CompletableFuture.completedFuture(first.before(time));
    }

    /** Throws if a relay may have missed something on a channel after a position, as far as that is in memory. */
    public void requireNoGap(Position start, String channel) {
        GapMarker marker = gaps.get(channel);
        if (marker != null && marker.position().isAfter(start)) {
            throw marker.toDenial();
        }
    }

    /** The segment with what follows a place, or the last one if nothing does yet. */
    CompletableFuture<Segment> segmentAfter(Position place) {
        if (!start().isAfter(place)) {
            return CompletableFuture.completedFuture(
                    open.start.isAfter(place)
                            ? requireNonNull(sealed.floorEntry(place))
                                    .getValue()
                                    .segment()
                            : open);
        }
        if (archive == null) {
            throw Denial.outOfReach(
                    "it starts at " + start().lsn() + ", and what follows " + place.lsn() + " is needed");
        }
        return archive.after(place);
    }

    Set<Backlog> readers() {
        return readers;
    }
}
