package io.walnotify.gateway.proxy;

import io.walnotify.hub.Clocks;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Says which listener asks next where the pooler leads, since that can change at any time. The gateway's own login may be unknown
 * there, so the listeners take turns, and all ask once one has been led elsewhere. Any thread may use it.
 */
public final class PoolerChecks {
    static final Duration INTERVAL = Duration.ofSeconds(2);

    private final Clocks clocks;
    private final AtomicLong lastTurn;
    private final AtomicLong mismatches = new AtomicLong();
    private volatile boolean underWay;

    public PoolerChecks(Clocks clocks) {
        this.clocks = clocks;
        lastTurn = new AtomicLong(clocks.nanoTime());
    }

    /** A paused pooler does not answer, and nobody else should be left waiting for it. */
    boolean takeTurn() {
        long last = lastTurn.get();
        if (underWay
                || !clocks.hasPassed(INTERVAL.dividedBy(2), last)
                || !lastTurn.compareAndSet(last, clocks.nanoTime())) {
            return false;
        }
        underWay = true;
        return true;
    }

    void endTurn() {
        underWay = false;
    }

    void countMismatch() {
        mismatches.incrementAndGet();
    }

    long mismatches() {
        return mismatches.get();
    }
}
