package io.walnotify.transport;

import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import javax.net.ssl.SSLSocket;
import org.postgresql.ssl.WrappedFactory;

/** Gives pgjdbc sockets that follow the {@link TlsSettings}. It is public only so that pgjdbc can construct it. */
public final class TlsSocketFactory extends WrappedFactory {
    /** The host's name and the URL's {@code sslmode}, in place of which pgjdbc may have been given others. */
    static final String HOST = "walnotify.host";

    static final String MODE = "walnotify.sslmode";

    private final String hostName;
    private final TlsSettings settings;

    public TlsSocketFactory(Properties driverProperties) {
        Map<String, String> properties = new HashMap<>();
        driverProperties
                .stringPropertyNames()
                .forEach(name -> properties.put(name, driverProperties.getProperty(name)));
        properties.put("sslmode", driverProperties.getProperty(MODE));
        hostName = driverProperties.getProperty(HOST);
        settings = new TlsSettings(properties);
    }

    /** The only method that pgjdbc calls. As in libpq, the files are read anew for each connection. */
    @Override
    public Socket createSocket(Socket plain, String address, int port, boolean autoClose) throws IOException {
        SSLSocket socket = (SSLSocket)
                settings.context(hostName, true).getSocketFactory().createSocket(plain, address, port, autoClose);
        socket.setSSLParameters(settings.configure(socket.getSSLParameters(), hostName));
        return socket;
    }
}
