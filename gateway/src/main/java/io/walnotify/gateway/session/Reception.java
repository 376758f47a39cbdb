package io.walnotify.gateway.session;

import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.feed.Feed;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Encoding;
import io.walnotify.gateway.wire.Refusal;
import io.walnotify.gateway.wire.Startup;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** Takes each new client, on its event loop, and holds what all sessions share. */
public final class Reception extends ChannelInitializer<SocketChannel> {
    /** The name of a pipeline's last handler, which changes as the connection goes on. */
    static final String HANDLER = "walnotify";

    /** Sockets beyond the connection limit, for cancel requests and for clients that are being told why they are refused. */
    private static final int SPARE_SOCKETS = 256;

    /** Sockets from addresses that are not allowed are counted apart, so that they cannot crowd clients out. */
    private static final int STRANGERS = 32;

    /** Enough for a TLS handshake and a start-up packet, before which a client does not show an error. */
    private static final Duration STRANGERS_TIME = Duration.ofSeconds(10);

    private final Semaphore strangers = new Semaphore(STRANGERS);
    private final Access access;
    private final Limits limits;
    private final Behaviour behaviour;
    private final Upstream upstream;
    private final Feed feed;
    private final Census census;
    private final @Nullable ListenOnly listenOnly;

    public Reception(
            Access access,
            Limits limits,
            Behaviour behaviour,
            Upstream upstream,
            Feed feed,
            Census census,
            @Nullable ListenOnly listenOnly) {
        this.access = access;
        this.limits = limits;
        this.behaviour = behaviour;
        this.upstream = upstream;
        this.feed = feed;
        this.census = census;
        this.listenOnly = listenOnly;
    }

    @Override
    protected void initChannel(SocketChannel client) {
        Refusal noRoom = makeRoom(client);
        if (noRoom != null) {
            census.countEnded(noRoom.reason());
            client.config().setAutoRead(false);
            client.writeAndFlush(
                            Unpooled.wrappedBuffer(noRoom.toFatal(Encoding.UTF8).encode()))
                    .addListener(ChannelFutureListener.CLOSE);
            return;
        }
        LoginDeadline deadline = new LoginDeadline(client, limits.loginTimeout());
        deadline.start();
        client.pipeline()
                .addLast(HANDLER, new Greeting(access, census, upstream, startup -> open(client, startup, deadline)));
    }

    /** Counts a new socket until it closes. Returns the refusal if there is no room for it. */
    private @Nullable Refusal makeRoom(SocketChannel client) {
        if (access.admits(client.remoteAddress())) {
            return census.opened(client) > limits.maxConnections() + SPARE_SOCKETS ? tooMany() : null;
        }
        if (!strangers.tryAcquire()) {
            return Access.notAllowed(client.remoteAddress());
        }
        Farewell.closeAfter(client, STRANGERS_TIME);
        client.closeFuture().addListener(closed -> strangers.release());
        return null;
    }

    private void open(SocketChannel client, Startup startup, LoginDeadline deadline) {
        if (!census.admit(client, limits.maxConnections())) {
            throw tooMany();
        }
        boolean served = startup.database().equals(behaviour.database()) && !startup.isReplication();
        if (listenOnly != null && !served) {
            throw new Refusal(
                    Cause.NOT_SERVED,
                    "this gateway is listen-only, and serves only ordinary sessions in its own database");
        }
        Link link = new Link(client, new Parameters(behaviour), census);
        link.enter(new Login(link, access, () -> {
            deadline.stop();
            if (!served) {
                return new Bystander(link, behaviour.database());
            }
            Proxy proxy = new Proxy(link, feed.boardOf(client.eventLoop()), limits.maxMessage());
            return listenOnly == null ? proxy : listenOnly.settle(link, proxy, startup.rawUser(), limits);
        }));
        link.connect(connect(client, deadline), startup);
    }

    /** However long the queue of a listen-only gateway is, the wait is not the client's fault. */
    private Future<Channel> connect(SocketChannel client, LoginDeadline deadline) {
        if (listenOnly == null) {
            return upstream.connect(client.eventLoop());
        }
        deadline.stop();
        return listenOnly.connect(client.eventLoop(), () -> {
            deadline.start();
            return upstream.connect(client.eventLoop());
        });
    }

    private Refusal tooMany() {
        return new Refusal(
                Cause.TOO_MANY_CONNECTIONS,
                "too many connections; the limit is " + limits.maxConnections() + " (--max-connections)");
    }
}
