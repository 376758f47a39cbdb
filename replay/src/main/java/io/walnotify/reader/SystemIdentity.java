package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.Lsn;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;

/** The answer to IDENTIFY_SYSTEM, with the history that leads to the server's timeline. */
public record SystemIdentity(long systemId, Timelines timelines, Lsn walEnd) {
    static SystemIdentity read(Connection replication) throws SQLException {
        return Sql.row(replication, "IDENTIFY_SYSTEM", row -> {
            int timeline = (int) row.getLong(2);
            String history =
                    timeline == 1 ? "" : Sql.row(replication, "TIMELINE_HISTORY " + timeline, SystemIdentity::content);
            return new SystemIdentity(
                    Long.parseUnsignedLong(row.getString(1)), Timelines.parse(timeline, history), Sql.lsn(row, 3));
        });
    }

    /** The file is sent as it is, and may name a restore point in any encoding. */
    private static String content(ResultSet row) throws SQLException {
        return new String(row.getBytes(2), ISO_8859_1);
    }
}
