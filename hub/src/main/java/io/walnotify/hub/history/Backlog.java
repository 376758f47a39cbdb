package io.walnotify.hub.history;

import static java.util.Objects.requireNonNull;

import io.walnotify.Position;
import io.walnotify.hub.Denial;
import io.walnotify.hub.GapMarker;
import io.walnotify.hub.Item;
import io.walnotify.hub.channels.ChannelPattern;
import java.time.Instant;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A listener's place in the history, on the channels on which it has yet to catch up. It reads them merged in commit order. */
public final class Backlog {
    /** How a read has ended. */
    public enum Outcome {
        /** It can read on at once. */
        MORE,
        /** The next entry is after the limit. */
        AT_LIMIT,
        /** The archive is being read, and {@code wake} is called when that is done. */
        WAITING,
        CAUGHT_UP
    }

    private final History history;
    private final Function<Item, @Nullable String> names;
    private final Consumer<Denial> onGap;
    private final Runnable wake;

    /** Each channel is owed what follows both its own start and the cursor. */
    private final Map<String, Position> starts = new HashMap<>();

    private final BitSet hashes = new BitSet(Segment.HASHES);
    private Position cursor;
    private volatile boolean waiting;
    private volatile @Nullable Throwable failure;

    /**
     * @param names gives the channel or pattern under which an item is due, if any
     * @param onGap is told of a hole or of other WAL, which is passed over unless that throws
     * @param wake any thread may call it
     */
    public Backlog(History history, Function<Item, @Nullable String> names, Consumer<Denial> onGap, Runnable wake) {
        this.onGap = onGap;
        this.names = names;
        this.history = history;
        this.wake = wake;
        cursor = history.end();
        history.readers().add(this);
    }

    public void add(String channel, Position start) {
        if (cursor.isAfter(start)) {
            starts.replaceAll((name, own) -> own.isAfter(cursor) ? own : cursor);
            cursor = start;
        }
        starts.put(channel, start);
        if (ChannelPattern.isKey(channel)) {
            hashes.set(0, Segment.HASHES);
        } else {
            hashes.set(Segment.hashOf(channel));
        }
    }

    public void remove(String channel) {
        starts.remove(channel);
    }

    public Set<String> channels() {
        return starts.keySet();
    }

    /** Up to where one of its channels has been read. */
    public Position positionOf(String channel) {
        Position start = requireNonNull(starts.get(channel));
        return start.isAfter(cursor) ? start : cursor;
    }

    Position cursor() {
        return cursor;
    }

    /** Any thread may ask. */
    public boolean isWaiting() {
        return waiting;
    }

    /**
     * Adds the next entries, up to about the given size, and from one segment at most.
     *
     * @param limit the position of something that the listener has to be sent before any later entry
     * @throws Denial if it cannot go on without a hole
     */
    public Outcome read(int size, @Nullable Position limit, List<Item> out) {
        Segment segment;
        try {
            segment = nextSegment();
        } catch (Denial hole) {
            if (hole.reason() != Denial.Reason.CANNOT_RESUME || !history.start().isAfter(cursor)) {
                throw hole;
            }
            onGap.accept(hole);
            failure = null;
            cursor = history.start();
            return Outcome.MORE;
        }
        if (segment == null) {
            return Outcome.WAITING;
        }
        try {
            segment.require(cursor, Instant.EPOCH);
        } catch (Denial otherWal) {
            onGap.accept(otherWal);
            cursor = segment.at(cursor);
        }
        // The archive may be ahead of what the clients' server shows.
        Position inMemory = history.start();
        Position end =
                inMemory.isAfter(cursor) && segment.end().isAfter(inMemory) ? segment.at(inMemory) : segment.end();
        if (inMemory.isAfter(cursor) && inMemory.isAfter(end)) {
            // So that the archive is read while this segment is delivered.
            history.segmentAfter(end);
        }
        int bytes = 0;
        for (int i = segment.indexAfter(cursor), last = segment.indexAfter(end); i < last; i++) {
            if (!hashes.get(segment.hashAt(i)) || !isOwed(segment.get(i))) {
                continue;
            }
            Item entry = segment.get(i);
            if (bytes >= size) {
                return Outcome.MORE;
            }
            if (limit != null && entry.position().isAfter(limit)) {
                return Outcome.AT_LIMIT;
            }
            if (entry instanceof GapMarker marker && marker.preventsResuming()) {
                onGap.accept(marker.toDenial());
            } else {
                out.add(entry);
            }
            bytes += entry.length();
            cursor = entry.position();
        }
        cursor = end;
        return history.end().isAfter(cursor) ? Outcome.MORE : Outcome.CAUGHT_UP;
    }

    private boolean isOwed(Item entry) {
        Position start = starts.get(names.apply(entry));
        return start != null && entry.position().isAfter(start);
    }

    /** Null while the archive is read. The segment is not kept here, since the client may not be able to take it then. */
    private @Nullable Segment nextSegment() {
        Throwable cause = failure;
        if (cause != null) {
            throw cause instanceof Denial denial
                    ? denial
                    : new Denial(Denial.Reason.FEED_BROKEN, "the history cannot be read. " + cause.getMessage());
        }
        if (waiting) {
            return null;
        }
        CompletableFuture<Segment> next = history.segmentAfter(cursor);
        if (next.isDone() && !next.isCompletedExceptionally()) {
            return next.join();
        }
        waiting = true;
        next.whenComplete((segment, error) -> {
            failure = error;
            waiting = false;
            wake.run();
        });
        return null;
    }

    public void close() {
        history.readers().remove(this);
    }
}
