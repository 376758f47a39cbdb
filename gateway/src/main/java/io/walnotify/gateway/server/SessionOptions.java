package io.walnotify.gateway.server;

import io.walnotify.DatabaseUrl;
import io.walnotify.gateway.forward.Forwarder;
import io.walnotify.gateway.proxy.NotifyRoute;
import io.walnotify.gateway.proxy.PoolerChecks;
import io.walnotify.gateway.proxy.SessionBackend;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What the gateway does for the clients that it has let in.
 *
 * @param server where their connections go, or null for the feed's server
 * @param reportReadWrite whether a standby is reported as a server that can be written to
 * @param notifyViaWal whether the NOTIFY statement is sent as {@code walnotify.notify()} is
 * @param forwardNotify whether a standby's clients may notify
 * @param listenOnly if present, clients give their server connections back, and have at most this many at a time
 */
public record SessionOptions(
        @Nullable DatabaseUrl server,
        boolean reportReadWrite,
        boolean notifyViaWal,
        boolean forwardNotify,
        OptionalInt listenOnly) {
    /** {@code database} is its name on the server. */
    SessionBackend backend(String database, Clocks clocks) {
        SessionBackend first = server == null
                ? new SessionBackend.Own()
                : new SessionBackend.Pooled(database, new PoolerChecks(clocks));
        return listenOnly.isPresent() ? new SessionBackend.None(first) : first;
    }

    /** What is forwarded through the WAL goes that way after a promotion too. */
    NotifyRoute route(Hear hear, @Nullable Forwarder forwarder, DatabaseCheck.Schema schema) {
        if (schema == DatabaseCheck.Schema.MISSING) { // A listen-only session forwards without the schema.
            return forwarder == null || listenOnly.isEmpty() || !hear.stock()
                    ? new NotifyRoute.Server()
                    : new NotifyRoute.Primary(forwarder, new NotifyRoute.Server());
        }
        NotifyRoute direct = notifyViaWal ? new NotifyRoute.Wal() : new NotifyRoute.Server();
        return forwarder == null
                ? direct
                : new NotifyRoute.Primary(forwarder, hear.stock() ? direct : new NotifyRoute.WalWithCalls());
    }
}
