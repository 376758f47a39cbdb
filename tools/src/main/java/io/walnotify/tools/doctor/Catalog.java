package io.walnotify.tools.doctor;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import io.walnotify.DatabaseUrl;
import io.walnotify.reader.ServerConnection;
import io.walnotify.schema.OwnSession;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** A read-only connection to one server, on which no user's schema is searched. */
final class Catalog implements AutoCloseable {
    /** One of the library's own queries. */
    @FunctionalInterface
    interface Query<T> {
        T run(Connection connection) throws SQLException;
    }

    private static final ObjectMapper ROWS =
            new ObjectMapper().setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE);

    private final DatabaseUrl url;
    private final Connection connection;

    /** Of several hosts it takes the one that a reader would. */
    Catalog(DatabaseUrl hosts) {
        try (ServerConnection chosen = ServerConnection.connect(hosts)) {
            url = chosen.url();
        }
        connection = url.with("socketTimeout", "30").connect();
        run(session -> {
            OwnSession.setUp(session);
            try (Statement statement = session.createStatement()) {
                return statement.execute("SET default_transaction_read_only = on");
            }
        });
    }

    DatabaseUrl url() {
        return url;
    }

    /** Each row as a record whose components are named after the columns. */
    <T extends Record> List<T> rows(Class<T> type, String query) {
        List<T> rows = new ArrayList<>();
        for (String json : column("SELECT to_json(q) FROM (" + query + ") AS q")) {
            try {
                rows.add(ROWS.readValue(json, type));
            } catch (JsonProcessingException e) {
                throw new UncheckedIOException(e);
            }
        }
        return rows;
    }

    List<String> column(String query) {
        return run(session -> column(session, query));
    }

    static List<String> column(Connection session, String query) throws SQLException {
        try (Statement statement = session.createStatement();
                ResultSet rows = statement.executeQuery(query)) {
            List<String> values = new ArrayList<>();
            while (rows.next()) {
                values.add(rows.getString(1));
            }
            return values;
        }
    }

    boolean isTrue(String condition) {
        return !column("SELECT 1 WHERE " + condition).isEmpty();
    }

    <T> T run(Query<T> query) {
        try {
            return query.run(connection);
        } catch (SQLException e) {
            throw url.failure("examine", e);
        }
    }

    @Override
    public void close() {
        run(session -> {
            session.close();
            return true;
        });
    }
}
