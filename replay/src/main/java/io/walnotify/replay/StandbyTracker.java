package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.VisibilityQueries;
import io.walnotify.reader.VisibilityQueries.VisibleState;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Tracks a standby on which a transaction must be visible before it is delivered. An unreachable one shows nothing new. */
final class StandbyTracker implements AutoCloseable {
    private static final VisibleState UNKNOWN = new VisibleState(Lsn.ZERO, Timelines.FIRST, null, Instant.EPOCH);

    private final DatabaseUrl url;
    private final long systemId;
    private final boolean served;
    private final Function<DatabaseUrl, VisibilityQueries> connector;
    private final Interval reconnectInterval;
    private @Nullable VisibilityQueries server;
    private VisibleState visibleState = UNKNOWN;
    private String connectionError = "";

    /** {@code served} marks the standby that the stream was asked to read, and that cannot decode for itself. */
    StandbyTracker(
            DatabaseUrl url,
            long systemId,
            boolean served,
            Function<DatabaseUrl, VisibilityQueries> connector,
            Ticker ticker) {
        this.url = url.with("connectTimeout", "2");
        this.systemId = systemId;
        this.served = served;
        this.connector = connector;
        this.reconnectInterval = new Interval(Duration.ofMillis(500), ticker);
    }

    boolean isServed() {
        return served;
    }

    /** When the server that last answered was started. */
    Instant startTime() {
        return visibleState.startTime();
    }

    boolean hasReplayed(Lsn lsn) {
        return !lsn.isAfter(visibleState.replayed());
    }

    /**
     * Replay stands at the end of a record, so once it is past the start of the commit record it is past all of it. That
     * counts only if the server has the same WAL there: after a failover it may be further along another timeline.
     */
    boolean shows(WalMessage.Begin transaction, Timelines decoded) {
        Lsn commit = transaction.commitLsn();
        Snapshot snapshot = visibleState.snapshot();
        return visibleState.timelines().timelineOf(commit, true) == decoded.timelineOf(commit, true)
                && (snapshot == null ? visibleState.replayed().isAfter(commit) : snapshot.shows(transaction.xid()));
    }

    /** See {@link VisibilityTracker#expire}. */
    void expire() {
        if (served) {
            refresh();
        } else if (visibleState.snapshot() != null) {
            visibleState = UNKNOWN;
        }
    }

    /** Asks how far the server is, and throws only if waiting for it is of no use. */
    void refresh() {
        if (server == null && !reconnectInterval.tryStart()) {
            return;
        }
        try {
            query();
        } catch (WalNotifyException e) {
            close();
            if (e.kind() != Kind.UNAVAILABLE) {
                throw e;
            }
            connectionError = e.getMessage();
        }
        if (served && visibleState.snapshot() != null) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE, url + " was promoted, and no longer follows the server that was decoded.");
        }
    }

    /** Asks how far the server is, and throws if it cannot be reached. */
    void query() {
        if (server == null) {
            server = connector.apply(url);
            if (server.systemId() != systemId) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        url + " belongs to another cluster than the server that is decoded. Correct one of the URLs.");
            }
        }
        visibleState = server.visibleState();
    }

    /** Why the server may be behind, for a log line. */
    String describeLag() {
        if (server == null) {
            return connectionError;
        }
        String timeline = " on timeline " + visibleState.timelines().current();
        return visibleState.snapshot() == null
                ? "standby " + url + " has replayed only up to " + visibleState.replayed() + timeline + "."
                : url + " is a primary" + timeline + " and does not show it.";
    }

    @Override
    public void close() {
        if (server != null) {
            server.close();
            server = null;
        }
    }
}
