package io.walnotify.hub.named;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Works out how much of what a client was handed it has received. It does no I/O, and is for one thread.
 *
 * <p>The protocol has no acknowledgement, and a write says only that the kernel has the bytes. So there are three degrees of certainty, and
 * the way in which the connection ends decides which one counts:
 *
 * <ul>
 *   <li><b>Settled:</b> the socket's peer has acknowledged it, and the connection was still there a moment later. That peer may be a load
 *       balancer, which goes on acknowledging for a client that is gone.
 *   <li><b>Aged:</b> it was settled so long ago that a balancer would have given up on such a client.
 *   <li><b>Proven:</b> the client has sent a request after an answer that came behind it.
 * </ul>
 */
public final class Receipts {
    /** How a connection has ended. */
    public enum Ending {
        /** The client has closed it with nothing unread. */
        CLOSED,
        /** The peer itself has stopped acknowledging, so nothing hides where the link has died. */
        CUT,
        /** It was reset, or its client was slow to read the end. That client may have left much unread, or a balancer may have given up on it. */
        LEFT_UNREAD,
        /** The peer acknowledges, and yet nobody answers. */
        UNANSWERED
    }

    /** In place of the acknowledged bytes, while the client cannot handle them. */
    public static final long NOTHING = -1;

    /** The time that a client has to handle what its host has been sent. */
    private static final Duration SETTLING = Duration.ofMillis(900);

    private static final int MOST_PENDING = 4;

    /** A client that runs one slow query after another is never free for that long, and has to move on all the same. */
    private static final int MOST_RESTARTS = 3;

    /** Progress, and where the socket's bytes ended then. */
    private static final class Pending {
        final Progress progress;
        final long end;
        long since;
        boolean overdue;
        int restarts;

        Pending(Progress progress, long end, long since) {
            this.progress = progress;
            this.end = end;
            this.since = since;
        }
    }

    private final Duration longestDead;
    private final Deque<Pending> pending = new ArrayDeque<>(2);
    private @Nullable Progress handed;
    private @Nullable Progress settled;
    private @Nullable Progress maturing;
    private long maturingSince;
    private @Nullable Progress aged;
    private @Nullable Progress answered;
    private @Nullable Progress proven;

    /** {@code longestDead} is how long a link may have been dead before it is reset. */
    public Receipts(Duration longestDead, long nanoTime) {
        this.longestDead = longestDead;
        maturingSince = nanoTime;
    }

    /** Whether the socket's counters are needed for this progress. They are not while nothing new has been written. */
    public boolean needsCounters(Progress now) {
        return !pending.isEmpty() || now.delivered() > deliveredIn(settled);
    }

    /** Takes the present progress of a listener that {@linkplain #needsCounters needs no counters}. */
    public void idle(Progress now, long nanoTime) {
        handed = now;
        settle(now, nanoTime);
    }

    /** Takes the present progress, with how many bytes have been written to the socket and how many its peer has acknowledged. */
    public void observe(Progress now, long written, long acknowledged, long nanoTime) {
        handed = now;
        for (Pending each : pending) {
            if (each.end > acknowledged) {
                each.overdue = true;
            } else if (each.overdue) {
                each.overdue = false;
                each.since = ++each.restarts > MOST_RESTARTS ? each.since : nanoTime;
            }
        }
        while (!pending.isEmpty()
                && !pending.element().overdue
                && nanoTime - pending.element().since >= SETTLING.toNanos()) {
            settle(pending.remove().progress, nanoTime);
        }
        if (!needsCounters(now)) {
            settle(now, nanoTime);
            return;
        }
        // The count of what has yet to reach the kernel is a little too high, so a later one may be lower.
        while (!pending.isEmpty()
                && pending.getLast().overdue
                && (pending.size() >= MOST_PENDING || pending.getLast().end >= written)) {
            pending.removeLast();
        }
        pending.add(new Pending(now, written, nanoTime));
    }

    private void settle(Progress progress, long nanoTime) {
        settled = progress;
        if (nanoTime - maturingSince >= longestDead.toNanos()) {
            aged = maturing;
            maturing = progress;
            maturingSince = nanoTime;
        }
        // With nothing delivered in between, nothing can have been lost.
        maturing = progress.delivered() == deliveredIn(maturing) ? progress : maturing;
        aged = progress.delivered() == deliveredIn(aged) ? progress : aged;
        proven = progress.delivered() == deliveredIn(proven) ? progress : proven;
    }

    public boolean isAllSettled() {
        return deliveredIn(handed) == deliveredIn(settled);
    }

    /** Notes that the client is sent the end of an answer, behind this progress. With null, the next request proves nothing. */
    public void answerSent(@Nullable Progress now) {
        answered = now;
    }

    /** Notes a request that the client has sent while all earlier ones were answered. */
    public void requestArrived() {
        proven = later(proven, answered);
    }

    /** Takes the exact progress at the session's end, if that is known. */
    public void ended(@Nullable Progress last) {
        handed = last == null ? handed : last;
    }

    /** What counts while the connection lasts, and so if the gateway is killed. Null is the start of each channel. */
    public @Nullable Progress received() {
        return later(settled, proven);
    }

    public @Nullable Progress receivedAt(Ending ending) {
        Progress known = switch (ending) {
            case CLOSED, CUT -> received();
            case LEFT_UNREAD -> later(aged, proven);
            case UNANSWERED -> proven;
        };
        return handed != null && handed.delivered() == deliveredIn(known) ? handed : known;
    }

    private static long deliveredIn(@Nullable Progress progress) {
        return progress == null ? 0 : progress.delivered();
    }

    private static @Nullable Progress later(@Nullable Progress one, @Nullable Progress other) {
        if (one == null || other == null) {
            return one == null ? other : one;
        }
        return one.delivered() > other.delivered()
                        || one.end().sequence() > other.end().sequence()
                ? one
                : other;
    }
}
