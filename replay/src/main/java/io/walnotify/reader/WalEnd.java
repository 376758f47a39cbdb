package io.walnotify.reader;

/** How far a server can be decoded: to what a primary has flushed, or a standby has replayed. */
public final class WalEnd {
    /** An expression of the type {@code pg_lsn}. */
    public static final String SQL =
            "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END";

    private WalEnd() {}
}
