package io.walnotify.hub.keeper;

import static io.walnotify.hub.keeper.SubscriptionSchema.decode;
import static io.walnotify.hub.keeper.SubscriptionSchema.encode;
import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.history.Since;
import io.walnotify.hub.topology.SideConnection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Lists and drops a database's named subscriptions, for an operator. */
public final class SubscriptionList {
    /**
     * One subscription. Its lag is that of the channel which is furthest behind.
     *
     * @param role null if that has been dropped
     * @param connected whether a session has it, or had it on a gateway that has died within the last minute
     * @param lag how old the stored place is. It is zero for a connected client that keeps up
     * @param lagBytes how much WAL has been written since
     */
    public record Entry(
            @Nullable String role, String name, boolean connected, int channels, Duration lag, long lagBytes) {}

    private static final String LIST = """
            SELECT rolname, name, holder <> 0, count(channel), array_agg(DISTINCT place), now(),
                   CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END
            FROM walnotify_subscriptions.names LEFT JOIN walnotify_subscriptions.places USING (role, name) LEFT JOIN pg_roles ON oid = role
            GROUP BY role, rolname, name, holder ORDER BY rolname, name""";

    private static final String DROP = """
            DELETE FROM walnotify_subscriptions.names USING pg_roles WHERE oid = role AND name = ? AND rolname = ? RETURNING 1""";

    private SubscriptionList() {}

    public static List<Entry> read(DatabaseUrl url) {
        try (SideConnection connection = new SideConnection(url)) {
            return connection.query(
                    "read the subscriptions in",
                    open -> SubscriptionSchema.exists(open, url)
                            ? SideConnection.rows(open, LIST, SubscriptionList::entryIn)
                            : List.of());
        }
    }

    /** Makes their tables, unless they are there. */
    public static void create(DatabaseUrl url) {
        try (SideConnection connection = new SideConnection(url)) {
            connection.query("make the tables for subscriptions in", open -> {
                if (!SubscriptionSchema.exists(open, url)) {
                    SubscriptionSchema.create(open);
                }
                return true;
            });
        }
    }

    private static Entry entryIn(ResultSet row) throws SQLException {
        Instant now = row.getTimestamp(6).toInstant();
        Lsn walEnd = Lsn.parse(row.getString(7));
        Instant oldest = now;
        long bytes = 0;
        for (String place : (String[]) row.getArray(5).getArray()) {
            Since since = place == null ? null : Since.parse(place);
            if (since instanceof Since.WithQueue both) {
                oldest = both.queue().time().isBefore(oldest) ? both.queue().time() : oldest;
                since = both.wal();
            }
            if (since instanceof Since.Reported wal) {
                oldest = wal.position().provenance() != null && wal.time().isBefore(oldest) ? wal.time() : oldest;
                bytes = Math.max(bytes, walEnd.bytesAfter(wal.position().lsn()));
            }
        }
        return new Entry(
                row.getString(1),
                decode(row.getString(2)),
                row.getBoolean(3),
                row.getInt(4),
                Duration.between(oldest, now),
                bytes);
    }

    /** Without a role, only one may have the name. Returns whose it was. */
    public static String drop(DatabaseUrl url, String name, @Nullable String role) {
        List<String> roles = read(url).stream()
                .filter(entry -> entry.name().equals(name)
                        && entry.role() != null
                        && (role == null || role.equals(entry.role())))
                .map(entry -> requireNonNull(entry.role()))
                .toList();
        if (roles.size() != 1) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    roles.isEmpty()
                            ? "There is no subscription " + Printable.quote(name)
                                    + (role == null ? "" : " of role " + Printable.quote(role)) + " in " + url + "."
                            : "Several roles have a subscription " + Printable.quote(name) + ". Name one with --role.");
        }
        try (SideConnection connection = new SideConnection(url)) {
            connection.query(
                    "drop a subscription in",
                    open -> SideConnection.rows(open, DROP, row -> true, encode(name), roles.get(0)));
        }
        return roles.get(0);
    }
}
