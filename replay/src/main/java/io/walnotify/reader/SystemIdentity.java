package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.walnotify.Lsn;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.postgresql.util.PSQLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The answer to IDENTIFY_SYSTEM, with the history that leads to the server's timeline. */
public record SystemIdentity(long systemId, Timelines timelines, Lsn walEnd) {
    private static final Logger LOG = LoggerFactory.getLogger(SystemIdentity.class);

    static SystemIdentity read(Connection replication) throws SQLException {
        return Sql.row(replication, "IDENTIFY_SYSTEM", row -> {
            int timeline = (int) row.getLong(2);
            String history = timeline == 1 ? "" : history(replication, timeline);
            return new SystemIdentity(
                    Long.parseUnsignedLong(row.getString(1)), Timelines.parse(timeline, history), Sql.lsn(row, 3));
        });
    }

    /** Empty if the server refuses, as some platforms do. Only a resume across a promotion needs the history. */
    private static String history(Connection replication, int timeline) throws SQLException {
        try {
            return Sql.row(replication, "TIMELINE_HISTORY " + timeline, SystemIdentity::content);
        } catch (PSQLException e) {
            if (replication.isClosed()
                    || e.getServerErrorMessage() == null
                    || String.valueOf(e.getSQLState()).matches("(08|53|57).*")) {
                throw e;
            }
            LOG.debug("The server does not give the history of timeline {}", timeline, e);
            return "";
        }
    }

    /** The file is sent as it is, and may name a restore point in any encoding. */
    private static String content(ResultSet row) throws SQLException {
        return new String(row.getBytes(2), ISO_8859_1);
    }
}
