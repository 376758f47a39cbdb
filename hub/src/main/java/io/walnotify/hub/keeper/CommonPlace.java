package io.walnotify.hub.keeper;

import io.walnotify.Position;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.named.Claim;
import io.walnotify.hub.named.Progress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the place that is stored for all channels that follow, and says when it has to move. It does no I/O.
 *
 * <p>To store it is to write WAL, so a place that moved with the WAL would never come to rest. It moves only for a few seconds after the
 * hub's log has, or another hub has started to vouch, and when others have written a good deal of WAL.
 */
final class CommonPlace {
    /** The most that it is left behind the WAL of an idle database. */
    static final long WAL_BYTES = 128 * 1024;

    /** A client that is further behind holds nobody up, and gets places of its own. */
    private static final Duration LONGEST_BEHIND = Duration.ofSeconds(4);

    /** The primary's queue is known to be quiet only a little later. */
    private static final Duration AFTERWARDS = Duration.ofSeconds(3);

    private static final Duration SPACING = Duration.ofMillis(200);

    private record Candidate(Progress.Point point, long nanoTime) {}

    private final Clocks clocks;
    private final Deque<Candidate> recent = new ArrayDeque<>();
    private @Nullable Candidate chosen;
    private long lastEvent;

    CommonPlace(Clocks clocks) {
        this.clocks = clocks;
        lastEvent = clocks.nanoTime();
    }

    /** Takes the present end of the hub's log. */
    void see(Progress.Point end) {
        Candidate last = recent.peekLast();
        if (last == null || clocks.hasPassed(SPACING, last.nanoTime())) {
            if (last == null || last.point().sequence() != end.sequence()) {
                moveSoon();
            }
            recent.add(new Candidate(end, clocks.nanoTime()));
            while (recent.size() > 1
                    && clocks.hasPassed(LONGEST_BEHIND, recent.element().nanoTime())) {
                recent.remove();
            }
        }
    }

    void moveSoon() {
        lastEvent = clocks.nanoTime();
    }

    /** For a new holder. */
    void forget() {
        chosen = null;
        recent.clear();
    }

    Progress.@Nullable Point get() {
        return chosen == null ? null : chosen.point();
    }

    /** Moves it to the latest place that all who keep up have received. False if it stays. */
    boolean move(Collection<Claim> claims) {
        if (claims.isEmpty() || recent.isEmpty() || !isDue()) {
            return false;
        }
        long keepingUp = recent.element().point().sequence();
        long least = claims.stream()
                .mapToLong(Claim::receivedUpTo)
                .filter(sequence -> sequence >= keepingUp)
                .min()
                .orElse(keepingUp);
        Candidate next = recent.stream()
                .filter(each -> each.point().sequence() <= least)
                .reduce(recent.element(), (earlier, later) -> later);
        boolean moves = chosen == null || next.nanoTime() - chosen.nanoTime() > 0;
        chosen = moves ? next : chosen;
        return moves;
    }

    private boolean isDue() {
        if (chosen == null || chosen.nanoTime() - lastEvent < AFTERWARDS.toNanos()) {
            return true;
        }
        Position stored = chosen.point().place().wal();
        Position now = recent.getLast().point().place().wal();
        return stored != null && now != null && now.lsn().bytesAfter(stored.lsn()) > WAL_BYTES;
    }
}
