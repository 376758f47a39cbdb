package io.walnotify.hub.topology;

import io.walnotify.Lsn;
import io.walnotify.reader.RuleTable;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The I/O with one host. It connects when needed, and each call throws a {@link WalNotifyException} if the host does not answer. */
public interface ServerProbe extends AutoCloseable {
    /** A database of the cluster, and whether the login has CONNECT on it. */
    record Listed(ServerState.Database database, boolean mayConnect) {}

    ServerState state();

    List<Listed> databases();

    /** It changes with whatever the gateway reads of the database's catalog. */
    String catalogVersion();

    /** Of slots and of WAL senders, the fewer that would be free after one more stream has started. Empty if the server cannot decode. */
    OptionalInt freeAfterAnotherStream();

    /** For a primary. */
    NotifyPaths paths();

    /** See {@link RuleTable#read}. */
    RuleTable.Seen rules(@Nullable RuleTable known);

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
