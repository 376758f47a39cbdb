package io.walnotify.hub.topology;

import io.walnotify.Lsn;
import io.walnotify.reader.RuleTable;

/** The I/O with one host. It connects when needed, and each call throws a {@link WalNotifyException} if the host does not answer. */
public interface ServerProbe extends AutoCloseable {
    ServerState state();

    /** For a primary. */
    NotifyPaths paths();

    RuleTable.Seen rules();

    /** A timeline that a standby has reached, perhaps minutes ago. Any login may ask. */
    int leastTimeline();

    /** The timeline of a standby whose state lacks it. Zero if it will be known again later, and a failure if it never will. */
    int askTimeline();

    /** Only flushed WAL is sent to standbys, and nothing else may flush an open transaction's records for many seconds. */
    void flush(Lsn upTo);

    /** Sends a stock notification without a payload. */
    void sendNotify(String channel);

    /** See {@link SideConnection#query}. */
    <T> T query(String action, SideConnection.Query<T> query);

    /** The next call connects again. */
    @Override
    void close();
}
