package io.walnotify.sandbox.demo;

import io.walnotify.sandbox.Program;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.sandbox.SandboxException;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** Replaces a gateway under a pgjdbc client that knows nothing of walnotify, but has a subscription's name in its URL. */
final class Deploy {
    static final List<String> PRICES = List.of("price 1", "price 2", "price 3");
    private static final String OPTION = "options=-c%20walnotify.subscription%3Dcache-1";
    private static final String CHANNEL = "prices";
    private static final int WAIT_MILLIS = 60_000;

    private final Sandbox sandbox;
    private final Servers servers;
    private final PrintWriter out;
    private final int port;
    private final List<String> heard = new ArrayList<>();

    Deploy(Sandbox sandbox, Servers servers, PrintWriter out) {
        this.sandbox = sandbox;
        this.servers = servers;
        this.out = out;
        port = sandbox.freePort();
    }

    /** Returns the payloads that the client has heard. */
    List<String> run() {
        out.println("\nA gateway is deployed under an unchanged listener, whose URL has " + OPTION + ":");
        try {
            Program old = startGateway();
            try (Connection first = listen()) {
                send(PRICES.get(0));
                hear(first, 1);
                old.terminate();
                hear(first, PRICES.size());
            } catch (SQLException ended) {
                out.println("  the listener is told: " + ended.getMessage());
            }
            old.awaitExit(Duration.ofMillis(WAIT_MILLIS));
            PRICES.subList(1, PRICES.size()).forEach(this::send);
            Program next = startGateway();
            out.println("  the new gateway is up");
            try (Connection second = listen()) {
                hear(second, PRICES.size());
            }
            next.terminate();
            next.awaitExit(Duration.ofMillis(WAIT_MILLIS));
            return heard;
        } catch (SQLException e) {
            throw new SandboxException("The listener with a subscription failed: " + e.getMessage(), e);
        }
    }

    private Program startGateway() {
        return Servers.startGateway(
                sandbox,
                port,
                "--db=" + servers.primary().url(Servers.DATABASE),
                "--hear=wal",
                "--slot=deployed",
                "--history=5min",
                "--drain=3s");
    }

    private Connection listen() throws SQLException {
        String url = servers.primary()
                .jdbcUrl(Servers.DATABASE)
                .replace(":" + servers.primary().port() + "/", ":" + port + "/");
        Connection connection = DriverManager.getConnection(url + "&" + OPTION);
        try (Statement statement = connection.createStatement()) {
            statement.execute("LISTEN " + CHANNEL);
        }
        out.println("  LISTEN " + CHANNEL + ";");
        return connection;
    }

    private void send(String payload) {
        servers.primary().execute(Servers.DATABASE, "SELECT walnotify.notify('" + CHANNEL + "', '" + payload + "')");
        out.println("  sent  " + payload);
    }

    private void hear(Connection connection, int total) throws SQLException {
        for (boolean more = true; more && heard.size() < total; ) {
            PGNotification[] batch = connection.unwrap(PGConnection.class).getNotifications(WAIT_MILLIS);
            more = batch.length > 0;
            for (PGNotification notification : batch) {
                heard.add(notification.getParameter());
                out.println("  heard " + notification.getParameter());
            }
        }
    }
}
