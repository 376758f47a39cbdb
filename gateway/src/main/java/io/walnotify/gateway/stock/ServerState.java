package io.walnotify.gateway.stock;

import io.walnotify.Lsn;
import io.walnotify.gateway.source.ServerIdentity;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.reader.StartTime;
import java.util.Optional;

/**
 * What an ordinary login can learn of a server's place in its cluster.
 *
 * @param walEnd how far a standby has replayed, or a primary has written
 * @param timeline on a standby, this may be an earlier one than it has reached
 */
record ServerState(boolean standby, ServerIdentity identity, String database, Lsn walEnd, int timeline) {
    private static final String SQL = """
            SELECT standby, system_identifier, %s, current_database(),
                   CASE WHEN standby THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END,
                   CASE WHEN standby THEN greatest(timeline_id, min_recovery_end_timeline)
                        ELSE ('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int END
            FROM pg_is_in_recovery() AS standby, pg_control_system(), pg_control_checkpoint(), pg_control_recovery()""".formatted(StartTime.SQL);

    static ServerState read(SideConnection server) {
        return server.row(
                "query",
                SQL,
                row -> new ServerState(
                        row.getBoolean(1),
                        new ServerIdentity(row.getLong(2), StartTime.parse(row.getString(3))),
                        row.getString(4),
                        Lsn.parse(row.getString(5)),
                        row.getInt(6)));
    }

    /**
     * Why this is not where the writers of a server's cluster go, as the rest of a sentence about this server. That
     * server's state must have been read first.
     */
    Optional<String> whyNotPrimaryOf(ServerState server) {
        if (identity.systemId() != server.identity.systemId()) {
            return Optional.of("belongs to another cluster than --db.");
        }
        if (!database.equals(server.database)) {
            return Optional.of("is another database than --db.");
        }
        if (standby) {
            return Optional.of("is a standby.");
        }
        boolean replaced = server.standby
                ? server.timeline > timeline || server.walEnd.isAfter(walEnd)
                : !server.identity.equals(identity);
        return replaced ? Optional.of("is not the primary that --db follows.") : Optional.empty();
    }
}
