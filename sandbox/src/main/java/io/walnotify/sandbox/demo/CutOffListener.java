package io.walnotify.sandbox.demo;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.sandbox.SandboxException;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** A pgjdbc client of the gateway that loses its connection, and resumes after the last id that it had. */
final class CutOffListener {
    static final List<String> PARCELS = List.of("parcel 1", "parcel 2", "parcel 3");
    private static final String CHANNEL = "parcels";
    private static final int WAIT_MILLIS = 60_000;

    private final Servers servers;
    private final PrintWriter out;
    private final List<String> heard = new ArrayList<>();
    private String lastId = "";

    CutOffListener(Servers servers, PrintWriter out) {
        this.servers = servers;
        this.out = out;
    }

    /** Returns the payloads that it has heard. */
    List<String> run() {
        out.println("\nA listener is cut off, and resumes:");
        try {
            try (Connection first = listen()) {
                send(PARCELS.get(0));
                hear(first, 1);
                first.abort(Runnable::run);
            }
            out.println("  cut off");
            PARCELS.subList(1, PARCELS.size()).forEach(this::send);
            try (Connection second = listen()) {
                hear(second, PARCELS.size());
            }
            return heard;
        } catch (SQLException | JsonProcessingException e) {
            throw new SandboxException("The listener that resumes failed: " + e.getMessage(), e);
        }
    }

    private Connection listen() throws SQLException {
        Connection connection = DriverManager.getConnection(
                servers.throughGateway(servers.standby().jdbcUrl(Servers.DATABASE)));
        String sql = "SET walnotify.payload = 'envelope'; "
                + (lastId.isEmpty() ? "" : "SET walnotify.since = '" + lastId + "'; ") + "LISTEN " + CHANNEL;
        out.println("  " + sql + ";");
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
        return connection;
    }

    private void send(String payload) {
        servers.primary().execute(Servers.DATABASE, "SELECT walnotify.notify('" + CHANNEL + "', '" + payload + "')");
        out.println("  sent  " + payload);
    }

    private void hear(Connection connection, int total) throws SQLException, JsonProcessingException {
        for (boolean more = true; more && heard.size() < total; ) {
            PGNotification[] batch = connection.unwrap(PGConnection.class).getNotifications(WAIT_MILLIS);
            more = batch.length > 0;
            for (PGNotification notification : batch) {
                JsonNode envelope = new ObjectMapper().readTree(notification.getParameter());
                lastId = envelope.get("id").asText();
                heard.add(envelope.get("payload").asText());
                out.println("  heard " + heard.get(heard.size() - 1) + ", with id " + lastId);
            }
        }
    }
}
