package io.walnotify.hub.topology;

import io.walnotify.DatabaseUrl;
import io.walnotify.schema.OwnSession;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The gateway's own connection to a server, for its own queries. It connects when needed. For one thread at a time. */
public final class SideConnection implements AutoCloseable {
    /** Asks the server something. */
    @FunctionalInterface
    public interface Query<T> {
        T run(Connection connection) throws SQLException;
    }

    /** Turns the current row into a value. */
    @FunctionalInterface
    public interface Row<T> {
        T read(ResultSet row) throws SQLException;
    }

    private static final Logger LOG = LoggerFactory.getLogger(SideConnection.class);

    private final DatabaseUrl url;
    private @Nullable Connection connection;

    public SideConnection(DatabaseUrl url) {
        this.url = url;
    }

    /**
     * Runs a query. {@code action} says what for, after the word "Cannot" in an error.
     *
     * @throws WalNotifyException with the cause. The next query connects again
     */
    public <T> T query(String action, Query<T> query) {

        try {
            if (connection == null) {
                connection = url.with("socketTimeout", "5")
                        .with("loginTimeout", "10")
                        .connect();
                OwnSession.setUp(connection);
            }
            return query.run(connection);
        } catch (SQLException e) {
            close();
            throw url.failure(action, e);
        }
    }

    /** Runs a statement, and returns its rows if it gives any. */
    public static <T> List<T> rows(Connection open, String sql, Row<T> reader, Object... parameters)
            throws SQLException {
        try (PreparedStatement statement = open.prepareStatement(sql)) {
            for (int i = 0; i < parameters.length; i++) {
                statement.setObject(i + 1, parameters[i]);
            }
            List<T> values = new ArrayList<>();
            if (statement.execute()) {
                try (ResultSet rows = statement.getResultSet()) {
                    while (rows.next()) {
                        values.add(reader.read(rows));
                    }
                }
            }
            return values;
        }
    }

    /** Runs a query that gives one row. */
    public static <T> T row(Connection open, String sql, Row<T> reader) throws SQLException {
        try (PreparedStatement statement = open.prepareStatement(sql);
                ResultSet rows = statement.executeQuery()) {
            rows.next();
            return reader.read(rows);
        }
    }

    @Override
    public void close() {
        try {
            if (connection != null) {
                connection.close();
            }
        } catch (SQLException e) {
            LOG.debug("A connection did not close cleanly", e);
        }
        connection = null;
    }
}
