package io.walnotify.cli;

import io.walnotify.cli.metrics.Metrics;
import io.walnotify.gateway.Gateway;
import io.walnotify.gateway.feed.Feed;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.replay.StreamStatus;
import java.util.function.Supplier;

/** What the gateway command exports. */
final class GatewayMetrics {
    private GatewayMetrics() {}

    static Metrics of(Gateway gateway) {
        Supplier<Feed.Status> feed = gateway::feedStatus;
        return new Metrics()
                .stream(() -> streamOf(feed.get()))
                        .notifications(() -> feed.get().notifications())
                        .rejections(() -> feed.get().rejections())
                        .gauge(
                                "walnotify_gateway_connections",
                                "Clients that are connected.",
                                gateway.census()::connections)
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
                                gateway.census()::ended);
    }

    /** The feed opens a new stream after each break, so the stream's own count of reconnects stays at zero. */
    private static StreamStatus streamOf(Feed.Status feed) {
        StreamStatus stream = feed.stream();
        return new StreamStatus(stream.connected(), feed.breaks(), stream.lagBytes(), stream.lag(), stream.stall());
    }
}
