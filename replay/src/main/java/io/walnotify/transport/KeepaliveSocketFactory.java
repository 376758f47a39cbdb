package io.walnotify.transport;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketOption;
import java.util.Map;
import java.util.Properties;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;

/** Sets libpq's keepalive timers, for which pgjdbc has no properties. It is public only so that pgjdbc can construct it. */
public final class KeepaliveSocketFactory extends SocketFactory {
    static final Map<String, SocketOption<Integer>> TIMERS = Map.of(
            "keepalives_idle", ExtendedSocketOptions.TCP_KEEPIDLE,
            "keepalives_interval", ExtendedSocketOptions.TCP_KEEPINTERVAL,
            "keepalives_count", ExtendedSocketOptions.TCP_KEEPCOUNT);

    private final Properties properties;

    public KeepaliveSocketFactory(Properties properties) {
        this.properties = properties;
    }

    @Override
    public Socket createSocket() throws IOException {
        return withTimers(new Socket());
    }

    @Override
    public Socket createSocket(String host, int port) throws IOException {
        return withTimers(new Socket(host, port));
    }

    @Override
    public Socket createSocket(InetAddress host, int port) throws IOException {
        return withTimers(new Socket(host, port));
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
        return withTimers(new Socket(host, port, localHost, localPort));
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
        return withTimers(new Socket(host, port, localHost, localPort));
    }

    /** Zero stands for the system's default. */
    private Socket withTimers(Socket socket) throws IOException {
        for (Map.Entry<String, SocketOption<Integer>> timer : TIMERS.entrySet()) {
            int value =
                    Integer.parseInt(properties.getProperty(timer.getKey(), "0").strip());
            if (value > 0 && socket.supportedOptions().contains(timer.getValue())) {
                socket.setOption(timer.getValue(), value);
            }
        }
        return socket;
    }
}
