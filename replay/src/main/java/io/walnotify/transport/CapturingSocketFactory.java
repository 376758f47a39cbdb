package io.walnotify.transport;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.SQLException;
import java.util.Properties;
import javax.net.SocketFactory;
import org.postgresql.core.SocketFactoryFactory;

/** Reports each plain socket to {@link SocketCapture}. It is public only so that pgjdbc can construct it. */
public final class CapturingSocketFactory extends SocketFactory {
    private final Properties properties;
    private final SocketFactory delegate;

    public CapturingSocketFactory(Properties properties) throws SQLException {
        this.properties = properties;
        this.delegate = SocketFactoryFactory.getSocketFactory(SocketCapture.originalProperties(properties));
    }

    @Override
    public Socket createSocket() throws IOException {
        return SocketCapture.record(properties, delegate.createSocket());
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return SocketCapture.record(properties, delegate.createSocket(host, port));
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return SocketCapture.record(properties, delegate.createSocket(host, port));
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return SocketCapture.record(properties, delegate.createSocket(host, port, localHost, localPort));
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return SocketCapture.record(properties, delegate.createSocket(host, port, localHost, localPort));
    }
}
