package io.walnotify.hub.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads an archive on one thread, and keeps the segments that were used last for all listeners together. A listener holds only its
 * position, so any number of them take no more memory than this. Any thread may use it.
 */
public final class ArchiveCache {
    private static final long CAPACITY = 16 << 20;
    private static final int MOST_SEGMENTS = 64;

    @FunctionalInterface
    private interface Read<T> {
        T run() throws InterruptedException;
    }

    private record Found(Instant time, Position position, long generation) {
        boolean isJustBefore(Instant other) {
            return !time.isAfter(other) && time.plusSeconds(1).isAfter(other);
        }
    }

    private final Archive archive;
    private final Executor thread;
    private final Object lock = new Object();

    /** The last used comes first. Their ranges may overlap. */
    @GuardedBy("lock")
    private final Deque<Segment> segments = new ArrayDeque<>();

    private final Map<Position, CompletableFuture<Segment>> wanted = new ConcurrentHashMap<>();
    private final AtomicLong generation = new AtomicLong();
    private final AtomicLong edition = new AtomicLong();
    private volatile @Nullable WalNotifyException failure;
    private @Nullable Found lastFound;

    /** {@code thread} runs one task at a time. */
    public ArchiveCache(Archive archive, Executor thread) {
        this.archive = archive;
        this.thread = thread;
    }

    /** The segment that has what follows a place. The result is done already if that is in memory. */
    CompletableFuture<Segment> after(Position place) {
        clearIfOutdated();
        synchronized (lock) {
            for (Segment segment : segments) {
                if (segment.follows(place)) {
                    segments.remove(segment);
                    segments.addFirst(segment);
                    return CompletableFuture.completedFuture(segment);
                }
            }
        }
        CompletableFuture<Segment> reading = new CompletableFuture<>();
        CompletableFuture<Segment> earlier = wanted.putIfAbsent(place, reading);
        if (earlier != null) {
            return earlier;
        }
        reading.whenComplete((segment, error) -> wanted.remove(place));
        // The task must not hold the result, which another read may serve with a segment long before its turn.
        submit(() -> wanted.get(place), () -> readAndKeep(place));
        return reading;
    }

    CompletableFuture<Position> positionAt(Instant time) {
        CompletableFuture<Position> result = new CompletableFuture<>();
        submit(() -> result, () -> {
            clearIfOutdated();
            long current = generation.get();
            // Clients that reconnect together ask for nearly the same time, and an earlier position will do.
            Found found = lastFound != null && lastFound.generation() == current && lastFound.isJustBefore(time)
                    ? lastFound
                    : new Found(time, archive.positionAt(time), current);
            lastFound = found;
            return found.position();
        });
        return result;
    }

    CompletableFuture<Position> oldest() {
        CompletableFuture<Position> result = new CompletableFuture<>();
        submit(() -> result, archive::oldest);
        return result;
    }

    /** Forgets all that has been read or is being read, since it does not lead to the history that starts now. */
    void clear() {
        synchronized (lock) {
            segments.clear();
            generation.incrementAndGet();
        }
    }

    private void clearIfOutdated() {
        long now = archive.edition();
        if (edition.getAndSet(now) != now) {
            clear();
        }
    }

    /** Gives the segment to all who wait for something in it. */
    private Segment readAndKeep(Position place) throws InterruptedException {
        clearIfOutdated();
        long readIn = generation.get();
        Segment segment = archive.readAfter(place);
        clearIfOutdated();
        if (!keep(segment, readIn)) {
            return readAndKeep(place);
        }
        wanted.forEach((other, result) -> {
            if (segment.follows(other)) {
                result.complete(segment);
            }
        });
        return segment;
    }

    private boolean keep(Segment segment, long readIn) {
        synchronized (lock) {
            if (readIn != generation.get()) {
                return false;
            }
            segments.addFirst(segment);
            while (segments.size() > MOST_SEGMENTS
                    || (segments.size() > 2
                            && segments.stream().mapToLong(Segment::footprint).sum() > CAPACITY)) {
                segments.removeLast();
            }
            return true;
        }
    }

    /** Those that were queued during a failure share it, rather than each wait for a timeout of its own. */
    private <T> void submit(Supplier<@Nullable CompletableFuture<T>> result, Read<T> read) {
        WalNotifyException before = failure;
        thread.execute(() -> {
            CompletableFuture<T> waiting = result.get();
            if (waiting == null || waiting.isDone()) {
                return;
            }
            try {
                if (failure != null && !failure.equals(before)) {
                    waiting.completeExceptionally(failure);
                } else {
                    waiting.complete(read.run());
                }
            } catch (WalNotifyException e) {
                failure = e;
                waiting.completeExceptionally(e);
            } catch (InterruptedException | RuntimeException | Error e) {
                waiting.completeExceptionally(e);
            }
        });
    }
}
