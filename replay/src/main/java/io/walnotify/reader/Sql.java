package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.schema.OwnSession;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs small queries, and explains their errors. */
final class Sql {
    /** Turns the current row into a value. */
    @FunctionalInterface
    interface Row<T> {
        T read(ResultSet row) throws SQLException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(Sql.class);

    private Sql() {}

    /** Opens a walsender, which takes replication commands as well as SQL. */
    static Connection connectForReplication(DatabaseUrl url) {
        return connect(url.with("replication", "database").with("preferQueryMode", "simple"));
    }

    /** Opens a connection on which no call waits for a silent server without end, and no user's schema is searched. */
    static Connection connect(DatabaseUrl url) {
        Connection connection = url.with("socketTimeout", "10")
                .with("assumeMinServerVersion", "10")
                .connect();
        try (Statement statement = connection.createStatement()) {
            OwnSession.setUp(connection);
            // The sender's timeout frees the slot after a half-open connection, whatever the server's default is.
            statement.execute("SET wal_sender_timeout = '30s'");
            return connection;
        } catch (SQLException e) {
            abort(connection);
            throw url.failure("connect to", e);
        }
    }

    static <T> List<T> rows(Connection connection, String query, Row<T> reader) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(query);
                ResultSet result = statement.executeQuery()) {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(reader.read(result));
            }
            return rows;
        }
    }

    static <T> T row(Connection connection, String query, Row<T> reader) throws SQLException {
        return rows(connection, query, reader).get(0);
    }

    static Lsn lsn(ResultSet row, int column) throws SQLException {
        String text = row.getString(column);
        return text == null ? Lsn.ZERO : Lsn.parse(text);
    }

    /** Sends Terminate and closes the socket. */
    static void close(Connection connection) {
        try {
            connection.close();
        } catch (SQLException e) {
            LOG.debug("A connection did not close cleanly", e);
        }
    }

    /** Closes the socket at once, from any thread. */
    static void abort(Connection connection) {
        try {
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            LOG.debug("A connection did not close cleanly", e);
        }
    }
}
