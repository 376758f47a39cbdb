package io.walnotify.replay;

import io.walnotify.Lsn;
import io.walnotify.Position;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The figures behind {@link StreamStatus}: written by the reading thread, read by any. */
final class StreamGauges {
    /** The WAL has no event after a position, up to a place. */
    private record Quiet(Position after, Lsn until) {}

    private final AtomicLong reconnects = new AtomicLong();
    private volatile boolean connected;
    private volatile boolean slotCreated;
    private volatile Lsn walEnd = Lsn.ZERO;
    private volatile @Nullable Instant currentCommitTime;
    private volatile Duration stall = Duration.ZERO;

    private volatile Duration decodingDelay = Duration.ZERO;
    private volatile @Nullable Instant serverStartTime;
    private volatile @Nullable String waitingFor;
    private volatile @Nullable Quiet quiet;

    void slotCreated() {
        slotCreated = true;
    }

    boolean hasCreatedSlot() {
        return slotCreated;
    }

    void serverStartTime(Instant time) {
        serverStartTime = time;
    }

    Optional<Instant> serverStartTime() {
        return Optional.ofNullable(serverStartTime);
    }

    /** What keeps the stream from starting, or null. */
    void waitingFor(@Nullable String cause) {
        waitingFor = cause;
    }

    Optional<String> waitingFor() {
        return Optional.ofNullable(waitingFor);
    }

    void quiet(Position after, Lsn until) {
        quiet = new Quiet(after, until);
    }

    Lsn quietUntil(Position after) {
        Quiet known = quiet;
        return known != null && known.after().equals(after) ? known.until() : after.lsn();
    }

    void connected() {
        connected = true;
    }

    /** Returns whether there had been a connection to lose. */
    boolean disconnected() {
        boolean lost = connected;
        connected = false;
        quiet = null;
        waitingFor = null;
        stall = Duration.ZERO;
        decodingDelay = Duration.ZERO;
        return lost;
    }

    boolean isConnected() {
        return connected;
    }

    void reconnecting() {
        reconnects.incrementAndGet();
    }

    void walEnd(Lsn lsn) {
        walEnd = lsn;
    }

    /** The commit time of the transaction being read, or null when the reader has caught up. */
    void currentCommitTime(@Nullable Instant time) {
        currentCommitTime = time;
    }

    void stall(Duration length) {
        stall = length;
    }

    void decodingDelay(Duration length) {
        decodingDelay = length;
    }

    Duration decodingDelay() {
        return decodingDelay;
    }

    StreamStatus status(@Nullable Position lastTaken, @Nullable Instant oldestQueued, Instant now) {
        Instant oldest = oldestQueued == null ? currentCommitTime : oldestQueued;
        return new StreamStatus(
                connected,
                reconnects.get(),
                lastTaken == null ? 0 : walEnd.bytesAfter(lastTaken.lsn()),
                oldest == null || oldest.isAfter(now) ? Duration.ZERO : Duration.between(oldest, now),
                stall);
    }
}
