package io.walnotify.transport;

import static java.util.Objects.requireNonNull;

import java.net.Socket;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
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
public final class SocketCapture {
    /** An open connection, and the socket on which it speaks the protocol. */
    public record Connected(Connection connection, Socket socket) {}

    private static final String SOCKET_FACTORY = "socketFactory";
    private static final String SSL_FACTORY = "sslfactory";
    private static final String ID = "walnotify.capture";
    private static final String ORIGINAL = "walnotify.original.";
    private static final Map<String, SocketCapture> CONNECTING = new ConcurrentHashMap<>();

    private volatile @Nullable Socket latest;

    private SocketCapture() {}

    /** {@code connector} opens a connection that has the given property and value. */
    public static Connected connect(BiFunction<String, String, Connection> connector) {
        String id = UUID.randomUUID().toString();
        SocketCapture capture = new SocketCapture();
        CONNECTING.put(id, capture);
        try {
            Connection connection = connector.apply(ID, id);
            return new Connected(connection, requireNonNull(capture.latest, "pgjdbc did not use the socket factory"));
        } finally {
            CONNECTING.remove(id);
        }
    }

    /** Puts the capturing factories in front of the others, if the properties come from {@link #connect}. */
    static void install(Properties properties) {
        if (properties.containsKey(ID)) {
            Map.of(SOCKET_FACTORY, CapturingSocketFactory.class, SSL_FACTORY, CapturingSslSocketFactory.class)
                    .forEach((name, factory) -> {
                        properties.setProperty(ORIGINAL + name, properties.getProperty(name, ""));
                        properties.setProperty(name, factory.getName());
                    });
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
