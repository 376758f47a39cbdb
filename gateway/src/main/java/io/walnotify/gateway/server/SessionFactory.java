package io.walnotify.gateway.server;

import io.netty.channel.Channel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.auth.AuthenticationRelay;
import io.walnotify.gateway.auth.LoginDeadline;
import io.walnotify.gateway.listenonly.ListenOnly;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.ServerConnector;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.gateway.proxy.PassThroughSession;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.fanout.Hub;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Connects a client to the server, and chooses its session once it has logged in.
 *
 * @param listenOnly null unless the gateway is listen-only
 */
record SessionFactory(
        AccessRules access,
        Limits limits,
        Served served,
        ProxyOptions options,
        Supplier<ServerConnector> connector,
        Hub hub,
        ConnectionStats stats,
        @Nullable ListenOnly listenOnly) {
    /**
     * The sessions whose LISTEN the gateway serves.
     *
     * @param database the name that they ask for
     *
     */
    record Served(String database, boolean reportReadWrite) {}

    void open(SocketChannel client, Startup startup, ConnectionMemory memory, LoginDeadline deadline) {
        boolean isServed = startup.database().equals(served.database()) && !startup.isReplication();
        if (listenOnly != null && !isServed) {
            throw new Refusal(
                    Cause.NOT_SERVED,
                    "this gateway is listen-only, and serves only ordinary sessions in its own database");
        }
        ConnectionPair connection =
                new ConnectionPair(client, new SessionParameters(served.reportReadWrite()), memory, stats);
        var login = new AuthenticationRelay.Login(client.remoteAddress(), startup.user());
        AuthenticationRelay authentication = new AuthenticationRelay(connection, access, stats, login, proof -> {
            deadline.stop();
            ConnectedClient.loggedIn(client, startup);
            return isServed
                    ? serve(connection, startup, proof)
                    : new PassThroughSession(connection, options.backend(), served.database());
        });
        Startup passedOn = options.backend().pooler() == null ? startup : startup.without(ListenSettings.NAMES);
        if (listenOnly == null) {
            connection.open(authentication, connector.get().connect(client.eventLoop()), passedOn);
            return;
        }
        // However long the queue is, the wait is not the client's fault.
        deadline.stop();
        Future<Channel> connecting =
                listenOnly.connect(connection, login.address().getAddress(), authentication, () -> {
                    deadline.start();
                    return connector.get().connect(client.eventLoop());
                });
        connection.open(authentication, connecting, passedOn);
    }

    /** The server may be running an earlier request, so it is told too, and first. */
    void cancel(Channel client, Startup request) {
        client.closeFuture().addListener(passedOn -> options.cancellations().cancel(request.cancelKey()));
        connector.get().cancel(client, request);
    }

    private Session serve(ConnectionPair connection, Startup startup, AuthenticationRelay.Proof proof) {
        ProxySession proxy =
                new ProxySession(connection, hub, options, startup.user(), ListenSettings.of(startup::setting));
        ConnectedClient.listensWith(connection.client(), proxy.listening().subscription());
        proxy.checkServer();
        return listenOnly == null
                ? proxy
                : listenOnly.attach(connection, proxy, startup.rawUser(), proof, limits.loginTimeout(), options);
    }
}
