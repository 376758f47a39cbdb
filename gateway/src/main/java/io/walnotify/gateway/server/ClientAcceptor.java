package io.walnotify.gateway.server;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.socket.SocketChannel;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.auth.LoginDeadline;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.GracefulClose;
import io.walnotify.gateway.net.Transport;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import java.time.Duration;
import java.util.concurrent.Semaphore;

/** Takes each new client, on its event loop, as far as its start-up packet. */
final class ClientAcceptor extends ChannelInitializer<SocketChannel> {
    /** Sockets beyond the connection limit, for cancel requests and for clients that are being told why they are refused. */
    private static final int SPARE_SOCKETS = 256;

    /** Sockets from addresses that are not allowed are counted apart, so that they cannot crowd clients out. */
    private static final int DISALLOWED_SOCKETS = 32;

    /** Enough for a TLS handshake and a start-up packet, before which a client does not show an error. */
    private static final Duration DISALLOWED_TIME = Duration.ofSeconds(10);

    private final Semaphore disallowed = new Semaphore(DISALLOWED_SOCKETS);
    private final AccessRules access;
    private final Limits limits;
    private final ConnectionMemory.Budgets budgets;
    private final ConnectionStats stats;

    private final SessionFactory sessions;

    ClientAcceptor(
            AccessRules access,
            Limits limits,
            ConnectionMemory.Budgets budgets,
            ConnectionStats stats,
            SessionFactory sessions) {
        this.access = access;
        this.limits = limits;
        this.budgets = budgets;
        this.stats = stats;

        this.sessions = sessions;
    }

    @Override
    protected void initChannel(SocketChannel client) {
        try {
            count(client);
            Transport.BEST.prepare(client);
            ConnectionMemory memory = new ConnectionMemory(client, budgets);
            LoginDeadline deadline = new LoginDeadline(client, limits.loginTimeout());
            deadline.start();
            client.pipeline()
                    .addLast(new StartupHandler(
                            access, stats, request -> sessions.cancel(client, request), memory, startup -> {
                                if (!stats.admit(client, limits.maxConnections())) {
                                    throw tooMany();
                                }
                                sessions.open(client, startup, memory, deadline);
                            }));
        } catch (Refusal noRoom) {
            stats.countEnded(client.remoteAddress(), noRoom);
            client.config().setAutoRead(false);
            client.writeAndFlush(
                            Unpooled.wrappedBuffer(noRoom.toFatal(Encoding.UTF8).encode()))
                    .addListener(ChannelFutureListener.CLOSE);
        }
    }

    /** Counts a new socket until it closes, or refuses it. */
    private void count(SocketChannel client) {
        if (access.admits(client.remoteAddress())) {
            if (stats.opened(client) > limits.maxConnections() + SPARE_SOCKETS) {
                throw tooMany();
            }
        } else if (disallowed.tryAcquire()) {
            GracefulClose.closeAfter(client, DISALLOWED_TIME);
            client.closeFuture().addListener(closed -> disallowed.release());
        } else {
            throw AccessRules.notAllowed(client.remoteAddress());
        }
    }

    private Refusal tooMany() {
        return new Refusal(
                Cause.TOO_MANY_CONNECTIONS,
                "too many connections; the limit is " + limits.maxConnections() + " (--max-connections)");
    }
}
