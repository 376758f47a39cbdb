package io.walnotify.replay;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Server;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A server that must show a transaction before it is delivered. While it cannot be reached, nothing new is shown. */
final class Standby implements AutoCloseable {
    private static final Server.Horizon NOTHING = new Server.Horizon(Lsn.ZERO, Timelines.FIRST, null);

    private final DatabaseUrl url;
    private final long systemId;
    private final boolean served;
    private final Every reconnectDue = new Every(Duration.ofMillis(500));
    private @Nullable Server server;
    private Server.Horizon horizon = NOTHING;
    private String trouble = "";

    /** {@code served} marks the standby that the stream was asked to read, and that cannot decode for itself. */
    Standby(DatabaseUrl url, long systemId, boolean served) {
        this.url = url.with("connectTimeout", "2");
        this.systemId = systemId;
        this.served = served;
    }

    boolean isServed() {
        return served;
    }

    boolean hasReplayed(Lsn lsn) {
        return !lsn.isAfter(horizon.replayed());
    }

    /**
     * Replay stands at the end of a record, so once it is past the start of the commit record it is past all of it. That
     * counts only if the server has the same WAL there: after a failover it may be further along another timeline.
     */
    boolean shows(WalMessage.Begin transaction, Timelines decoded) {
        Lsn commit = transaction.commitLsn();
        Snapshot snapshot = horizon.snapshot();
        return horizon.timelines().timelineOf(commit, true) == decoded.timelineOf(commit, true)
                && (snapshot == null ? horizon.replayed().isAfter(commit) : snapshot.shows(transaction.xid()));
    }

    /** See {@link Visibility#expire}. */
    void expire() {
        if (served) {
            refresh();
        } else if (horizon.snapshot() != null) {
            horizon = NOTHING;
        }
    }

    /** Asks how far the server is, and throws only what waiting cannot cure. */
    void refresh() {
        if (server == null && !reconnectDue.now()) {
            return;
        }
        try {
            look();
        } catch (WalNotifyException e) {
            close();
            if (e.kind() != Kind.UNAVAILABLE) {
                throw e;
            }
            trouble = e.getMessage();
        }
        if (served && horizon.snapshot() != null) {
            throw new WalNotifyException(
                    Kind.UNAVAILABLE, url + " was promoted, and no longer follows the server that was decoded.");
        }
    }

    void look() {
        if (server == null) {
            server = Server.connect(url);
            if (server.systemId() != systemId) {
                throw new WalNotifyException(
                        Kind.SERVER,
                        url + " belongs to another cluster than the server that is decoded. Correct one of the URLs.");
            }
        }
        horizon = server.horizon();
    }

    /** Why the server may be behind, for a log line. */
    String state() {
        if (server == null) {
            return trouble;
        }
        String timeline = " on timeline " + horizon.timelines().current();
        return horizon.snapshot() == null
                ? "standby " + url + " has replayed only up to " + horizon.replayed() + timeline + "."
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
