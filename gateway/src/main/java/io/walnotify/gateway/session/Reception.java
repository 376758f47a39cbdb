package io.walnotify.gateway.session;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.socket.SocketChannel;
import io.walnotify.gateway.feed.Feed;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Encoding;
import io.walnotify.gateway.wire.Refusal;
import io.walnotify.gateway.wire.Startup;
import java.util.concurrent.TimeUnit;

/** Takes each new client, on its event loop, and holds what all sessions share. */
public final class Reception extends ChannelInitializer<SocketChannel> {
    /** The name of a pipeline's last handler, which changes as the connection goes on. */
    static final String HANDLER = "walnotify";

    /** Sockets beyond the connection limit, for cancel requests and for clients that are being told why they are refused. */
    private static final int SPARE_SOCKETS = 256;

    private final Access access;
    private final Limits limits;
    private final Behaviour behaviour;
    private final Upstream upstream;
    private final Feed feed;
    private final Census census;

    public Reception(Access access, Limits limits, Behaviour behaviour, Upstream upstream, Feed feed, Census census) {
        this.access = access;
        this.limits = limits;
        this.behaviour = behaviour;
        this.upstream = upstream;
        this.feed = feed;
        this.census = census;
    }

    @Override
    protected void initChannel(SocketChannel client) {
        if (census.opened(client) > limits.maxConnections() + SPARE_SOCKETS) {
            census.countEnded(Cause.TOO_MANY_CONNECTIONS);
            client.writeAndFlush(Unpooled.wrappedBuffer(
                            tooMany().toFatal(Encoding.UTF8).encode()))
                    .addListener(ChannelFutureListener.CLOSE);
            return;
        }
        var deadline = client.eventLoop()
                .schedule(
                        () -> client.pipeline()
                                .fireUserEventTriggered(new Refusal(
                                        Cause.LOGIN_TIMEOUT,
                                        "the login took more than "
                                                + limits.loginTimeout().toSeconds() + " s (--login-timeout)")),
                        limits.loginTimeout().toMillis(),
                        TimeUnit.MILLISECONDS);
        client.closeFuture().addListener(closed -> deadline.cancel(false));
        client.pipeline()
                .addLast(
                        HANDLER,
                        new Greeting(
                                access,
                                census,
                                upstream,
                                startup -> open(client, startup, () -> deadline.cancel(false))));
    }

    private void open(SocketChannel client, Startup startup, Runnable loggedIn) {
        if (!census.admit(client, limits.maxConnections())) {
            throw tooMany();
        }
        Link link = new Link(client, new Parameters(behaviour), census);
        link.enter(new Login(link, access, () -> {
            loggedIn.run();
            boolean served = startup.database().equals(behaviour.database()) && !startup.isReplication();
            return served
                    ? new Proxy(link, feed.boardOf(client.eventLoop()), limits.maxMessage())
                    : new Bystander(link, behaviour.database());
        }));
        link.connect(upstream, startup);
    }

    private Refusal tooMany() {
        return new Refusal(
                Cause.TOO_MANY_CONNECTIONS,
                "too many connections; the limit is " + limits.maxConnections() + " (--max-connections)");
    }
}
