package io.walnotify.schema;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.OptionalInt;

/**
 * What a database has of walnotify.
 *
 * <p>The version is a comment, not a function, so that a privileged reader never runs code that the schema's owner
 * could have replaced.
 */
public record Installation(OptionalInt version, boolean publication) {
    public static Installation read(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("""
                        SELECT (SELECT substring(pg_catalog.obj_description(oid, 'pg_namespace'),
                                                 '^walnotify schema version ([0-9]{1,9})$')::int
                                FROM pg_catalog.pg_namespace WHERE nspname = 'walnotify'),
                               EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = 'walnotify')""")) {
            row.next();
            return new Installation(
                    row.getObject(1) == null ? OptionalInt.empty() : OptionalInt.of(row.getInt(1)), row.getBoolean(2));
        }
    }

    /** A slot made before the publication would fail for good at the first change to any table. */
    public void requireComplete(DatabaseUrl url) {
        if (version.isEmpty() || !publication) {
            throw new WalNotifyException(
                    Kind.INSTALLATION,
                    (version.isEmpty()
                                    ? "walnotify is not installed in "
                                    : "The walnotify publication is missing from ")
                            + url + ". Run 'walnotify install' on the primary.");
        }
    }

    Installation requireNotNewer(DatabaseUrl url) {
        if (version.orElse(0) > Installer.VERSION) {
            throw new WalNotifyException(
                    Kind.INSTALLATION,
                    url + " has version " + version.getAsInt()
                            + " of the walnotify schema, and this release knows only up to " + Installer.VERSION
                            + ". Use a newer walnotify.");
        }
        return this;
    }
}
