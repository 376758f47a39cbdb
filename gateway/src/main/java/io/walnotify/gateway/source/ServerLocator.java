package io.walnotify.gateway.source;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.ServerConnection;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Says which of a URL's hosts is in use, so that the feed and the clients' connections all go to the same one. It stays with a
 * host for as long as that answers and has the wanted role, or no other does.
 */
public final class ServerLocator implements Supplier<DatabaseUrl>, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ServerLocator.class);
    private static final Duration INTERVAL = Duration.ofMillis(500);

    private final DatabaseUrl hosts;
    private final SideConnection probe = new SideConnection(this);
    private final Periodic checks;
    private volatile DatabaseUrl current;
    private boolean searching;

    /** Throws a {@link WalNotifyException} if there are several hosts, and none will do. */
    public ServerLocator(DatabaseUrl hosts, Consumer<Throwable> onFailure) {
        this.hosts = hosts;
        current = hosts.hosts().size() == 1 ? hosts : search();
        checks = new Periodic("walnotify-locator", INTERVAL, this::check, onFailure);
    }

    public void start() {
        if (hosts.hosts().size() > 1) {
            LOG.info("Using {}", current);
            checks.start();
        }
    }

    /** The URL of one host. It is the same object until the host is another. Any thread may ask. */
    @Override
    public DatabaseUrl get() {
        return current;
    }

    private void check() {
        // A connection that was merely cut is no reason to move every client.
        if (IntStream.range(0, 2).anyMatch(attempt -> isSuitable())) {
            searching = false;
            return;
        }
        try {
            DatabaseUrl found = search();
            if (!found.hosts().equals(current.hosts())) {
                LOG.info("Moving from {} to {}", current, found);
                current = found;
            }
        } catch (WalNotifyException e) {
            if (!searching) {
                LOG.warn("No host has the wanted role just now. {}", e.getMessage());
            }
            searching = true;
        }
    }

    private boolean isSuitable() {
        try {
            boolean standby = probe.row("check the role of", "SELECT pg_is_in_recovery()", row -> row.getBoolean(1));
            String wanted = wanted();
            return wanted.equals("any") || wanted.startsWith("prefer") || standby == wanted.equals("secondary");
        } catch (WalNotifyException e) {
            return false;
        }
    }

    private String wanted() {
        return hosts.property("targetServerType").orElse("primary");
    }

    private DatabaseUrl search() {
        try (ServerConnection found = ServerConnection.connect(hosts)) {
            // After a quick switchover, the feed must not go back to the slot that the former primary is left with.
            return wanted().equals("primary") ? found.url().with("targetServerType", "primary") : found.url();
        }
    }

    @Override
    public void close() {
        checks.close();
        probe.close();
    }
}
