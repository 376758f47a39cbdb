package io.walnotify.tools.doctor;

import io.walnotify.SlotName;
import io.walnotify.reader.HistoryTag;
import io.walnotify.reader.WalEnd;
import io.walnotify.schema.ServerModule;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code pg_replication_slots}, measured against the end of the server's WAL.
 *
 * @param readable whether it is a slot of this database, with pgoutput or the module's plugin
 * @param pid of the process that has it
 * @param lag the bytes of WAL after the position that its reader has confirmed
 * @param retained the bytes of WAL that the server keeps for it
 * @param headroom the bytes that may yet be written before it is invalidated, if there is a limit
 * @param ahead whether it has been confirmed past the end of a primary's WAL
 * @param predatesPublication whether it may still have to decode a time before the walnotify publication
 * @param reader the application name of the process that has it
 */
record SlotState(
        String name,
        boolean physical,
        boolean readable,
        @Nullable String plugin,
        boolean temporary,
        boolean failover,
        boolean synced,
        @Nullable Integer pid,
        @Nullable String invalidation,
        @Nullable String confirmed,
        @Nullable Long lag,
        @Nullable Long retained,
        @Nullable Long headroom,
        boolean ahead,
        boolean predatesPublication,
        @Nullable String reader) {

    /** Some columns are read through JSON, since they differ between versions. */
    static final String QUERY = """
            SELECT slot_name AS name, slot_type = 'physical' AS physical, temporary, active_pid AS pid,
                   %s AS readable, plugin,
                   j->'failover' AS failover, j->'synced' AS synced,
                   coalesce(j->>'invalidation_reason', CASE WHEN j->'conflicting' = 'true' THEN 'conflict with recovery'
                                                            WHEN wal_status = 'lost' THEN 'wal_removed' END) AS invalidation,
                   confirmed_flush_lsn AS confirmed,
                   CASE WHEN confirmed_flush_lsn > wal_end THEN 0 ELSE wal_end - confirmed_flush_lsn END AS lag,
                   CASE WHEN wal_status <> 'lost' THEN greatest(wal_end - restart_lsn, 0) END AS retained,
                   safe_wal_size AS headroom,
                   CASE WHEN NOT pg_is_in_recovery() THEN confirmed_flush_lsn > pg_current_wal_insert_lsn() END AS ahead,
                   age(catalog_xmin) >= (SELECT age(xmin) FROM pg_publication WHERE pubname = 'walnotify' AND age(xmin) >= 0)
                       AS predates_publication,
                (SELECT application_name FROM pg_stat_activity WHERE pid = active_pid) AS reader
            FROM pg_replication_slots AS s, to_jsonb(s) AS j,
                 (SELECT %s) AS w (wal_end)
            ORDER BY 1""".formatted(ServerModule.READABLE_SLOT, WalEnd.SQL);

    boolean active() {
        return pid != null;
    }

    /** How far it trails on purpose, if a gateway has it. */
    Optional<Duration> history() {
        return Optional.ofNullable(reader).flatMap(HistoryTag::in);
    }

    String subject() {
        return "Slot " + new SlotName(name).quoted();
    }
}
