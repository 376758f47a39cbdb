package io.walnotify.gateway.server;

import io.walnotify.WalNotifyException;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.source.SideConnection;
import io.walnotify.schema.ServerModule;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Notices, for a gateway that hears only the stock queue, that the module has been set to keep notifications from that. */
record CaptureMonitor(SideConnection primary, SubscriberRegistry registry) {
    static final Duration INTERVAL = Duration.ofSeconds(5);
    private static final Logger LOG = LoggerFactory.getLogger(CaptureMonitor.class);

    void check() {
        try {
            boolean bypassed =
                    primary.query("look for the module on", ServerModule::read).bypassesStockQueue();
            if (bypassed && !registry.isStockBypassed()) {
                LOG.warn(
                        "With walnotify.capture = wal, NOTIFY goes through the WAL, which --hear stock does not hear. Use --hear both");
            }
            registry.setStockBypassed(bypassed);
        } catch (WalNotifyException e) {
            LOG.debug("The stock source reports a server that is away", e);
        }
    }
}
