package io.walnotify.reader;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import java.net.Socket;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Learns which socket a pgjdbc connection uses, through the driver's {@code socketFactory} and {@code sslfactory}
 * properties. The factories that are named there delegate to those that the driver would have used, the URL's own
 * included, and report each socket here.
 *
 * <p>The last socket reported before the login ends is the connection's: TLS is layered on the plain socket, and a retry
 * under {@code sslmode=prefer} or {@code allow} starts with a new one. The driver constructs the factories itself, and on
 * another thread if there is a login timeout, so they find their capture by an id in the connection properties.
 */
final class SocketCapture {
    /** An open connection, and the socket on which it speaks the protocol. */
    record Connected(Connection connection, Socket socket) {}

    private static final String SOCKET_FACTORY = "socketFactory";
    private static final String SSL_FACTORY = "sslfactory";
    private static final String ID = "walnotify.capture";
    private static final String ORIGINAL = "walnotify.original.";
    private static final Map<String, SocketCapture> CONNECTING = new ConcurrentHashMap<>();

    private volatile @Nullable Socket latest;

    private SocketCapture() {}

    static Connected connect(DatabaseUrl url, Function<DatabaseUrl, Connection> connector) {
        String id = UUID.randomUUID().toString();
        DatabaseUrl capturing = url.with(ID, id)
                .with(ORIGINAL + SOCKET_FACTORY, url.property(SOCKET_FACTORY).orElse(""))
                .with(ORIGINAL + SSL_FACTORY, url.property(SSL_FACTORY).orElse(""))
                .with(SOCKET_FACTORY, CapturingSocketFactory.class.getName())
                .with(SSL_FACTORY, CapturingSslSocketFactory.class.getName());
        SocketCapture capture = new SocketCapture();
        CONNECTING.put(id, capture);
        try {
            Connection connection = connector.apply(capturing);
            return new Connected(connection, requireNonNull(capture.latest, "pgjdbc did not use the socket factory"));
        } finally {
            CONNECTING.remove(id);
        }
    }

    /** The connection properties with the factories that the URL had, if any. */
    static Properties originalProperties(Properties properties) {
        Properties original = new Properties();
        properties.stringPropertyNames().forEach(name -> original.setProperty(name, properties.getProperty(name)));
        for (String factory : List.of(SOCKET_FACTORY, SSL_FACTORY)) {
            String className = properties.getProperty(ORIGINAL + factory, "");
            if (className.isEmpty()) {
                original.remove(factory);
            } else {
                original.setProperty(factory, className);
            }
        }
        return original;
    }

    /** Returns the socket. One that is made after the login, as for a cancel request, is not recorded. */
    static Socket record(Properties properties, Socket socket) {
        SocketCapture capture = CONNECTING.get(properties.getProperty(ID, ""));
        if (capture != null) {
            capture.latest = socket;
        }
        return socket;
    }
}
