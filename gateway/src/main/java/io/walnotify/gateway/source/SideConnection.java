package io.walnotify.gateway.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.schema.OwnSession;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The gateway's own connection to a server, for its own queries. It connects when needed. Any thread may use it. */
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

    private final Supplier<DatabaseUrl> server;
    private @Nullable DatabaseUrl connectedTo;
    private @Nullable Connection connection;

    public SideConnection(DatabaseUrl url) {
        this(() -> url);
    }

    /** It moves to another server when the supplier gives another. */
    public SideConnection(Supplier<DatabaseUrl> server) {
        this.server = server;
    }

    /**
     * Runs a query. {@code action} says what for, after the word "Cannot" in an error.
     *
     * @throws WalNotifyException with the cause. The next query connects again
     */
    public synchronized <T> T query(String action, Query<T> query) {
        DatabaseUrl url = server.get();
        if (!url.equals(connectedTo)) {
            close();
            connectedTo = url;
        }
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

    /** Runs a query that gives one row. */
    public <T> T row(String action, String sql, Row<T> reader) {
        return query(action, open -> {
            try (PreparedStatement statement = open.prepareStatement(sql);
                    ResultSet rows = statement.executeQuery()) {
                rows.next();
                return reader.read(rows);
            }
        });
    }

    @Override
    public synchronized void close() {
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
