package io.walnotify.cli;

import io.walnotify.cli.metrics.Metrics;
import io.walnotify.gateway.fanout.Feed;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.server.Gateway;
import java.util.function.Supplier;

/** What the gateway command exports. */
final class GatewayMetrics {
    private GatewayMetrics() {}

    static Metrics of(Gateway gateway) {
        Supplier<Feed.Status> feed = gateway::feedStatus;
        return new Metrics()
                .stream(() -> feed.get().stream())
                        .notifications(() -> feed.get().notifications())
                        .rejections(() -> feed.get().rejections())
                        .gauge(
                                "walnotify_gateway_connections",
                                "Clients that are connected.",
                                gateway.stats()::connections)
                        .gauge(
                                "walnotify_gateway_listeners",
                                "Clients that listen on some channel.",
                                () -> feed.get().listeners())
                        .gauge(
                                "walnotify_gateway_queued_bytes",
                                "Memory held for listeners that have yet to read it.",
                                () -> feed.get().queuedBytes())
                        .counter(
                                "walnotify_gateway_deliveries_total",
                                "Notifications written to listeners.",
                                () -> feed.get().deliveries())
                        .counters(
                                "walnotify_gateway_disconnects_total",
                                "Connections that the gateway has ended.",
                                "cause",
                                Cause.class,
                                gateway.stats()::ended);
    }
}
