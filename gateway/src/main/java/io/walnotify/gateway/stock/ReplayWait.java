package io.walnotify.gateway.stock;

import io.walnotify.Lsn;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds what has arrived until the clients' server shows it. On a primary, that is at once. For one thread. */
final class ReplayWait {
    /** Arrivals, with a place in the WAL that is at or past their commits. */
    record Held(ListeningConnection.Arrivals arrivals, Lsn lsn, long nanoTime) {}

    /** On a busy primary, another commit flushes the WAL within this time. */
    private static final Duration OTHERS_FLUSH = Duration.ofNanos(500_000);

    private static final long MIN_PAUSE_NANOS = 50_000;
    private static final long MAX_PAUSE_NANOS = 20_000_000;

    private final ServerPair servers;
    private final PrimaryWal wal;
    private final Deque<Held> held = new ArrayDeque<>();
    private Lsn replayed;
    private long lastProgress;

    /** The last place that was held before it was flushed, and since when others have not flushed such a one. */
    private @Nullable Lsn unflushed;

    private long unflushedSince;

    ReplayWait(ServerPair servers) {
        this.servers = servers;
        this.wal = new PrimaryWal(servers.primary());
        this.replayed = servers.serverAtStart().walEnd();
    }

    void hold(ListeningConnection.Arrivals arrivals) {
        long now = System.nanoTime();
        lastProgress = held.isEmpty() ? now : lastProgress;
        if (!servers.serverAtStart().standby()) {
            held.add(new Held(arrivals, Lsn.ZERO, now));
            return;
        }
        PrimaryWal.End end = wal.end();
        held.add(new Held(arrivals, end.lsn(), now));
        if (unflushed == null || !unflushed.isAfter(end.flushed())) {
            unflushedSince = now;
        }
        unflushed = end.lsn().isAfter(end.flushed()) ? end.lsn() : null;
    }

    /** Asks the standby once, and takes out what it shows. */
    List<Held> takeVisible() {
        if (unflushed != null && System.nanoTime() - unflushedSince >= OTHERS_FLUSH.toNanos()) {
            wal.flush(unflushed);
            unflushed = null;
        }
        if (!held.isEmpty() && held.element().lsn().isAfter(replayed)) {
            replayed = servers.replayed();
        }
        List<Held> visible = new ArrayList<>();
        while (!held.isEmpty() && !held.element().lsn().isAfter(replayed)) {
            visible.add(held.remove());
            lastProgress = System.nanoTime();
        }
        unflushed = held.isEmpty() ? null : unflushed;
        return visible;
    }

    /** How long to wait before asking again, which grows with the wait. Without end if nothing is held. */
    long pauseNanos() {
        return held.isEmpty() ? Long.MAX_VALUE : Math.min(MAX_PAUSE_NANOS, MIN_PAUSE_NANOS + stall().toNanos() / 8);
    }

    /** How long nothing has been taken out, although something is held. */
    Duration stall() {
        return held.isEmpty() ? Duration.ZERO : Duration.ofNanos(System.nanoTime() - lastProgress);
    }

    Duration lag() {
        return held.isEmpty()
                ? Duration.ZERO
                : Duration.ofNanos(System.nanoTime() - held.element().nanoTime());
    }

    long lagBytes() {
        return held.isEmpty() ? 0 : held.getLast().lsn().bytesAfter(replayed);
    }
}
