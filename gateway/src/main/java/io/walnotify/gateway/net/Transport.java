package io.walnotify.gateway.net;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultSelectStrategyFactory;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollChannelOption;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.util.function.Supplier;
import jdk.net.ExtendedSocketOptions;

/** Netty's way to the sockets. Only epoll has {@link TcpCounters}, so it is used wherever it can be loaded. */
public record Transport(
        Supplier<IoHandlerFactory> handlers,
        Class<? extends ServerChannel> port,
        Class<? extends Channel> socket,
        ChannelOption<Integer> keepaliveIdle,
        ChannelOption<Integer> keepaliveInterval,
        ChannelOption<Integer> keepaliveProbes) {
    /** After this many, an event loop does its deliveries, which would otherwise wait while thousands of clients are answered. */
    private static final int SOCKETS_AT_ONCE = 32;

    public static final Transport BEST = Epoll.isAvailable()
            ? new Transport(
                    () -> EpollIoHandler.newFactory(SOCKETS_AT_ONCE, DefaultSelectStrategyFactory.INSTANCE),
                    EpollServerSocketChannel.class,
                    EpollSocketChannel.class,
                    EpollChannelOption.TCP_KEEPIDLE,
                    EpollChannelOption.TCP_KEEPINTVL,
                    EpollChannelOption.TCP_KEEPCNT)
            : new Transport(
                    NioIoHandler::newFactory,
                    NioServerSocketChannel.class,
                    NioSocketChannel.class,
                    NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE),
                    NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPINTERVAL),
                    NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPCOUNT));

    private static final int IDLE_SECONDS = 30;
    private static final int INTERVAL_SECONDS = 10;
    private static final int PROBES = 3;

    /**
     * Sets up a new socket. The system probes it while it is idle, so that a peer that has gone without a word is noticed within a minute.
     * Where Java cannot set the times, Netty leaves the system's, which are usually two hours.
     */
    public void prepare(Channel connection) {
        connection.config().setOption(ChannelOption.SO_KEEPALIVE, true);
        connection.config().setOption(keepaliveIdle, IDLE_SECONDS);
        connection.config().setOption(keepaliveInterval, INTERVAL_SECONDS);
        connection.config().setOption(keepaliveProbes, PROBES);
        SocketEnd.addTo(connection);
    }
}
