package io.walnotify.hub.topology;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.RuleTable;
import io.walnotify.reader.ServerConnection;
import io.walnotify.reader.Snapshot;
import io.walnotify.reader.StartTime;
import io.walnotify.schema.ServerSettings;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Asks a real server. For one thread at a time. */
public final class JdbcProbe implements ServerProbe {
    /** The longest page header. No record fits between the shortest one and this. */
    private static final int PAGE_HEADER = 40;

    /** The WAL receiver is read last, so that its timeline covers what has been replayed. Without pg_read_all_stats, only its pid shows. */
    private static final String STATE = """
            SELECT standby, CASE WHEN NOT standby THEN pg_current_snapshot()::text END, coalesce(pg_last_wal_replay_lsn(), '0/0'),
                   CASE WHEN NOT standby THEN pg_current_wal_flush_lsn() END,
                   CASE WHEN standby THEN coalesce(pg_last_wal_receive_lsn(), '0/0') ELSE pg_current_wal_insert_lsn() END,
                   CASE WHEN standby THEN pg_is_wal_replay_paused() END,
                   CASE WHEN standby THEN (pg_stat_get_wal_receiver()).received_tli
                        ELSE ('x' || left(pg_walfile_name(pg_current_wal_insert_lsn()), 8))::bit(32)::int END,
                   (pg_stat_get_wal_receiver()).pid, (pg_stat_get_wal_receiver()).status,
                   (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
            FROM pg_is_in_recovery() AS standby""";

    private static final String CONSTANTS = """
            SELECT system_identifier, %s, d.oid, datname, current_setting('wal_block_size')::int,
                   (SELECT bool_and(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
                    WHERE proname = 'pg_logical_emit_message' AND pronamespace = 'pg_catalog'::regnamespace)
            FROM pg_control_system(), pg_database AS d WHERE datname = current_database()""".formatted(StartTime.SQL);

    /** A stream takes one slot, and two WAL senders. */
    private static final String FREE = """
        SELECT least(current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots) - 1,
                     current_setting('max_wal_senders')::int - (SELECT count(*) FROM pg_stat_replication) - 2)""";

    /** What does not change while a connection lasts. */
    private record Constants(
            Connection of, ServerIdentity identity, ServerState.Database database, int pageSize, boolean mayEmit) {}

    private final DatabaseUrl url;
    private final SideConnection side;
    private @Nullable Constants constants;
    private @Nullable ServerConnection walsender;

    public JdbcProbe(DatabaseUrl url) {
        this.url = url;
        side = new SideConnection(url);
    }

    @Override
    public ServerState state() {
        ServerState state = side.query("query", open -> {
            Constants server = constants(open);
            return SideConnection.row(open, STATE, row -> stateOf(server, row));
        });
        if (state.timeline() != 0) {
            closeWalsender();
        }
        return state;
    }

    private static ServerState stateOf(Constants server, ResultSet row) throws SQLException {
        Lsn replayed = Lsn.parse(row.getString(3));
        Lsn written = Lsn.parse(row.getString(5));
        Instant time = Instant.EPOCH.plus(row.getLong(10), ChronoUnit.MICROS);
        if (row.getBoolean(1)) {
            boolean receiving = row.getInt(8) != 0
                    && requireNonNullElse(row.getString(9), "streaming").equals("streaming");
            var standby = new ServerState.Standby(row.getBoolean(6), row.getInt(8), receiving);
            return new ServerState(
                    server.identity(), server.database(), row.getInt(7), replayed, written, standby, time);
        }
        return new ServerState(
                server.identity(),
                server.database(),
                row.getInt(7),
                Lsn.parse(row.getString(4)),
                endOfLastRecord(written, server.pageSize()),
                new ServerState.Primary(Snapshot.parse(row.getString(2)), replayed),
                time);
    }

    private Constants constants(Connection open) throws SQLException {
        if (constants == null || !constants.of().equals(open)) {
            constants = SideConnection.row(
                    open,
                    CONSTANTS,
                    row -> new Constants(
                            open,
                            new ServerIdentity(row.getLong(1), StartTime.parse(row.getString(2))),
                            new ServerState.Database(row.getLong(3), row.getString(4)),
                            row.getInt(5),
                            row.getBoolean(6)));
        }
        return constants;
    }

    /**
     * The insert position is where the next record will start, which may be past a page header, where replay never stands. The
     * page's start is then the end of the last record, or lies inside it.
     */
    static Lsn endOfLastRecord(Lsn insert, int pageSize) {
        long offset = Long.remainderUnsigned(insert.value(), pageSize);
        return offset <= PAGE_HEADER ? new Lsn(insert.value() - offset) : insert;
    }

    @Override
    public NotifyPaths paths() {
        Optional<NotifyPaths> paths = side.query(
                "query",
                open -> SideConnection.row(open, NotifyPaths.QUERY, row -> Optional.ofNullable(NotifyPaths.of(row))));
        if (paths.isEmpty()) {
            side.close();
        }
        return paths.orElseGet(this::paths);
    }

    @Override
    public List<Listed> databases() {
        return side.query("list the databases of", open -> {
            List<Listed> all = new ArrayList<>();
            try (PreparedStatement query = open.prepareStatement("SELECT oid, " + ServerState.Database.hexOf("datname")
                            + ", has_database_privilege(oid, 'CONNECT') FROM pg_database");
                    ResultSet rows = query.executeQuery()) {
                while (rows.next()) {
                    all.add(new Listed(
                            ServerState.Database.ofHex(rows.getLong(1), rows.getString(2)), rows.getBoolean(3)));
                }
            }
            return all;
        });
    }

    @Override
    public String catalogVersion() {
        return side.query("query", open -> SideConnection.row(open, OtherCatalog.VERSION, row -> row.getString(1)));
    }

    @Override
    public OptionalInt freeAfterAnotherStream() {
        return side.query(
                "count the slots of",
                open -> ServerSettings.read(open).decodingProblem().isPresent()
                        ? OptionalInt.empty()
                        : OptionalInt.of(SideConnection.row(open, FREE, row -> row.getInt(1))));
    }

    @Override
    public RuleTable.Seen rules(@Nullable RuleTable known) {
        return side.query("read the rules on channels in", open -> RuleTable.read(open, known));
    }

    @Override
    public int leastTimeline() {
        String sql =
                "SELECT greatest(timeline_id, min_recovery_end_timeline) FROM pg_control_checkpoint(), pg_control_recovery()";
        return side.query("query", open -> SideConnection.row(open, sql, row -> row.getInt(1)));
    }

    /** A standby tells its timeline to a walsender too. */
    @Override
    public int askTimeline() {
        if (walsender == null && !hasPrivilege("rolreplication OR rolsuper")) {
            if (hasPrivilege("pg_has_role('pg_read_all_stats', 'USAGE')")) {
                return 0;
            }
            String role = Printable.quote(url.user().replace("\"", "\"\""));
            throw new WalNotifyException(
                    WalNotifyException.Kind.PRIVILEGE,
                    "Standby " + url + " does not tell role " + role
                            + " its timeline, so after a failover the gateway could deliver "
                            + "commits that the standby lacks. On the primary, run GRANT pg_read_all_stats TO " + role
                            + ".");
        }
        try {
            walsender = walsender == null ? ServerConnection.connect(url) : walsender;
            return walsender.timelines().current();
        } catch (WalNotifyException e) {
            closeWalsender();
            throw e;
        }
    }

    private boolean hasPrivilege(String test) {
        String sql = "SELECT " + test + " FROM pg_roles WHERE rolname = current_user";
        return side.query("query", open -> SideConnection.row(open, sql, row -> row.getBoolean(1)));
    }

    /** A commit flushes at once only if its transaction has written something. Otherwise the WAL writer does it later. */
    @Override
    public void flush(Lsn upTo) {
        side.query("flush the WAL of", open -> {
            String write = constants(open).mayEmit()
                    ? "pg_logical_emit_message(true, 'walnotify.flush', '')"
                    : "pg_current_xact_id()";
            try (PreparedStatement statement =
                    open.prepareStatement("SELECT set_config('synchronous_commit', 'local', true), " + write
                            + " WHERE pg_current_wal_flush_lsn() < ?::pg_lsn")) {
                statement.setString(1, upTo.toString());
                return statement.execute();
            }
        });
    }

    @Override
    public void sendNotify(String channel) {
        side.query(
                "notify on", open -> SideConnection.row(open, "SELECT pg_notify('" + channel + "', '')", row -> true));
    }

    @Override
    public <T> T query(String action, SideConnection.Query<T> query) {
        return side.query(action, query);
    }

    private void closeWalsender() {
        if (walsender != null) {
            walsender.close();
            walsender = null;
        }
    }

    @Override
    public void close() {
        closeWalsender();
        side.close();
    }
}
