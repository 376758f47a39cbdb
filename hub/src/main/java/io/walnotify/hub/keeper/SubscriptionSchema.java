package io.walnotify.hub.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.topology.SideConnection;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** The schema that has the places. Whoever owns it can have its users run any code, so it is used only if that role could act as the login anyway. */
final class SubscriptionSchema {
    private static final int VERSION = 1;

    private static final String STATE = """
            SELECT pg_get_userbyid(nspowner), pg_has_role(nspowner, current_user, 'MEMBER'), has_schema_privilege(oid, 'CREATE'),
                   substring(obj_description(oid, 'pg_namespace'), '^walnotify subscriptions version ([0-9]{1,9})$')::int
            FROM pg_namespace WHERE nspname = 'walnotify_subscriptions'""";

    private SubscriptionSchema() {}

    /** Throws if it is there and cannot be used. */
    static boolean exists(Connection connection, DatabaseUrl url) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(STATE)) {
            if (!row.next()) {
                return false;
            }
            if (!row.getBoolean(2) || !row.getBoolean(3)) {
                throw obstacle("Schema walnotify_subscriptions belongs to role " + Printable.quote(row.getString(1))
                        + ", and not to " + Printable.quote(url.user())
                        + ". Use the login of the gateway that made it, or drop it with every place.");
            }
            if (row.getInt(4) != VERSION) {
                throw obstacle("Schema walnotify_subscriptions is not of version " + VERSION
                        + ", which this release knows. Use a newer walnotify.");
            }
            return true;
        }
    }

    /** Throws if a gateway must not make it unasked. */
    static void requireHarmless(Connection connection) throws SQLException {
        if (ask(connection, "EXISTS (SELECT FROM pg_publication WHERE puballtables)")) {
            throw obstacle(
                    "A publication FOR ALL TABLES would send their tables to subscribers that lack them. Run 'walnotify subscriptions --create' "
                            + "with the gateway's login, first on any subscribers and then on the primary.");
        }
    }

    static void create(Connection connection) throws SQLException {
        if (!ask(connection, "to_regnamespace('walnotify') IS NOT NULL")) {
            throw obstacle("walnotify is not installed in this database. Run 'walnotify install' on the primary.");
        }
        if (!ask(connection, "has_database_privilege(current_database(), 'CREATE')")) {
            throw obstacle("The gateway's role has to make their tables. Run "
                    + SideConnection.row(
                            connection,
                            "SELECT format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)",
                            row -> Printable.escape(row.getString(1)))
                    + ".");
        }
        try (Statement statement = connection.createStatement()) {
            statement.execute("BEGIN; " + script() + " COMMIT");
        }
    }

    private static boolean ask(Connection connection, String condition) throws SQLException {
        return SideConnection.row(connection, "SELECT " + condition, row -> row.getBoolean(1));
    }

    private static String script() {
        try (InputStream in = requireNonNull(SubscriptionSchema.class.getResourceAsStream("subscriptions.sql"))) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** One name that the database's encoding cannot hold would otherwise fail a whole batch. */
    static String encode(String name) {
        return URLEncoder.encode(name, UTF_8);
    }

    static String decode(String stored) {
        return URLDecoder.decode(stored, UTF_8);
    }

    private static WalNotifyException obstacle(String cause) {
        return new WalNotifyException(WalNotifyException.Kind.INSTALLATION, cause);
    }
}
