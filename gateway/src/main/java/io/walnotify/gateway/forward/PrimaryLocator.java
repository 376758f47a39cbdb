package io.walnotify.gateway.forward;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.gateway.stock.ServerPair;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Knows which server is the primary of the clients' server. One that has been replaced may go on accepting notifications
 * that nobody hears, so the answer is verified again when it is no longer fresh. Any thread may use it.
 */
final class PrimaryLocator implements AutoCloseable {
    private static final Duration FRESH = Duration.ofMillis(500);

    private final Supplier<DatabaseUrl> server;
    private final @Nullable DatabaseUrl primaries;
    private @Nullable ServerPair servers;
    private @Nullable WalNotifyException failure;
    private long checked = System.nanoTime() - FRESH.toNanos();

    PrimaryLocator(Supplier<DatabaseUrl> server, @Nullable DatabaseUrl primaries) {
        this.server = server;
        this.primaries = primaries;
    }

    /** A failure counts as fresh too, so that those who waited for one attempt do not each make another. */
    synchronized DatabaseUrl primary() {
        if (System.nanoTime() - checked >= FRESH.toNanos()) {
            failure = null;
            try {
                if (!isStillRight()) {
                    close();
                    servers = ServerPair.connect(server.get(), primaries);
                }
            } catch (WalNotifyException e) {
                failure = e;
            }
            checked = System.nanoTime();
        }
        if (failure != null) {
            throw failure;
        }
        return requireNonNull(servers).primaryUrl();
    }

    private boolean isStillRight() {
        try {
            if (servers != null) {
                servers.verify();
            }
            return servers != null && servers.isFor(server.get());
        } catch (WalNotifyException changed) {
            return false;
        }
    }

    /** Has the next call verify its answer. */
    synchronized void doubt() {
        checked = failure == null ? System.nanoTime() - FRESH.toNanos() : checked;
    }

    @Override
    public synchronized void close() {
        if (servers != null) {
            servers.close();
            servers = null;
        }
    }
}
