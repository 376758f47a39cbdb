package io.walnotify.schema;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;

/** The facts about a server that decide whether notifications can be decoded on it. */
public record ServerSettings(int major, boolean standby, String walLevel, boolean hotStandbyFeedback) {
    public static ServerSettings read(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("""
                        SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
                               current_setting('wal_level'), current_setting('hot_standby_feedback')::boolean""")) {
            row.next();
            return new ServerSettings(row.getInt(1), row.getBoolean(2), row.getString(3), row.getBoolean(4));
        }
    }

    /** Why decoding cannot work here, as the rest of a sentence about the server, and what to change. */
    public Optional<String> decodingProblem() {
        if (major < 14) {
            return Optional.of(
                    "runs PostgreSQL " + major + ", whose pgoutput sends no messages. Upgrade to 14 or later.");
        }
        if (standby && major < 16) {
            return Optional.of("is a PostgreSQL " + major + " standby, and decoding on a standby needs 16 or later.");
        }
        if (!walLevel.equals("logical")) {
            // The server accepts messages at any wal_level, so nothing else would report this.
            return Optional.of("has wal_level = " + walLevel + ", at which no notification can be read. "
                    + "Run ALTER SYSTEM SET wal_level = logical, and restart the server.");
        }
        if (standby && !hotStandbyFeedback) {
            return Optional.of("is a standby without hot_standby_feedback, where any vacuum can invalidate a slot. "
                    + "Run ALTER SYSTEM SET hot_standby_feedback = on there, and reload.");
        }
        return Optional.empty();
    }

    public void requireLogicalDecoding(DatabaseUrl url) {
        decodingProblem().ifPresent(decodingProblem -> {
            throw new WalNotifyException(
                    Kind.SERVER,
                    url + " " + decodingProblem
                            + (standby
                                    ? " To decode on the primary instead, give its URL (--primary, database.primary.url)."
                                    : ""));
        });
    }
}
