package io.walnotify.gateway.server;

import io.netty.channel.Channel;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.AttributeKey;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.hub.fanout.Subscription;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is kept on a client's socket, from its login on, for a {@link ConnectionReport}. For its event loop alone. */
final class ConnectedClient {
    private static final AttributeKey<ConnectedClient> KEY = AttributeKey.valueOf(ConnectedClient.class.getName());

    /** The server cuts names to this length, so a start-up packet's longer ones need not be kept. */
    private static final int MAX_NAME = 63;

    private ConnectionReport.Login login;
    private @Nullable Subscription subscription;

    private ConnectedClient(ConnectionReport.Login login) {
        this.login = login;
    }

    static void loggedIn(Channel client, Startup startup) {
        client.attr(KEY)
                .set(new ConnectedClient(new ConnectionReport.Login(
                        (InetSocketAddress) client.remoteAddress(),
                        cut(startup.user()),
                        cut(startup.database()),
                        null,
                        cut(startup.applicationName()),
                        client.pipeline().get(SslHandler.class) != null,
                        Instant.now())));
    }

    /** For a client that has logged in, and whose LISTEN the gateway serves. */
    static void listensWith(Channel client, String database, Subscription subscription) {
        ConnectedClient known = client.attr(KEY).get();
        ConnectionReport.Login login = known.login;
        known.login = new ConnectionReport.Login(
                login.address(),
                login.user(),
                login.database(),
                database,
                login.application(),
                login.tls(),
                login.time());
        known.subscription = subscription;
    }

    /** Null until the client has logged in. */
    static @Nullable ConnectedClient of(Channel client) {
        return client.attr(KEY).get();
    }

    ConnectionReport.Login login() {
        return login;
    }

    Set<String> channels() {
        return subscription == null ? Set.of() : subscription.channels();
    }

    long unreadBytes() {
        return subscription == null ? 0 : subscription.unreadBytes();
    }

    private static String cut(String name) {
        return name.codePointCount(0, name.length()) <= MAX_NAME
                ? name
                : name.substring(0, name.offsetByCodePoints(0, MAX_NAME));
    }
}
