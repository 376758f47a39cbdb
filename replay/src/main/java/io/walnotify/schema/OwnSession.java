package io.walnotify.schema;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;

/** Sets up a connection of walnotify's own, so that no default of the role, the database or the server can get in its way. */
public final class OwnSession {
    private OwnSession() {}

    /**
     * Turns the timeouts off, since a new slot may rightly wait for hours and a side connection may be idle as long. A
     * standby would refuse every query under a serializable default.
     */
    public static void setUp(Connection connection) throws SQLException {
        int major = connection.getMetaData().getDatabaseMajorVersion();
        try (Statement statement = connection.createStatement()) {
            statement.execute(
                    "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0; "
                            + (major >= 14 ? "SET idle_session_timeout = 0; " : "")
                            + (major >= 17 ? "SET transaction_timeout = 0; " : "")
                            + "SET default_transaction_isolation = 'read committed'; "
                            + SearchPath.SET_TRUSTED);
        }
    }
}
