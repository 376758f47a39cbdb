package io.walnotify.hub.keeper;

import static io.walnotify.hub.keeper.SubscriptionSchema.decode;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.keeper.PlaceStore.Row;
import io.walnotify.hub.keeper.PlaceStore.Stored;
import io.walnotify.hub.named.SubscriptionName;
import io.walnotify.hub.topology.SideConnection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The tables on a real server. */
public final class JdbcPlaceStore implements PlaceStore {
    /** A frozen gateway must not keep its locks, and a synchronous standby that is away must not keep a LISTEN waiting. */
    private static final String SET_UP = """
            SELECT set_config('search_path', 'pg_catalog, walnotify_subscriptions, pg_temp', false), set_config('lock_timeout', '4s', false),
                   set_config('idle_in_transaction_session_timeout', '3s', false), set_config('synchronous_commit', 'local', false),
                   set_config('default_transaction_read_only', 'off', false), set_config('plan_cache_mode', 'force_custom_plan', false),
                   pg_try_advisory_lock(?)""";

    private static final String STOP_FOLLOWING = """
            UPDATE places AS p SET place = h.place, changed = now() FROM %s JOIN names AS n USING (role, name) JOIN holders AS h ON h.id = n.holder
            WHERE n.holder <> given.holder AND (p.role, p.name) = (n.role, n.name) AND p.place IS NULL""".formatted(GivenRows.HOLDERS);

    /** Twice the most that one subscription may have. */
    private static final int MOST_PLACES = 200_000;

    private @Nullable SideConnection connection;
    private @Nullable DatabaseUrl url;
    private long holder;
    private boolean exists;

    @Override
    public void connect(DatabaseUrl primary, long id) {
        close();
        url = primary;
        holder = id;
        connection = new SideConnection(primary.with("ApplicationName", "walnotify subscriptions"));
        run(SET_UP, id);
    }

    @Override
    public boolean exists() {
        exists = exists || use(open -> SubscriptionSchema.exists(open, requireNonNull(url)));
        return exists;
    }

    @Override
    public void create() {
        exists = use(open -> {
            SubscriptionSchema.requireHarmless(open);
            SubscriptionSchema.create(open);
            return true;
        });
    }

    @Override
    public News news() {
        Set<SubscriptionName> contested = Set.copyOf(query(
                "SELECT role, name FROM names WHERE contested = ? AND contested <> 0", JdbcPlaceStore::nameIn, holder));
        return query(
                        "SELECT EXISTS (SELECT FROM names), coalesce(sum(abs(id % 1000003) + announcements + 1), 0) FROM holders WHERE id <> ?",
                        row -> new News(row.getBoolean(1), row.getLong(2), contested), holder)
                .get(0);
    }

    @Override
    public int countHeld() {
        return query("SELECT count(*) FROM names WHERE holder = ?", row -> row.getInt(1), holder)
                .get(0);
    }

    @Override
    public Set<String> channels(int most) {
        return Set.copyOf(query("""
                SELECT channel FROM (SELECT DISTINCT role FROM names) AS roles, LATERAL (
                    SELECT channel, row_number() OVER (ORDER BY count(*) DESC, channel) AS rank
                    FROM (SELECT channel FROM places WHERE role = roles.role LIMIT ?) AS own GROUP BY channel) AS ranked
                GROUP BY channel ORDER BY min(rank), channel LIMIT ?""", row -> decode(row.getString(1)), MOST_PLACES, most));
    }

    /** Each statement writes only where it finds something, and passes over the names that are being handed over. */
    @Override
    public void sweep(Duration expiry) {
        for (long other : query(
                "SELECT holder FROM names WHERE holder <> 0 UNION SELECT id FROM holders", row -> row.getLong(1))) {
            if (other != holder && !isConnected(other)) {
                begin();
                Map<SubscriptionName, Row> rows = rows("WHERE holder = ? FOR UPDATE SKIP LOCKED", other);
                rows.replaceAll((name, row) -> row.released());
                assign(rows);
                run("DELETE FROM holders WHERE id = ? AND NOT EXISTS (SELECT FROM names WHERE holder = id)", other);
                commit();
            }
        }
        run("""
                DELETE FROM names WHERE (role, name) IN (SELECT role, name FROM names WHERE holder = 0
                    AND (changed < now() - make_interval(secs => ?) OR role NOT IN (SELECT oid FROM pg_roles))
                    LIMIT 10000 FOR UPDATE SKIP LOCKED)""", expiry.toSeconds());
        run("""
                DELETE FROM places WHERE (role, name, channel) IN (SELECT role, name, channel FROM places
                    WHERE place IS NOT NULL AND changed < now() - make_interval(secs => ?) LIMIT 10000 FOR UPDATE SKIP LOCKED)""", expiry.toSeconds());
    }

    @Override
    public Map<SubscriptionName, Row> lock(Collection<SubscriptionName> names) {
        begin();
        return rows(
                "JOIN " + GivenRows.NAMES + " USING (role, name) ORDER BY role, name FOR UPDATE OF names",
                GivenRows.ofNames(names));
    }

    private Map<SubscriptionName, Row> rows(String which, Object... parameters) {
        Map<SubscriptionName, Row> rows = new HashMap<>();
        query(
                        "SELECT role, name, holder, contested, taken FROM names " + which,
                        row -> Map.entry(nameIn(row), new Row(row.getLong(3), row.getLong(4), row.getLong(5))),
                        parameters)
                .forEach(row -> rows.put(row.getKey(), row.getValue()));
        return rows;
    }

    @Override
    public boolean isConnected(long other) {
        return query("SELECT NOT pg_try_advisory_xact_lock_shared(?)", row -> row.getBoolean(1), other)
                .get(0);
    }

    @Override
    public int countOf(long role) {
        return query("SELECT count(*) FROM names WHERE role = ?::oid", row -> row.getInt(1), role)
                .get(0);
    }

    @Override
    public Set<SubscriptionName> add(Map<SubscriptionName, Row> rows) {
        return rows.isEmpty()
                ? Set.of()
                : Set.copyOf(query(
                        "INSERT INTO names SELECT *, now() FROM " + GivenRows.HOLDERS
                                + " ORDER BY role, name ON CONFLICT DO NOTHING RETURNING role, name",
                        JdbcPlaceStore::nameIn,
                        GivenRows.ofHolders(List.copyOf(rows.entrySet()))));
    }

    @Override
    public void assign(Map<SubscriptionName, Row> rows) {
        for (var part : GivenRows.inParts(List.copyOf(rows.entrySet()))) {
            Object[] given = GivenRows.ofHolders(part);
            run(STOP_FOLLOWING, given);
            run(
                    "UPDATE names AS n SET holder = given.holder, contested = given.contested, taken = given.taken, changed = now() FROM "
                            + GivenRows.HOLDERS + " WHERE (n.role, n.name) = (given.role, given.name)",
                    given);
        }
    }

    @Override
    public Map<SubscriptionName, Map<String, String>> places(Collection<SubscriptionName> names) {
        List<Stored> rows = query(
                "SELECT role, name, coalesce(channel, ''), place FROM " + GivenRows.NAMES
                        + " LEFT JOIN places USING (role, name) ORDER BY role, name LIMIT " + MOST_PLACES,
                row -> new Stored(nameIn(row), decode(row.getString(3)), row.getString(4)),
                GivenRows.ofNames(names));
        Map<SubscriptionName, Map<String, String>> places = new HashMap<>();
        for (Stored row : rows) {
            places.computeIfAbsent(row.name(), first -> new HashMap<>(2))
                    .compute(row.channel(), (channel, none) -> row.place());
        }
        if (rows.size() == MOST_PLACES) {
            places.remove(rows.get(MOST_PLACES - 1).name());
        }
        return places;
    }

    @Override
    public void store(List<Stored> places) {
        runFor(
                places,
                "INSERT INTO places SELECT *, now() FROM " + GivenRows.PLACES
                        + " ON CONFLICT (role, name, channel) DO UPDATE SET place = excluded.place, changed = now()");
    }

    @Override
    public void storeIfMissing(List<Stored> places) {
        runFor(places, "INSERT INTO places SELECT *, now() FROM " + GivenRows.PLACES + " ON CONFLICT DO NOTHING");
    }

    @Override
    public void forget(List<Stored> channels) {
        runFor(
                channels,
                "DELETE FROM places AS p USING " + GivenRows.PLACES
                        + " WHERE (p.role, p.name, p.channel) = (given.role, given.name, given.channel)");
    }

    private void runFor(List<Stored> rows, String sql) {
        GivenRows.inParts(rows).forEach(part -> run(sql, GivenRows.ofPlaces(part)));
    }

    @Override
    public void storeHolder(@Nullable String place, long announcements) {
        run(
                "INSERT INTO holders VALUES (?, nullif(?, ''), ?) ON CONFLICT (id) DO UPDATE SET place = excluded.place, announcements = excluded.announcements",
                holder,
                requireNonNullElse(place, ""),
                announcements);
    }

    private void begin() {
        setAutoCommit(false);
    }

    @Override
    public void commit() {
        setAutoCommit(true);
    }

    private void setAutoCommit(boolean on) {
        use(open -> {
            open.setAutoCommit(on);
            return on;
        });
    }

    private static SubscriptionName nameIn(ResultSet row) throws SQLException {
        return new SubscriptionName(row.getLong(1), decode(row.getString(2)));
    }

    private void run(String sql, Object... parameters) {
        query(sql, row -> true, parameters);
    }

    private <T> List<T> query(String sql, SideConnection.Row<T> reader, Object... parameters) {
        return use(open -> SideConnection.rows(open, sql, reader, parameters));
    }

    /** A lock that was not had, or a full disk, may pass by itself. */
    private <T> T use(SideConnection.Query<T> query) {
        try {
            return requireNonNull(connection).query("keep subscriptions in", query);
        } catch (WalNotifyException e) {
            throw e.kind() == WalNotifyException.Kind.INSTALLATION || e.kind() == WalNotifyException.Kind.PRIVILEGE
                    ? e
                    : new WalNotifyException(WalNotifyException.Kind.UNAVAILABLE, String.valueOf(e.getMessage()), e);
        }
    }

    @Override
    public void close() {
        if (connection != null) {
            connection.close();
        }
        connection = null;
        exists = false;
    }
}
