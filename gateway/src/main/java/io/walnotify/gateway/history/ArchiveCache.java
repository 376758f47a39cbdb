package io.walnotify.gateway.history;

import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads an archive on one thread, and keeps the segments that were used last for all listeners together. A listener holds only its
 * position, so any number of them take no more memory than this. Any thread may use it.
 */
public final class ArchiveCache implements AutoCloseable {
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
    private final ExecutorService thread = Executors.newSingleThreadExecutor(work -> {
        Thread daemon = new Thread(work, "walnotify-archive");
        daemon.setDaemon(true);
        return daemon;
    });

    /** The last used comes first. Their ranges may overlap. */
    private final Deque<Segment> segments = new ArrayDeque<>();

    private final Map<Position, CompletableFuture<Segment>> wanted = new HashMap<>();
    private @Nullable WalNotifyException failure;
    private long failedAt;
    private long generation;
    private @Nullable Found lastFound;

    public ArchiveCache(Archive archive) {
        this.archive = archive;
    }

    /** The segment that has what follows a place. The result is done already if that is in memory. */
    synchronized CompletableFuture<Segment> after(Position place) {
        for (Segment segment : segments) {
            if (segment.follows(place)) {
                segments.remove(segment);
                segments.addFirst(segment);
                return CompletableFuture.completedFuture(segment);
            }
        }
        CompletableFuture<Segment> result = wanted.get(place);
        if (result == null) {
            CompletableFuture<Segment> reading = new CompletableFuture<>();
            wanted.put(place, reading);
            reading.whenComplete((segment, error) -> forget(place));
            // The task must not hold the result, which another read may serve with a segment long before its turn.
            submit(() -> pending(place), () -> readAndKeep(place));
            result = reading;
        }
        return result;
    }

    CompletableFuture<Position> positionAt(Instant time) {
        CompletableFuture<Position> result = new CompletableFuture<>();
        submit(() -> result, () -> {
            // Clients that reconnect together ask for nearly the same time, and an earlier position will do.
            long current = generation();
            Found found = lastFound != null && lastFound.generation() == current && lastFound.isJustBefore(time)
                    ? lastFound
                    : new Found(time, archive.positionAt(time), current);
            lastFound = found;
            return found.position();
        });
        return result;
    }

    private synchronized @Nullable CompletableFuture<Segment> pending(Position place) {
        return wanted.get(place);
    }

    private synchronized void forget(Position place) {
        wanted.remove(place);
    }

    /** Forgets all that has been read or is being read, since it does not lead to the history that starts now. */
    synchronized void clear() {
        segments.clear();
        generation++;
    }

    private synchronized long generation() {
        return generation;
    }

    private Segment readAndKeep(Position place) throws InterruptedException {
        while (true) {
            long readIn = generation();
            Segment segment = archive.readAfter(place);
            if (keep(segment, readIn)) {
                return segment;
            }
        }
    }

    /** Keeps a segment unless it is outdated, and gives it to all who wait for something in it. */
    private boolean keep(Segment segment, long readIn) {
        List<CompletableFuture<Segment>> served = new ArrayList<>();
        synchronized (this) {
            if (readIn != generation) {
                return false;
            }
            segments.addFirst(segment);
            while (segments.size() > MOST_SEGMENTS
                    || (segments.size() > 2
                            && segments.stream().mapToLong(Segment::footprint).sum() > CAPACITY)) {
                segments.removeLast();
            }
            wanted.forEach((place, result) -> {
                if (segment.follows(place)) {
                    served.add(result);
                }
            });
        }
        served.forEach(result -> result.complete(segment));
        return true;
    }

    /** Those that were queued during a failure share it, rather than each wait for a timeout of its own. */
    private <T> void submit(Supplier<@Nullable CompletableFuture<T>> result, Read<T> read) {
        long queued = System.nanoTime();
        thread.execute(() -> {
            CompletableFuture<T> waiting = result.get();
            if (waiting == null || waiting.isDone()) {
                return;
            }
            try {
                if (failure != null && failedAt - queued > 0) {
                    waiting.completeExceptionally(failure);
                } else {
                    waiting.complete(read.run());
                }
            } catch (WalNotifyException e) {
                failure = e;
                failedAt = System.nanoTime();
                waiting.completeExceptionally(e);
            } catch (InterruptedException | RuntimeException | Error e) {
                waiting.completeExceptionally(e);
            }
        });
    }

    @Override
    public void close() {
        thread.shutdownNow();
        archive.close();
    }
}
