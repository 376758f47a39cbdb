package io.walnotify.transport;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.sql.SQLException;
import java.util.Properties;
import javax.net.ssl.SSLSocketFactory;
import org.postgresql.core.SocketFactoryFactory;

/** Reports each TLS socket to {@link SocketCapture}. It is public only so that pgjdbc can construct it. */
public final class CapturingSslSocketFactory extends SSLSocketFactory {
    private final Properties properties;
    private final SSLSocketFactory delegate;

    public CapturingSslSocketFactory(Properties properties) throws SQLException {
        this.properties = properties;
        this.delegate = SocketFactoryFactory.getSslSocketFactory(SocketCapture.originalProperties(properties));
    }

    @Override
    public String[] getDefaultCipherSuites() {
        return delegate.getDefaultCipherSuites();
    }

    @Override
    public String[] getSupportedCipherSuites() {
        return delegate.getSupportedCipherSuites();
    }

    @Override
    public Socket createSocket(Socket plain, String host, int port, boolean autoClose) throws IOException {
        return SocketCapture.record(properties, delegate.createSocket(plain, host, port, autoClose));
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
