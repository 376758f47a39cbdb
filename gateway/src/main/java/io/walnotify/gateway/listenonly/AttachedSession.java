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
 * a {@link ProxySession} until it has been idle for a moment, and its backend has nothing that the client may rely on, such as a lock.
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
    private final Runnable onKeep;
    private @Nullable Future<?> detaching;

    /** Whether the backend was found to hold something, and nothing has run since. */
    private boolean keepsBackend;

    /** Whether the client's next message has been held back, and needs the server. */
    private boolean awaitsServer;

    /** {@code onKeep} is told when the session has to keep its backend. */
    AttachedSession(
            ConnectionPair connection, ProxySession proxy, Duration timeout, ProxyOptions options, Runnable onKeep) {
        this.onKeep = onKeep;
        this.connection = connection;
        this.proxy = proxy;
        this.prepared = new PreparedStatements(connection.parameters(), connection.memory()::reserve);
        this.options = options;
        this.deadline = connection.later().after(timeout, () -> {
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
        boolean sent = proxy.fromClient(message);
        if (sent) {
            cancelDetaching();
            prepared.observe(message);
        }
        // A LISTEN that waits out an outage must not keep others from their turn.
        awaitsServer = !sent
                && !(proxy.mayBeAbandoned()
                        && message instanceof FrontendMessage.Sql sql
                        && prepared.statementsOf(sql) != null);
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
        if (detaching == null && mayDetach()) {
            boolean listening = !proxy.listening().subscription().channels().isEmpty() || proxy.mayBeAbandoned();
            detaching = connection.later().after(listening ? IDLE_WHEN_LISTENING : IDLE_OTHERWISE, this::detach);
        }
    }

    @Override
    public boolean drain() {
        return proxy.drain();
    }

    @Override
    public boolean isIdle() {
        return proxy.isIdle();
    }

    @Override
    public boolean mayBeAbandoned() {
        return proxy.mayBeAbandoned();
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

    private boolean mayDetach() {
        return proxy.isIdle() && !awaitsServer && (proxy.mayHoldState() || (!keepsBackend && proxy.isChecked()));
    }

    private void detach() {
        detaching = null;
        if (!mayDetach()) {
            return;
        }
        if (proxy.mayHoldState()) {
            proxy.askForState(this::stateFound);
        } else if (connection.detach(() -> new DetachedSession(connection, proxy.listening(), prepared, options))) {
            deadline.cancel(false);
            proxy.leaveServer();
        }
    }

    private void stateFound(boolean found) {
        keepsBackend = found;
        if (found) {
            deadline.cancel(false);
            onKeep.run();
        } else {
            cancelDetaching();
            detaching = connection.later().after(Duration.ZERO, this::detach);
        }
    }

    private void cancelDetaching() {
        if (detaching != null) {
            detaching.cancel(false);
            detaching = null;
        }
    }
}
