package io.walnotify.sandbox.demo;

import io.walnotify.sandbox.SandboxException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** A plain pgjdbc client of the gateway. On a thread of its own, it reads each order's row as soon as it hears of it. */
final class StandbyListener implements AutoCloseable {
    static final String CHANNEL = "orders";
    static final String PLAIN_CHANNEL = "news";

    private static final Pattern ID = Pattern.compile("\\{\"id\":(-?\\d{1,10}),");

    private final Connection connection;
    private final BlockingQueue<HeardOrder> heardOrders = new LinkedBlockingQueue<>();
    private final Queue<String> news = new ConcurrentLinkedQueue<>();
    private volatile @Nullable SQLException failure;

    private StandbyListener(Connection connection) {
        this.connection = connection;
    }

    /** Returns once its LISTEN is in force. */
    static StandbyListener start(String jdbcUrl) {
        try {
            var listener = new StandbyListener(DriverManager.getConnection(jdbcUrl));
            try (var statement = listener.connection.createStatement()) {
                statement.execute("LISTEN " + CHANNEL + "; LISTEN " + PLAIN_CHANNEL);
            }
            var thread = new Thread(listener::listen, "demo-listener");
            thread.setDaemon(true);
            thread.start();
            return listener;
        } catch (SQLException e) {
            throw failed(e);
        }
    }

    /** What it has heard since the last call. */
    List<HeardOrder> poll() {
        SQLException cause = failure;
        if (cause != null) {
            throw failed(cause);
        }
        var heard = new ArrayList<HeardOrder>();
        heardOrders.drainTo(heard);
        return heard;
    }

    /** All that it has heard on {@link #PLAIN_CHANNEL}. */
    List<String> news() {
        return List.copyOf(news);
    }

    @Override
    public void close() {
        try {
            // Not close(), which would wait for the thread that is reading.
            connection.abort(Runnable::run);
        } catch (SQLException e) {
            throw failed(e);
        }
    }

    private void listen() {
        try {
            while (true) {
                for (var heard : connection.unwrap(PGConnection.class).getNotifications(0)) {
                    if (heard.getName().equals(PLAIN_CHANNEL)) {
                        news.add(heard.getParameter());
                    } else {
                        heardOrders.add(new HeardOrder(heard.getParameter(), read(heard.getParameter())));
                    }
                }
            }
        } catch (SQLException e) {
            failure = e;
        }
    }

    private @Nullable String read(String payload) throws SQLException {
        Matcher id = ID.matcher(payload);
        if (!id.lookingAt()) {
            return null;
        }
        try (var query = connection.prepareStatement("SELECT quantity || ' x ' || item FROM orders WHERE id = ?")) {
            query.setLong(1, Long.parseLong(id.group(1)));
            try (var row = query.executeQuery()) {
                return row.next() ? row.getString(1) : null;
            }
        }
    }

    private static SandboxException failed(SQLException cause) {
        return new SandboxException("The listener on the standby failed: " + cause.getMessage(), cause);
    }
}
