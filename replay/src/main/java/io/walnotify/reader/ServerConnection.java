package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.VisibilityQueries.VisibleState;
import io.walnotify.schema.Installation;
import io.walnotify.schema.ServerSettings;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one server, for the queries that a replication stream cannot answer. For one thread.
 *
 * <p>A query that finds the connection lost opens it again, once, so that killing this backend does not end a stream.
 */
public final class ServerConnection implements VisibilityQueries {
    /** What a reader checks once a second. */
    public record Status(boolean standby, Lsn walEnd, String synchronousStandbyNames, String applicationName) {}

    @FunctionalInterface
    private interface Query<T> {
        T run(Connection connection) throws SQLException;
    }

    /** A standby that is far behind cancels at once whatever query is in the way of its replay. */
    private static final String RECOVERY_CONFLICT = "40001";

    private static final int MOST_CONFLICTS = 100;

    private final DatabaseUrl url;

    private Connection connection;
    private boolean walsender;
    private @Nullable Timelines timelines;

    private ServerConnection(DatabaseUrl url) {
        this.url = url;
        this.connection = Sql.connect(url);
    }

    /** Connects to one of the URL's hosts: of several, the primary, unless the URL asks for another. */
    public static ServerConnection connect(DatabaseUrl url) {
        String wanted = url.property("targetServerType").orElse(url.hosts().size() > 1 ? "primary" : "any");
        List<WalNotifyException> failures = new ArrayList<>();
        DatabaseUrl fallback = null;
        for (DatabaseUrl.Host host : url.hosts()) {
            ServerConnection server = null;
            try {
                server = new ServerConnection(url.at(host));
                boolean standby = server.settings().standby();
                if (wanted.equals("any")
                        || standby == wanted.toLowerCase(Locale.ROOT).endsWith("secondary")) {
                    return server;
                }
                fallback = fallback == null && wanted.startsWith("prefer") ? server.url : fallback;
                failures.add(new WalNotifyException(
                        Kind.UNAVAILABLE, server.url + (standby ? " is not the primary." : " is not a standby.")));
            } catch (WalNotifyException e) {
                failures.add(e);
            }
            if (server != null) {
                server.close();
            }
        }
        if (fallback != null) {
            return new ServerConnection(fallback);
        }
        throw failureOfAll(failures);
    }

    /** One failure for all of a URL's hosts. While one host may yet come back, another's refusal is not final. */
    public static WalNotifyException failureOfAll(List<WalNotifyException> failures) {
        boolean retriable = failures.stream().anyMatch(failure -> failure.kind() == Kind.UNAVAILABLE);
        return failures.size() == 1
                ? failures.get(0)
                : new WalNotifyException(
                        retriable ? Kind.UNAVAILABLE : failures.get(0).kind(),
                        failures.stream().map(WalNotifyException::getMessage).collect(Collectors.joining(" ")),
                        failures.get(0));
    }

    @Override
    public DatabaseUrl url() {
        return url;
    }

    public ServerSettings settings() {
        return execute(ServerSettings::read);
    }

    public void requireLogicalDecoding() {
        settings().requireLogicalDecoding(url);
        execute(Installation::read).requireComplete(url);
    }

    @Override
    public boolean isStandby() {
        return settings().standby();
    }

    @Override
    public long systemId() {
        return row("SELECT system_identifier FROM pg_control_system()", row -> row.getLong(1));
    }

    public long databaseOid() {
        return row("SELECT oid FROM pg_database WHERE datname = current_database()", row -> row.getLong(1));
    }

    /** The names of the cluster's slots that start with a prefix, which must be valid as a name. */
    public List<SlotName> slotsStartingWith(SlotName prefix) {
        return execute(connection -> Sql.rows(
                connection,
                "SELECT slot_name FROM pg_replication_slots WHERE starts_with(slot_name, '" + prefix + "')",
                row -> new SlotName(row.getString(1))));
    }

    public Instant now() {
        return Instant.ofEpochMilli(
                row("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint", row -> row.getLong(1)));
    }

    /** Whether it may apply another server's transactions, whose commits then have that server's time. */
    public boolean hasReplicationOrigins() {
        return row("SELECT EXISTS (SELECT FROM pg_replication_origin)", row -> row.getBoolean(1));
    }

    public int freeSlots() {
        return row(
                "SELECT current_setting('max_replication_slots')::int - count(*) FROM pg_replication_slots",
                row -> row.getInt(1));
    }

    /** Makes a physical slot that retains no WAL and holds back no vacuum. */
    public void createEmptySlot(SlotName name) {
        row("SELECT pg_create_physical_replication_slot('" + name + "')", row -> true);
    }

    public Optional<Slot> slot(SlotName name) {
        return execute(connection -> Slot.read(connection, name));
    }

    public void dropSlot(SlotName name) {
        row("SELECT pg_drop_replication_slot('" + name + "')", row -> true);
    }

    /** Makes a slot at the same place as another, with a plugin of its own. */
    public void copySlot(SlotName from, SlotName to, String plugin) {
        row(
                "SELECT pg_copy_logical_replication_slot('%s', '%s', false, '%s')".formatted(from, to, plugin),
                row -> true);
    }

    /** Only a walsender can do this, so it takes a connection of its own. */
    public void enableFailover(SlotName name) {
        try (Connection replication = Sql.connectForReplication(url);
                Statement statement = replication.createStatement()) {
            statement.execute("ALTER_REPLICATION_SLOT " + name.quoted() + " (FAILOVER true)");
        } catch (SQLException e) {
            throw url.failure("change slot " + name.quoted() + " on", e);
        }
    }

    /** Writes the record for which the making of a slot on a standby waits. */
    public void logStandbySnapshot() {
        row("SELECT pg_log_standby_snapshot()", row -> true);
    }

    /** A primary writes that record by itself every 15 s, but only if anything else has been written. */
    public void commitNothing() {
        row("SELECT pg_current_xact_id()", row -> true);
    }

    public Status status() {
        return row(
                """
                SELECT pg_is_in_recovery(), %s,
                       current_setting('synchronous_standby_names'), current_setting('application_name')""".formatted(WalEnd.SQL),
                row -> new Status(row.getBoolean(1), Sql.lsn(row, 2), row.getString(3), row.getString(4)));
    }

    @Override
    public Snapshot snapshot() {
        return row("SELECT pg_current_snapshot()::text", row -> Snapshot.parse(row.getString(1)));
    }

    /** The history is read last, so that it covers the rest. */
    @Override
    public VisibleState visibleState() {
        VisibleState seen = row(
                "SELECT pg_last_wal_replay_lsn(), CASE WHEN NOT pg_is_in_recovery() THEN pg_current_snapshot()::text END, "
                        + StartTime.SQL,
                row -> new VisibleState(
                        Sql.lsn(row, 1),
                        Timelines.FIRST,
                        row.getString(2) == null ? null : Snapshot.parse(row.getString(2)),
                        StartTime.parse(row.getString(3))));
        return new VisibleState(seen.replayed(), timelines(), seen.snapshot(), seen.startTime());
    }

    /** Whether a walsender is at work, rather than gone or waiting for its client or for WAL. */
    public boolean isBusy(int pid) {
        return row(
                "SELECT count(*) > 0 FROM pg_stat_activity WHERE pid = " + pid
                        + " AND wait_event_type IS DISTINCT FROM 'Client'",
                row -> row.getBoolean(1));
    }

    /** What decoding has spilled to disk for the slot that a walsender holds. */
    public long spilledBytes(int pid) {
        return row(
                "SELECT coalesce(sum(spill_bytes), 0) FROM pg_stat_replication_slots JOIN pg_replication_slots USING (slot_name) WHERE active_pid = "
                        + pid,
                row -> row.getLong(1));
    }

    /** Whether a backend is inside a command, rather than gone or waiting for the next. */
    public boolean isExecuting(int pid) {
        return row(
                "SELECT count(*) > 0 FROM pg_stat_activity WHERE pid = " + pid
                        + " AND wait_event IS DISTINCT FROM 'ClientRead'",
                row -> row.getBoolean(1));
    }

    /** The server's history as of now. SQL has no way to ask a standby for it, so the connection becomes a walsender. */
    @Override
    public Timelines timelines() {
        if (!walsender) {
            walsender = true;
            reopen();
        }
        if (timelines == null || timelines.current() != row("IDENTIFY_SYSTEM", row -> (int) row.getLong(2))) {
            timelines = execute(SystemIdentity::read).timelines();
        }
        return timelines;
    }

    private <T> T row(String query, Sql.Row<T> reader) {
        return execute(connection -> Sql.row(connection, query, reader));
    }

    private <T> T execute(Query<T> query) {
        for (int attempt = 1; ; attempt++) {
            try {
                try {
                    return query.run(connection);
                } catch (SQLException e) {
                    if (!connection.isClosed()) {
                        throw e;
                    }
                    reopen();
                    return query.run(connection);
                }
            } catch (SQLException e) {
                if (!RECOVERY_CONFLICT.equals(e.getSQLState()) || attempt == MOST_CONFLICTS) {
                    throw url.failure("query", e);
                }
            }
        }
    }

    private void reopen() {
        close();
        connection = walsender ? Sql.connectForReplication(url) : Sql.connect(url);
    }

    @Override
    public void close() {
        Sql.close(connection);
    }
}
