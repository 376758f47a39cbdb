package io.walnotify.reader;

import io.walnotify.Lsn;
import io.walnotify.SlotName;
import io.walnotify.schema.ServerModule;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A row of {@code pg_replication_slots}.
 *
 * @param usable whether it is a slot of the current database, with pgoutput or the module's plugin
 * @param holder the pid of the process that has it, or zero
 * @param invalidation why the server has given it up, if it has
 * @param synced whether it is a standby's copy of a failover slot
 */
public record Slot(
        SlotName name,
        boolean usable,
        int holder,
        Lsn confirmed,
        @Nullable String invalidation,
        boolean synced,
        @Nullable String plugin,
        boolean failover) {

    static Optional<Slot> read(Connection connection, SlotName name) throws SQLException {
        // Some columns are read through JSON, since they differ between versions. A slot's name is safe to inline.
        String query = """
                SELECT %s, active_pid, confirmed_flush_lsn,
                       coalesce(j->>'invalidation_reason',
                                CASE WHEN (j->>'conflicting')::boolean THEN 'conflict with recovery'
                                     WHEN wal_status = 'lost' THEN 'wal_removed' END),
                       (j->>'synced')::boolean, plugin, (j->>'failover')::boolean
                FROM pg_replication_slots AS s, to_jsonb(s) AS j WHERE slot_name = '%s'""".formatted(ServerModule.READABLE_SLOT, name);
        return Sql.rows(
                        connection,
                        query,
                        row -> new Slot(
                                name,
                                row.getBoolean(1),
                                row.getInt(2),
                                Sql.lsn(row, 3),
                                row.getString(4),
                                row.getBoolean(5),
                                row.getString(6),
                                row.getBoolean(7)))
                .stream()
                .findFirst();
    }
}
