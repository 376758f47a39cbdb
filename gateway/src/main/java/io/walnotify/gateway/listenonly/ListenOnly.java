package io.walnotify.gateway.listenonly;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.auth.AuthenticationRelay;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.wiring.Job;
import java.net.InetAddress;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * What the sessions of a listen-only gateway share. A client gets a server connection from the {@link LoginLimiter},
 * logs in, and is an {@link AttachedSession} until it is idle. Then it is a {@link DetachedSession}, for as long as the
 * {@link RoleMonitor} finds that its role may log in.
 */
public final class ListenOnly {
    /** While others wait, a client may keep a server connection this long, less the time that the server takes to log it in. */
    private static final int LONGEST_TURN_SECONDS = 5;

    private final LoginLimiter limiter;
    private final RoleMonitor roles;
    /** {@code server} has the feed's login, which reads the roles. */
    public ListenOnly(ServerMonitor server, int serverConnections, BooleanSupplier feedAwaitsServer, Clocks clocks) {
        limiter = new LoginLimiter(serverConnections);
        roles = new RoleMonitor(server, feedAwaitsServer, clocks);
    }

    public Job roleChecks() {
        return Job.every(RoleMonitor.INTERVAL, "role-monitor", roles::check);
    }

    /** Connects when the client's turn has come. To cancel the result is to leave the queue. */
    public Future<Channel> connect(
            ConnectionPair connection,
            InetAddress address,
            AuthenticationRelay login,
            Supplier<Future<Channel>> connector) {
        Future<Channel> connecting = limiter.connect(connection.client().eventLoop(), address, connector);
        connecting.addListener(done -> {
            if (done.isSuccess()) {
                limitTurn(connection, connecting.getNow(), login);
            }
        });
        return connecting;
    }

    private void limitTurn(ConnectionPair connection, Channel server, AuthenticationRelay login) {
        AtomicInteger seconds = new AtomicInteger();
        Runnable count = () -> {
            if (!login.awaitsServer()
                    && seconds.incrementAndGet() >= LONGEST_TURN_SECONDS
                    && connection.server() != null
                    && LoginLimiter.hasTurn(server)
                    && limiter.hasWaiting()) {
                connection.end(new Refusal(
                        Cause.LOGIN_TIMEOUT,
                        "this gateway is listen-only, and while others wait for a server connection (--max-logins), a client has "
                                + LONGEST_TURN_SECONDS + " s to log in and become idle"));
            }
        };
        Future<?> timer = server.eventLoop().scheduleWithFixedDelay(count, 1, 1, TimeUnit.SECONDS);
        server.closeFuture().addListener(closed -> timer.cancel(false));
    }

    /** The session of a client that has logged in. The role has a character for each byte. */
    public Session attach(
            ConnectionPair connection,
            ProxySession proxy,
            String role,
            String database,
            AuthenticationRelay.Proof proof,
            Duration timeout,
            ProxyOptions options) {
        roles.watch(new RoleMonitor.Login(role, database, proof), connection.client());
        return new AttachedSession(
                connection, proxy, timeout, options, () -> limiter.endTurn(requireNonNull(connection.server())));
    }
}
