package io.walnotify.hub.fanout;

import io.walnotify.hub.Denial;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.topology.ServerIdentity;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether listeners can be served: only while every source is ready on the same server, and the hub is not too stale. */
final class Availability {
    /** Why not. */
    record Outage(Denial.Reason reason, String cause) {}

    private static final Outage NOT_STARTED = new Outage(Denial.Reason.FEED_BROKEN, "It has not started yet.");

    /** Each source's last Ready or Unavailable, or null before its first. */
    private final List<@Nullable SourceEvent> states = new ArrayList<>();

    private @Nullable String staleness;
    private volatile @Nullable Outage outage = NOT_STARTED;
    private volatile @Nullable ServerIdentity server;

    /** Returns the number by which it reports. */
    int addSource() {
        states.add(null);
        return states.size() - 1;
    }

    void report(int source, SourceEvent state) {
        states.set(source, state);
        outage = decide();
    }

    void setStaleness(@Nullable String cause) {
        staleness = cause;
        outage = decide();
    }

    private @Nullable Outage decide() {
        Set<ServerIdentity> servers = new HashSet<>();
        for (SourceEvent state : states) {
            if (state instanceof SourceEvent.Unavailable unavailable) {
                return new Outage(Denial.Reason.FEED_BROKEN, unavailable.reason());
            }
            if (state instanceof SourceEvent.Ready ready) {
                servers.add(ready.server());
            }
        }
        if (states.contains(null)) {
            return NOT_STARTED;
        }
        if (servers.size() > 1) {
            return new Outage(
                    Denial.Reason.FEED_BROKEN,
                    "The gateway's connections have reached different servers. Unless the server has just been restarted, give one "
                            + "server's own address in --db.");
        }
        server = servers.iterator().next();
        return staleness == null ? null : new Outage(Denial.Reason.STALE, staleness);
    }

    /** Whether it is ready, or knows what it waits for. */
    boolean hasReported() {
        return !NOT_STARTED.equals(outage);
    }

    /** Null while listeners are served. This and the next need no lock. */
    @Nullable
    Outage outage() {
        return outage;
    }

    /** The server on which the log's transactions are visible. Null until the hub is ready. */
    @Nullable
    ServerIdentity server() {
        return server;
    }
}
