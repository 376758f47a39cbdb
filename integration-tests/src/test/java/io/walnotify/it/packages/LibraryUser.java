package io.walnotify.it.packages;

import io.walnotify.DatabaseUrl;
import io.walnotify.Notification;
import io.walnotify.it.fixture.Wait;
import io.walnotify.reader.StockListener;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import javax.net.SocketFactory;

/** What {@link DriverVersionsIT} runs beside a driver. It returns the driver's version, and the payloads that arrived. */
public final class LibraryUser implements Function<String, List<String>> {
    private static final Duration POLL = Duration.ofMillis(100);

    @Override
    public List<String> apply(String text) {
        DatabaseUrl url = DatabaseUrl.parse(text);
        List<String> results = new ArrayList<>();
        try (Connection connection = url.connect();
                Statement statement = connection.createStatement()) {
            results.add(connection.getMetaData().getDriverVersion());
            try (NotificationStream stream = NotificationStream.open(StreamOptions.temporary(url))) {
                Wait.withinLimit().until(() -> !stream.poll(POLL).isEmpty());
                statement.execute("SELECT walnotify.notify('c', 'from the WAL')");
                Wait.withinLimit()
                        .until(() -> results.addAll(stream.poll(POLL).stream()
                                .filter(Notification.class::isInstance)
                                .map(event -> ((Notification) event).payload())
                                .toList()));
            }
            try (StockListener listener = new StockListener(url)) {
                listener.listen("c");
                Wait.withinLimit().until(() -> listener.read().isEmpty() && listener.isAnswered());
                statement.execute("NOTIFY c, 'from NOTIFY'");
                Wait.withinLimit()
                        .until(() -> results.addAll(listener.read().stream()
                                .map(record -> record.payload())
                                .toList()));
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        return results;
    }

    /** A user's socket factory that connects to the port in its argument, as a tunnel's would, and not to the URL's. */
    public static final class Redirect extends SocketFactory {
        private final int serverPort;

        public Redirect(String port) {
            serverPort = Integer.parseInt(port);
        }

        @Override
        public Socket createSocket() throws IOException {
            return new Socket("127.0.0.1", serverPort);
        }

        @Override
        public Socket createSocket(String host, int port) throws IOException {
            return createSocket();
        }

        @Override
        public Socket createSocket(InetAddress host, int port) throws IOException {
            return createSocket();
        }

        @Override
        public Socket createSocket(String host, int port, InetAddress local, int localPort) throws IOException {
            return createSocket();
        }

        @Override
        public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) throws IOException {
            return createSocket();
        }
    }
}
