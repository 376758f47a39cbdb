package io.walnotify.hub.source;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.topology.Catalog;
import io.walnotify.hub.topology.ServerMonitor;
import io.walnotify.hub.topology.ServerState;
import io.walnotify.hub.topology.Topology;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the latest {@link Staleness}, from what the topology has seen. */
public final class StalenessMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(StalenessMonitor.class);
    private static final Duration FIRST_WARNING = Duration.ofSeconds(5);
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);

    /** A primary that has not answered for this long is slow to fail, and the standby is judged alone. */
    private static final Duration PRIMARY_OUTDATED = Duration.ofSeconds(2);

    private final Topology topology;
    private final String subject;
    private final @Nullable WalSource source;
    private final Clocks clocks;
    private final StalenessEstimator estimator;
    private volatile Staleness staleness = Staleness.NONE;
    private Duration nextWarning = FIRST_WARNING;

    /** Without a {@code source}, notifications wait for nothing but the server's replay. */
    public StalenessMonitor(Catalog catalog, @Nullable WalSource source, Clocks clocks) {
        topology = catalog.topology();
        subject = catalog.subject();
        this.source = source;
        this.clocks = clocks;
        estimator = new StalenessEstimator(clocks.nanoTime());
    }

    /** Any thread may ask. */
    public Staleness staleness() {
        return staleness;
    }

    /** For one thread, after each check of the server. */
    public void update() {
        Staleness now = source == null ? estimate() : source.refine(estimate());
        staleness = now;
        if (now.age().compareTo(nextWarning) >= 0) {
            LOG.warn("{}{}", subject, now.describe());
            nextWarning = now.age().plus(WARNING_INTERVAL);
        } else if (now.age().compareTo(FIRST_WARNING) < 0 && !nextWarning.equals(FIRST_WARNING)) {
            LOG.info("{}Listeners have caught up with the primary", subject);
            nextWarning = FIRST_WARNING;
        }
    }

    private Staleness estimate() {
        ServerMonitor.Sighting seen = topology.server().last();
        ServerState server = seen.state();
        if (server == null) {
            return estimator.unobserved(requireNonNull(seen.failure()).getMessage(), clocks.nanoTime());
        }
        WalSource.Reached feed = source == null ? null : source.reached();
        if (feed != null && !feed.serverStartTime().equals(server.identity().startTime())) {
            // The host's name stands for several servers, and the next connection may lead to the feed's.
            topology.server().close();
        }
        Lsn primaryEnd = topology.lastOfPrimary()
                .filter(primary -> !clocks.hasPassed(PRIMARY_OUTDATED, primary.askedAt()))
                .map(primary -> primary.require().walEnd())
                .orElse(null);
        ServerState.Standby standby = server.role() instanceof ServerState.Standby role ? role : null;
        return estimator.observe(
                new StalenessEstimator.Server(
                        standby != null,
                        standby != null ? server.written() : server.walEnd(),
                        server.walEnd(),
                        standby != null && standby.paused()),
                primaryEnd,
                standby != null && standby.receiving(),
                feed == null ? null : feed.lsn(),
                clocks.nanoTime());
    }
}
