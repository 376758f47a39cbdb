package io.walnotify.hub.source;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.hub.topology.ServerState;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Works out staleness from observations of the servers. It does no I/O.
 *
 * <p>It notes when it first saw the WAL end at each place. Staleness is the age of the oldest such place that the feed or
 * the standby has not reached, so an idle primary gives none. Where the primary cannot be asked, the WAL that the
 * standby has received takes its place, and the time for which the standby has had no primary counts too.
 */
final class StalenessEstimator {
    /** What the clients' server shows. On a primary, both places are the end of its WAL. */
    record Server(boolean standby, Lsn received, Lsn replayed, boolean paused) {}

    private record Sample(Lsn walEnd, long nanoTime) {}

    static final String FEED_IS_BEHIND = "The feed is behind the server, which may be decoding a large transaction.";

    private final Deque<Sample> unreached = new ArrayDeque<>();
    private Lsn lastReplayed = Lsn.ZERO;
    private long lastInTouch;

    StalenessEstimator(long nanoTime) {
        lastInTouch = nanoTime;
    }

    /**
     * Takes what the servers show now.
     *
     * @param primary the end of the primary's WAL, or null if that is not known
     * @param receiving whether the standby is connected to a primary
     * @param feed how far the feed has read, or null while it is down
     */
    Staleness observe(Server server, @Nullable Lsn primary, boolean receiving, @Nullable Lsn feed, long nanoTime) {
        boolean asked = server.standby() && primary != null;
        Lsn walEnd = server.received().max(server.replayed()).max(asked ? requireNonNull(primary) : Lsn.ZERO);
        boolean inTouch = !server.standby() || asked || receiving;
        boolean movedOn = server.replayed().isAfter(lastReplayed);
        if (!server.standby() || asked || (receiving && movedOn)) {
            // After a failover, the old primary's last WAL will never come.
            unreached.removeIf(sample -> sample.walEnd().isAfter(walEnd));
        }
        note(walEnd, nanoTime);
        Lsn reached = feed != null && server.replayed().isAfter(feed) ? feed : server.replayed();
        while (!unreached.isEmpty() && !unreached.element().walEnd().isAfter(reached)) {
            unreached.remove();
        }
        // A standby that restores from an archive has no WAL receiver, and yet moves on.
        if (inTouch || movedOn) {
            lastInTouch = nanoTime;
        }
        lastReplayed = server.replayed();
        if (unreached.size() == 1
                && unreached.element().walEnd().equals(walEnd)
                && walEnd.value() % ServerState.WAL_PAGE == 0) {
            // The server writes whole pages in the background, so this end may lie inside a record that nobody can
            // replay yet. Its time starts only when the WAL has moved past it.
            unreached.remove();
            unreached.add(new Sample(walEnd, nanoTime));
        }
        Sample oldest = unreached.peek();
        long age = Math.max(oldest == null ? 0 : nanoTime - oldest.nanoTime(), nanoTime - lastInTouch);
        return age == 0 ? Staleness.NONE : new Staleness(Duration.ofNanos(age), cause(server, receiving, oldest));
    }

    /** A server that cannot be asked may have been without a primary since it last answered. */
    Staleness unobserved(String error, long nanoTime) {
        Sample oldest = unreached.peek();
        long age = Math.max(oldest == null ? 0 : nanoTime - oldest.nanoTime(), nanoTime - lastInTouch);
        return new Staleness(Duration.ofNanos(age), error);
    }

    /** The longer the feed has been behind, the further apart the samples are, so they take little memory. */
    private void note(Lsn walEnd, long nanoTime) {
        Sample last = unreached.peekLast();
        if (last == null
                || (walEnd.isAfter(last.walEnd())
                        && nanoTime - last.nanoTime()
                                >= (nanoTime - unreached.element().nanoTime()) / 100)) {
            unreached.add(new Sample(walEnd, nanoTime));
        }
    }

    private static String cause(Server server, boolean receiving, @Nullable Sample oldest) {
        if (oldest != null && !oldest.walEnd().isAfter(server.replayed())) {
            return FEED_IS_BEHIND;
        }
        if (server.paused()) {
            return "The standby's replay is paused.";
        }
        return receiving ? "The standby's replay is behind." : "The standby is not connected to a primary.";
    }
}
