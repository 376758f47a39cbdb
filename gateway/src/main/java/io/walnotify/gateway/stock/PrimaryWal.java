package io.walnotify.gateway.stock;

import io.walnotify.Lsn;
import io.walnotify.gateway.source.SideConnection;
import java.sql.PreparedStatement;

/** Reads where the primary's WAL ends, and sees to it that a standby can replay that far. */
final class PrimaryWal {
    /**
     * @param lsn a place that is at or past every commit so far
     * @param flushed how far the WAL is on its way to the standbys
     */
    record End(Lsn lsn, Lsn flushed) {}

    /** The longest page header. No record fits between the shortest one and this. */
    private static final int PAGE_HEADER = 40;

    private static final String SET_UP = """
            SELECT current_setting('wal_block_size')::int, set_config('synchronous_commit', 'local', false),
                   (SELECT bool_and(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
                    WHERE proname = 'pg_logical_emit_message' AND pronamespace = 'pg_catalog'::regnamespace)""";

    private final SideConnection primary;
    private final int pageSize;
    private final String flush;

    private record Settings(int pageSize, boolean mayEmit) {}

    PrimaryWal(SideConnection primary) {
        this.primary = primary;
        Settings settings = primary.row("query", SET_UP, row -> new Settings(row.getInt(1), row.getBoolean(3)));
        pageSize = settings.pageSize();
        // A commit flushes at once only if its transaction has written something. Otherwise the WAL writer does it
        // later.
        flush = "SELECT "
                + (settings.mayEmit() ? "pg_logical_emit_message(true, 'walnotify.flush', '')" : "pg_current_xact_id()")
                + " WHERE pg_current_wal_flush_lsn() < ?::pg_lsn";
    }

    /** The flush position would be too early for a commit that does not wait, such as that of a lone NOTIFY. */
    End end() {
        return primary.row(
                "check the WAL of", "SELECT pg_current_wal_insert_lsn(), pg_current_wal_flush_lsn()", row -> {
                    Lsn end = endOfLastRecord(Lsn.parse(row.getString(1)), pageSize);
                    return new End(end, Lsn.parse(row.getString(2)));
                });
    }

    /**
     * The insert position is where the next record will start, which may be past a page header, where replay never
     * stands. The page's start is then the end of the last record, or lies inside it.
     */
    static Lsn endOfLastRecord(Lsn insert, int pageSize) {
        long offset = Long.remainderUnsigned(insert.value(), pageSize);
        return offset <= PAGE_HEADER ? new Lsn(insert.value() - offset) : insert;
    }

    /** Only flushed WAL is sent to standbys, and nothing else may flush an open transaction's records for many seconds. */
    void flush(Lsn upTo) {
        primary.query("flush the WAL of", connection -> {
            try (PreparedStatement statement = connection.prepareStatement(flush)) {
                statement.setString(1, upTo.toString());
                return statement.execute();
            }
        });
    }
}
