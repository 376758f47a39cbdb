package io.walnotify.gateway.server;

import io.netty.channel.Channel;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.auth.AccessRules;
import io.walnotify.gateway.auth.AuthenticationRelay;
import io.walnotify.gateway.auth.LoginDeadline;
import io.walnotify.gateway.listenonly.ListenOnly;
import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.ConnectionStats;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.PassThroughSession;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.fanout.Hub;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Connects a client to the server, and chooses its session once it has logged in.
 *
 * @param hear the operator's choice
 * @param listenOnly null unless the gateway is listen-only
 */
record SessionFactory(
        AccessRules access,
        Limits limits,
        SessionOptions options,
        Hear hear,
        ClientsServer server,
        Databases databases,
        Cancellations cancellations,
        ConnectionStats stats,
        @Nullable ListenOnly listenOnly) {

    void open(SocketChannel client, Startup startup, ConnectionMemory memory, LoginDeadline deadline) {
        if (listenOnly != null && startup.isReplication()) {
            throw notServed("It takes no replication connection.");
        }
        ConnectionPair connection =
                new ConnectionPair(client, new SessionParameters(options.reportReadWrite()), memory, stats);
        var login = new AuthenticationRelay.Login(client.remoteAddress(), startup.user());
        AuthenticationRelay authentication = new AuthenticationRelay(connection, access, stats, login, proof -> {
            deadline.stop();
            ConnectedClient.loggedIn(client, startup);
            return new LoggedIn(this, connection, startup, proof).first();
        });
        Startup passedOn = options.server() == null ? startup : startup.without(ListenSettings.NAMES);
        if (listenOnly == null) {
            connection.open(authentication, server.get().connect(client.eventLoop()), passedOn);
            return;
        }
        // However long the queue is, the wait is not the client's fault.
        deadline.stop();
        Future<Channel> connecting =
                listenOnly.connect(connection, login.address().getAddress(), authentication, () -> {
                    deadline.start();
                    return server.get().connect(client.eventLoop());
                });
        connection.open(authentication, connecting, passedOn);
    }

    /** The server may be running an earlier request, so it is told too, and first. */
    void cancel(Channel client, Startup request) {
        client.closeFuture().addListener(passedOn -> cancellations.cancel(request.cancelKey()));
        server.get().cancel(client, request);
    }

    private static Refusal notServed(String why) {
        return new Refusal(Cause.NOT_SERVED, "this gateway is listen-only, and cannot serve this session. " + why);
    }

    private record LoggedIn(
            SessionFactory factory, ConnectionPair connection, Startup startup, AuthenticationRelay.Proof proof)
            implements DatabaseCheck.Next {
        Session first() {
            if (startup.isReplication()) {
                return inUnknownDatabase();
            }
            return startup.database().equals(factory.server.database())
                    ? in(new Databases.Entry.Served(factory.databases.own(), () -> {}), DatabaseCheck.Schema.INSTALLED)
                    : new DatabaseCheck(connection, factory.databases, this);
        }

        @Override
        public Session inUnknownDatabase() {
            if (factory.listenOnly != null) {
                throw notServed("Its server does not say which database it is in.");
            }
            return new PassThroughSession(connection);
        }

        @Override
        public Session in(Databases.Entry entry, DatabaseCheck.Schema schema) {
            if (entry instanceof Databases.Entry.Refused refused) {
                if (factory.listenOnly != null) {
                    throw notServed(refused.cause());
                }
                SessionBackend backend = factory.options.backend(startup.database(), Clocks.SYSTEM);
                return proxy(refused.hub(), options(Hear.STOCK, backend, new NotifyRoute.Server(), Set::of));
            }
            Databases.Entry.Served served = (Databases.Entry.Served) entry;
            ServedDatabase database = served.database();
            NotifyRoute route = factory.options.route(factory.hear, database.forwarder(), schema);
            ProxyOptions options = options(factory.hear, database.backend(), route, database.functions());
            ProxySession proxy = proxy(database.hub().hub(), options);
            proxy.listening().onClose(served.leave());
            ConnectedClient.listensWith(
                    connection.client(), database.name(), proxy.listening().subscription());
            return factory.listenOnly == null
                    ? proxy
                    : factory.listenOnly.attach(
                            connection,
                            proxy,
                            startup.rawUser(),
                            database.name(),
                            proof,
                            factory.limits.loginTimeout(),
                            options);
        }

        private ProxyOptions options(
                Hear hear, SessionBackend backend, NotifyRoute route, Supplier<Set<String>> functions) {
            return new ProxyOptions(
                    factory.limits.maxMessage(),
                    hear,
                    backend,
                    route,
                    functions,
                    factory.cancellations,
                    Clocks.SYSTEM.wall());
        }

        private ProxySession proxy(Hub hub, ProxyOptions options) {
            ProxySession proxy =
                    new ProxySession(connection, hub, options, startup.user(), ListenSettings.of(startup::setting));
            proxy.checkServer();
            return proxy;
        }
    }
}
