package io.walnotify.gateway.auth;

import io.netty.channel.Channel;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Ends a client that takes too long to log in. For its event loop alone. */
public final class LoginDeadline {
    private final Channel client;
    private final Duration limit;
    private @Nullable Future<?> timer;

    public LoginDeadline(Channel client, Duration limit) {
        this.client = client;
        this.limit = limit;
        client.closeFuture().addListener(closed -> stop());
    }

    public void start() {
        timer = client.eventLoop().schedule(this::expire, limit.toMillis(), TimeUnit.MILLISECONDS);
    }

    public void stop() {
        if (timer != null) {
            timer.cancel(false);
            timer = null;
        }
    }

    private void expire() {
        client.pipeline()
                .fireUserEventTriggered(new Refusal(
                        Cause.LOGIN_TIMEOUT, "the login took more than " + limit.toSeconds() + " s (--login-timeout)"));
    }
}
