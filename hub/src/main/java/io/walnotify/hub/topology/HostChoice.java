package io.walnotify.hub.topology;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a monitor on a host with the role that its URL asks for, so that the feed and the clients all go to the same one. */
public final class HostChoice {
    private static final Logger LOG = LoggerFactory.getLogger(HostChoice.class);

    private final ServerMonitor monitor;
    private final String wanted;
    private final boolean hasChoice;
    private boolean searching;

    /** Throws a {@link WalNotifyException} if there are several hosts, and none will do. */
    public HostChoice(DatabaseUrl hosts, Function<DatabaseUrl, ServerProbe> probes, Clocks clocks) {
        monitor = new ServerMonitor(hosts, probes, clocks);
        hasChoice = hosts.hosts().size() > 1;
        wanted =
                hasChoice ? hosts.property("targetServerType").orElse("primary").toLowerCase(Locale.ROOT) : "any";
        if (hasChoice) {
            choose();
            LOG.info("Using {}", monitor.url());
        }
    }

    public ServerMonitor monitor() {
        return monitor;
    }

    /** The host in use. After a quick switchover, a feed must not go back to the slot that the former primary is left with. */
    public DatabaseUrl url() {
        return wanted.equals("primary") ? monitor.url().with("targetServerType", "primary") : monitor.url();
    }

    /** For one thread. A host that is merely not the preferred one is kept. */
    public void check() {
        DatabaseUrl before = monitor.url();
        try {
            if (wanted.startsWith("prefer") && monitor.lookAgain().state() != null) {
                return;
            }
            choose();
            searching = false;
        } catch (WalNotifyException e) {
            if (hasChoice && !searching) {
                LOG.warn("No host has the wanted role just now. {}", e.getMessage());
            }
            searching = true;
        }
        if (!monitor.url().equals(before)) {
            LOG.info("Moving from {} to {}", before, monitor.url());
        }
    }

    private void choose() {
        try {
            monitor.settle(state -> wanted.equals("any") || state.isStandby() == wanted.endsWith("secondary")
                    ? Optional.empty()
                    : Optional.of(state.isStandby() ? "is not the primary." : "is not a standby."));
        } catch (WalNotifyException e) {
            if (!wanted.startsWith("prefer")) {
                throw e;
            }
            monitor.settle(any -> Optional.empty());
        }
    }
}
