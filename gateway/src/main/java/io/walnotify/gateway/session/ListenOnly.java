package io.walnotify.gateway.session;

import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import io.walnotify.DatabaseUrl;
import java.util.function.Supplier;

/**
 * What the sessions of a listen-only gateway share. A client borrows a server connection through the {@link Turnstile},
 * logs in and {@linkplain Settling settles}, and is then {@link Released}, for as long as the {@link Roll} finds its role
 * in good standing.
 */
public final class ListenOnly implements AutoCloseable {
    private final Turnstile turnstile;
    private final Roll roll;

    /** @param server the feed's login, which reads the roles */
    public ListenOnly(DatabaseUrl server, int serverConnections) {
        turnstile = new Turnstile(serverConnections);
        roll = new Roll(server);
    }

    Future<Channel> connect(EventLoop loop, Supplier<Future<Channel>> connector) {
        return turnstile.connect(loop, connector);
    }

    Phase settle(Link link, Proxy proxy, String role, Limits limits) {
        roll.enter(role, link.client());
        return new Settling(link, proxy, limits);
    }

    @Override
    public void close() {
        roll.close();
    }
}
