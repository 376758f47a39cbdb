package io.walnotify.schema;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;

/**
 * The facts about a server that decide whether notifications can be decoded on it.
 *
 * @param effectiveWalLevel from version 19, the level at which the primary is writing; before that, the same as {@code walLevel}
 */
public record ServerSettings(
        int major, boolean standby, String walLevel, String effectiveWalLevel, boolean hotStandbyFeedback) {
    /** From this version, a primary at {@code wal_level = replica} writes at {@code logical} while it has a logical slot. */
    private static final int DECODES_AT_REPLICA = 19;

    public static ServerSettings read(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("""
                        SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
                               current_setting('wal_level'), coalesce(current_setting('effective_wal_level', true), current_setting('wal_level')),
                               current_setting('hot_standby_feedback')::boolean""")) {
            row.next();
            return new ServerSettings(
                    row.getInt(1),
                    row.getBoolean(2),
                    row.getString(3),
                    row.getInt(1) < DECODES_AT_REPLICA ? row.getString(3) : row.getString(4),
                    row.getBoolean(5));
        }
    }

    public static ServerSettings read(DatabaseUrl url) {
        try (Connection connection = url.connect()) {
            OwnSession.setUp(connection);
            return read(connection);
        } catch (SQLException e) {
            throw url.failure("read the settings of", e);
        }
    }

    public boolean decodesAtReplica() {
        return major >= DECODES_AT_REPLICA;
    }

    /** Whether the WAL has what decoding needs, or will have once a slot is made here. */
    public boolean hasLogicalWal() {
        return effectiveWalLevel.equals("logical") || (decodesAtReplica() && !standby && walLevel.equals("replica"));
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
        if (!hasLogicalWal()) {
            // The server accepts messages at any wal_level, so nothing else would report this.
            return Optional.of(
                    decodesAtReplica() && standby
                            ? "is a standby whose primary has wal_level = replica and no logical slot, so no notification can be read on it. "
                                    + "Run ALTER SYSTEM SET wal_level = logical on the primary, and restart that."
                            : "has wal_level = " + walLevel + ", at which no notification can be read. "
                                    + "Run ALTER SYSTEM SET wal_level = logical, and restart the server. On a managed platform, 'walnotify doctor' says how.");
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
