package io.walnotify.gateway.session;

import io.netty.util.concurrent.Future;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Message;
import io.walnotify.gateway.wire.Refusal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A listen-only session that still has its server connection, so that a driver can run what it likes at its start. It is
 * a {@link Proxy} until it has been idle for a moment.
 */
final class Settling implements Phase {
    private static final Duration QUIET_WHEN_LISTENING = Duration.ofMillis(50);

    /** One that listens to nothing yet must not keep others from their turn for good. */
    private static final Duration QUIET_OTHERWISE = Duration.ofSeconds(2);

    private final Link link;
    private final Proxy proxy;
    private final Prepared prepared;
    private final int maxMessage;
    private final Future<?> deadline;
    private @Nullable Future<?> release;

    Settling(Link link, Proxy proxy, Limits limits) {
        this.link = link;
        this.proxy = proxy;
        this.prepared = new Prepared(link.parameters);
        this.maxMessage = limits.maxMessage();
        this.deadline = after(
                limits.loginTimeout(),
                () -> link.end(new Refusal(
                        Cause.LOGIN_TIMEOUT,
                        "this gateway is listen-only, and the connection has not come to rest within "
                                + limits.loginTimeout().toSeconds() + " s. Run other work elsewhere.")));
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
    public boolean fromClient(Message message) {
        if (release != null) {
            release.cancel(false);
            release = null;
        }
        prepared.observe(message);
        return proxy.fromClient(message);
    }

    @Override
    public void fromServer(Message message) {
        proxy.fromServer(message);
    }

    @Override
    public void mayWrite() {
        proxy.mayWrite();
        if (release == null && proxy.isIdle()) {
            release = after(
                    proxy.listener().channels().isEmpty() ? QUIET_OTHERWISE : QUIET_WHEN_LISTENING, this::release);
        }
    }

    @Override
    public void end() {
        deadline.cancel(false);
        proxy.end();
    }

    private void release() {
        release = null;
        if (proxy.isIdle() && link.canReleaseServer()) {
            deadline.cancel(false);
            link.releaseServer(new Released(link, proxy.listener(), prepared, maxMessage));
        }
    }

    private Future<?> after(Duration delay, Runnable action) {
        return link.client().eventLoop().schedule(() -> link.run(action), delay.toMillis(), TimeUnit.MILLISECONDS);
    }
}
