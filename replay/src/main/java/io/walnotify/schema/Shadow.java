package io.walnotify.schema;

import io.walnotify.DatabaseUrl;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Puts a {@code pg_notify} that writes to the WAL ahead of the built-in one in a database's {@code search_path}. */
public final class Shadow {
    /**
     * What an operator must know after an installation.
     *
     * @param searchPath the database's, from now on
     * @param warnings what else the new order of schemas changes
     * @param misses the callers that still use stock NOTIFY, as far as the catalogs show them
     */
    public record Report(String searchPath, List<String> warnings, List<String> misses) {}

    private Shadow() {}

    /** The SQL that {@link #install} runs, after {@link Installer#script()}. */
    public static String script() {
        return Installer.resource("shadow.sql");
    }

    /** Needs walnotify installed, and the database's owner. {@link Installer#uninstall} undoes it. */
    public static Report install(DatabaseUrl url) {
        try (Connection connection = url.connect();
                Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute(script());
            List<String> warnings = new ArrayList<>();
            for (SQLWarning warning = statement.getWarnings(); warning != null; warning = warning.getNextWarning()) {
                warnings.add(String.valueOf(warning.getMessage()));
            }
            statement.execute(SearchPath.SET_TRUSTED);
            String path = column(
                            statement,
                            "SELECT obj_description('walnotify_shadow'::regnamespace, 'pg_namespace')::json ->> 'after'")
                    .get(0);
            return new Report(path, warnings, column(statement, Installer.resource("shadow-misses.sql")));
        } catch (SQLException e) {
            throw url.failure("shadow pg_notify in", e);
        }
    }

    /** As {@link Report#misses}, less the open connections. The search_path must have only pg_catalog in it. */
    public static List<String> permanentMisses(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            return column(statement, Installer.resource("shadow-misses.sql")).stream()
                    .filter(miss -> !miss.startsWith("connections "))
                    .toList();
        }
    }

    private static List<String> column(Statement statement, String query) throws SQLException {
        List<String> values = new ArrayList<>();
        try (ResultSet rows = statement.executeQuery(query)) {
            while (rows.next()) {
                values.add(rows.getString(1));
            }
        }
        return values;
    }
}
