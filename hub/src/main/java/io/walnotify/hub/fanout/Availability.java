package io.walnotify.hub.fanout;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.hub.Denial;
import io.walnotify.hub.Hear;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.hub.topology.ServerIdentity;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Whether listeners can be served, and how they hear stock notifications. They can while every source is ready on the same server, and
 * the hub is not too stale. Where the module captures all, the WAL's copies suffice, and the stock source may be away.
 */
final class Availability {
    /** Why not. A LISTEN waits for the end of it, for as long as {@code patience}. */
    record Outage(Denial.Reason reason, String cause, Duration patience) {
        static Outage broken(String cause) {
            return new Outage(Denial.Reason.FEED_BROKEN, cause, LONGEST_WAIT);
        }
    }

    static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

    /** For what waiting will not cure. The wait only slows a client that tries again at once. */
    static final Duration SHORT_WAIT = Duration.ofSeconds(2);

    private static final Outage NOT_STARTED = Outage.broken("It has not started yet.");

    private final Hear chosen;

    /** Each source's last Ready, Unavailable or Absent, or null before its first. */
    private final List<@Nullable SourceEvent> states = new ArrayList<>();

    private int stockSource = -1;
    private NotifyPaths paths = NotifyPaths.UNKNOWN;

    /** The settings are not all: a session keeps those of its start, and a superuser's may change them. */
    private boolean sawUncopied;

    /** Whether all are captured, and the server has shown all from before that. */
    private boolean captured;

    private @Nullable String staleness;
    private volatile @Nullable Outage outage = NOT_STARTED;
    private volatile @Nullable ServerIdentity server;
    private volatile Hear hear;
    private volatile boolean copiesSuffice;
    private volatile boolean queueIsHeard;

    Availability(Hear chosen) {
        this.chosen = chosen;
        hear = chosen == Hear.AUTO ? Hear.BOTH : chosen;
    }

    /** Returns the number by which it reports. */
    int addSource() {
        states.add(null);
        return states.size() - 1;
    }

    void report(int source, SourceEvent state) {
        if (state instanceof SourceEvent.PathsSeen seen) {
            stockSource = source;
            paths = seen.paths();
        } else {
            sawUncopied &= source != stockSource || !(state instanceof SourceEvent.Ready);
            states.set(source, state);
        }
        decide();
    }

    void setStaleness(@Nullable String cause) {
        staleness = cause;
        decide();
    }

    void sawUncopied() {
        sawUncopied = true;
        decide();
    }

    private void decide() {
        if (chosen == Hear.AUTO) {
            hear = states.contains(new SourceEvent.Absent()) ? Hear.STOCK : Hear.BOTH;
        }
        queueIsHeard = stockSource >= 0 && states.get(stockSource) instanceof SourceEvent.Ready;
        captured = paths.allCaptured() && (captured || queueIsHeard);
        copiesSuffice = hear == Hear.BOTH && captured && !sawUncopied;
        outage = findOutage();
    }

    private @Nullable Outage findOutage() {
        List<@Nullable SourceEvent> needed = new ArrayList<>(states);
        if (copiesSuffice) {
            needed.remove(stockSource);
        }
        Set<ServerIdentity> servers = new HashSet<>();
        Outage broken = null;
        for (SourceEvent state : needed) {
            if (state instanceof SourceEvent.Unavailable unavailable) {
                if (unavailable.outlook() == SourceEvent.Outlook.NEEDS_OPERATOR) {
                    return new Outage(Denial.Reason.FEED_BROKEN, unavailable.reason(), SHORT_WAIT);
                }
                broken = broken == null ? Outage.broken(unavailable.reason()) : broken;
            }
            if (state instanceof SourceEvent.Ready ready) {
                servers.add(ready.server());
            }
        }
        if (broken != null || needed.contains(null)) {
            return requireNonNullElse(broken, NOT_STARTED);
        }
        if (servers.size() > 1) {
            return Outage.broken(
                    "The gateway's connections have reached different servers. Unless the server has just been restarted, give one "
                            + "server's own address in --db.");
        }
        server = servers.iterator().next();
        if (chosen == Hear.STOCK && paths.bypass() != null) {
            return new Outage(
                    Denial.Reason.FEED_BROKEN,
                    "--hear stock misses what " + paths.bypass()
                            + " sends through the WAL. Start the gateway without --hear.",
                    SHORT_WAIT);
        }
        return staleness == null ? null : new Outage(Denial.Reason.STALE, staleness, SHORT_WAIT);
    }

    /** Whether it is ready, or knows what it waits for. */
    boolean hasReported() {
        return !NOT_STARTED.equals(outage);
    }

    /** Null while listeners are served. This and all below need no lock. */
    @Nullable
    Outage outage() {
        return outage;
    }

    /** The server on which the log's transactions are visible. Null until the hub is ready. */
    @Nullable
    ServerIdentity server() {
        return server;
    }

    /** The sources that are read now. */
    Hear hear() {
        return hear;
    }

    boolean copiesSuffice() {
        return copiesSuffice;
    }

    /** Whether the WAL has all that listeners are to hear. Nobody can listen to the stock queue by a pattern. */
    boolean servesPatterns() {
        return hear == Hear.WAL || copiesSuffice;
    }

    /** Whether the stock source is ready. */
    boolean isQueueHeard() {
        return queueIsHeard;
    }
}
