package io.walnotify.gateway.net;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import io.walnotify.Printable;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.net.SocketAddress;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts connections, and counts and logs those that the gateway has ended. Any thread may use it. */
public final class ConnectionStats {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionStats.class);

    private final AtomicInteger open = new AtomicInteger();
    private final AtomicInteger admitted = new AtomicInteger();
    private final AtomicLong failedLogins = new AtomicLong();
    private final Map<Cause, AtomicLong> ended = new EnumMap<>(Cause.class);

    public ConnectionStats() {
        for (Cause cause : Cause.values()) {
            ended.put(cause, new AtomicLong());
        }
    }

    /** The clients that have been let as far as the server's login, and are still connected. */
    public int connections() {
        return admitted.get();
    }

    public long ended(Cause cause) {
        return requireNonNull(ended.get(cause)).get();
    }

    /** The logins that the server has refused. */
    public long failedLogins() {
        return failedLogins.get();
    }

    /** Logs the 1st, 2nd, 4th and so on of most causes, so that no client can flood the log. */
    public void countEnded(SocketAddress client, Refusal refusal) {
        Cause cause = refusal.reason();
        long count = requireNonNull(ended.get(cause)).incrementAndGet();
        if (cause == Cause.INTERNAL_ERROR) {
            LOG.error("Ending the connection of {}", client, refusal);
        } else if (Long.bitCount(count) == 1 || cause == Cause.SLOW_LISTENER) {
            LOG.info("Ending the connection of {} ({} for this cause so far): {}", client, count, refusal.getMessage());
        }
    }

    /** Logs every one, since the server's own log has only the gateway's address. */
    public void countFailedLogin(SocketAddress client, String user, String sqlState) {
        failedLogins.incrementAndGet();
        LOG.info(
                "The server refused the login of {} as {} (SQLSTATE {})",
                client,
                Printable.quote(user),
                Printable.escape(sqlState));
    }

    /** Counts a socket until it closes, and returns how many there are. */
    public int opened(Channel client) {
        int count = open.incrementAndGet();
        client.closeFuture().addListener(closed -> open.decrementAndGet());
        return count;
    }

    /** Counts a client until it leaves, if there is room for it. */
    public boolean admit(Channel client, int limit) {
        if (admitted.getAndUpdate(count -> Math.min(limit, count + 1)) == limit) {
            return false;
        }
        client.closeFuture().addListener(closed -> admitted.decrementAndGet());
        return true;
    }
}
