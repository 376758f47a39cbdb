package io.walnotify.gateway.listenonly;

import io.netty.util.concurrent.Future;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.GracefulClose;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.ProxyOptions;
import io.walnotify.gateway.proxy.ProxySession;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A listen-only session that still has its server connection, so that a driver can run what it likes at its start. It is
 * a {@link ProxySession} until it has been idle for a moment.
 */
final class AttachedSession implements Session {
    private static final Duration IDLE_WHEN_LISTENING = Duration.ofMillis(50);

    /** One that listens to nothing yet must not keep others from their turn for good. */
    private static final Duration IDLE_OTHERWISE = Duration.ofSeconds(2);

    private final ConnectionPair connection;
    private final ProxySession proxy;
    private final PreparedStatements prepared;
    private final ProxyOptions options;
    private final Future<?> deadline;
    private @Nullable Future<?> detaching;

    AttachedSession(ConnectionPair connection, ProxySession proxy, Duration timeout, ProxyOptions options) {
        this.connection = connection;
        this.proxy = proxy;
        this.prepared = new PreparedStatements(connection.parameters(), connection.memory()::reserve);
        this.options = options;
        this.deadline = connection.schedule(timeout, () -> {
            throw new Refusal(
                    Cause.LOGIN_TIMEOUT,
                    "this gateway is listen-only, and the connection has not become idle within " + timeout.toSeconds()
                            + " s of its login. Run other work elsewhere.");
        });
    }

    @Override
    public int wantedFromClient(char type, int length) {
        return proxy.wantedFromClient(type, length);
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return proxy.wantedFromServer(type, length);
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        cancelDetaching();
        boolean sent = proxy.fromClient(message);
        if (sent) {
            prepared.observe(message);
        }
        return sent;
    }

    @Override
    public void fromServer(BackendMessage message) {
        proxy.fromServer(message);
    }

    @Override
    public boolean pausesServer() {
        return proxy.pausesServer();
    }

    @Override
    public void mayWrite() {
        proxy.mayWrite();
        if (detaching == null && proxy.isIdle()) {
            boolean listening = !proxy.listening().subscription().channels().isEmpty();
            detaching = connection.schedule(listening ? IDLE_WHEN_LISTENING : IDLE_OTHERWISE, this::detach);
        }
    }

    @Override
    public long footprint() {
        return proxy.footprint() + prepared.footprint();
    }

    /** Other clients may be waiting for the server connection. */
    @Override
    public Duration drainTimeout() {
        return GracefulClose.SHORT_LINGER;
    }

    @Override
    public void end() {
        deadline.cancel(false);
        cancelDetaching();
        proxy.end();
    }

    private void detach() {
        detaching = null;
        if (proxy.isIdle()
                && connection.detach(() -> new DetachedSession(connection, proxy.listening(), prepared, options))) {
            deadline.cancel(false);
        }
    }

    private void cancelDetaching() {
        if (detaching != null) {
            detaching.cancel(false);
            detaching = null;
        }
    }
}
