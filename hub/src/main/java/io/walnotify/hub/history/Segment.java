package io.walnotify.hub.history;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.Item;
import io.walnotify.hub.Publication;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Every notification and gap marker after one position, up to another. All the WAL between the two is on one timeline. */
public final class Segment {
    /** A reader of few channels skips most entries by a hash of this many values, without touching them. */
    static final int HASHES = 4096;

    final Position start;
    private final List<Item> entries = new ArrayList<>();
    /** The positions at which the provenance changes without an entry, as it does at a rejected record. */
    private final List<Position> turns = new ArrayList<>(0);

    private short[] hashes = new short[8];

    /** For each entry, a time in milliseconds by which it had committed. */
    private long[] times = new long[8];

    private Position end;
    private long footprint = 256;

    public Segment(Position start) {
        this.start = start;
        this.end = start;
    }

    static int hashOf(String channel) {
        int hash = channel.hashCode();
        return (hash ^ hash >>> 12) & (HASHES - 1);
    }

    public Position end() {
        return end;
    }

    public long footprint() {
        return footprint;
    }

    /** Whether it can be extended to a position, which it cannot across a change of timeline. */
    public boolean accepts(Position position) {
        return end.timeline() == position.timeline() || end.equals(start);
    }

    /** For a segment in which no time is looked up. */
    public void add(Item item) {
        add(item, Instant.EPOCH);
    }

    void add(Item item, Instant committedBy) {
        if (entries.size() == hashes.length) {
            hashes = Arrays.copyOf(hashes, 2 * hashes.length);
            times = Arrays.copyOf(times, hashes.length);
        }
        times[entries.size()] = committedBy.toEpochMilli();
        hashes[entries.size()] = (short) hashOf(item.channel());
        entries.add(item);
        footprint += 24 + item.footprint();
        end = item.position();
    }

    boolean turnsAt(Position next) {
        return !Objects.equals(next.provenance(), end.provenance());
    }

    public void extendTo(Position position) {
        if (turnsAt(position)) {
            turns.add(position);
            footprint += 128;
        }
        end = position;
    }

    boolean isEmpty() {
        return entries.isEmpty() && turns.isEmpty();
    }

    int size() {
        return entries.size();
    }

    Item get(int index) {
        return entries.get(index);
    }

    int hashAt(int index) {
        return hashes[index];
    }

    /** Whether what comes next after this place is here. */
    boolean follows(Position place) {
        return !start.isAfter(place) && end.isAfter(place);
    }

    /** The index of the first entry after a place. */
    int indexAfter(Position place) {
        int low = 0;
        for (int high = entries.size(); low < high; ) {
            int middle = (low + high) >>> 1;
            if (entries.get(middle).position().isAfter(place)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }

    /** The position that a place within the segment has in its WAL. */
    Position at(Position place) {
        if (!place.isAfter(start)) {
            return start;
        }
        int index = indexAfter(place);
        Position last = index == 0 ? start : get(index - 1).position();
        for (Position turn : turns) {
            last = last.isAfter(turn) || turn.isAfter(place) ? last : turn;
        }
        return new Position(end.systemId(), end.timeline(), place.lsn(), place.ordinal(), last.provenance());
    }

    /**
     * Returns the segment's own form of a position within its range, unless that was read from other WAL.
     *
     * @param reachedBy when its reader had come that far. With the epoch, a stream that has made its slot since goes on from nothing
     */
    Position require(Position position, Instant reachedBy) {
        Position own = at(position);
        if (!own.sharesDatabaseWith(position)
                || own.timeline() != position.timeline()
                || !own.confirms(position, reachedBy)) {
            throw Denial.otherWal(position.lsn());
        }
        return own;
    }

    /** The position of a notification that should be here. */
    Position require(Since.Id wanted) {
        int index = indexAfter(wanted.before());
        if (index == size() || !wanted.id().equals(idAt(index))) {
            throw Denial.otherWal(wanted.place().lsn());
        }
        return get(index).position();
    }

    /** Null for a gap marker. */
    @Nullable
    String idAt(int index) {
        return get(index) instanceof Publication sent ? sent.fields().id() : null;
    }

    /** The last position before the first entry that may have committed at or after a time. */
    Position before(Instant time) {
        Position position = start;
        for (int i = 0; i < size() && times[i] < time.toEpochMilli(); i++) {
            position = get(i).position();
        }

        return position;
    }
}
