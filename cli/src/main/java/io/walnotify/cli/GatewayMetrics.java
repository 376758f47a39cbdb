package io.walnotify.cli;

import io.walnotify.Printable;
import io.walnotify.cli.metrics.Metrics;
import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.server.Gateway;
import io.walnotify.hub.fanout.Hub;
import io.walnotify.hub.keeper.PlaceKeeper;
import io.walnotify.hub.wiring.HubAssembly;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What the gateway command exports. */
final class GatewayMetrics {
    private GatewayMetrics() {}

    static Metrics of(Gateway gateway) {
        HubAssembly hub = gateway.hub();
        Supplier<Hub.Figures> feed = hub.hub()::figures;
        return withHealth(gateway, ofEachDatabase(gateway).stream(hub::status, hub::decodingDelay))
                .notifications(() -> feed.get().notifications())
                .rejections(() -> feed.get().rejections())
                .gauge(
                        "walnotify_gateway_staleness_seconds",
                        "How far listeners are behind the primary.",
                        () -> hub.staleness().toMillis() / 1e3)
                .gauge("walnotify_gateway_connections", "Clients that are connected.", gateway.stats()::connections)
                .gauge(
                        "walnotify_gateway_listeners",
                        "Clients that listen on some channel.",
                        () -> feed.get().listeners())
                .gauge(
                        "walnotify_gateway_queued_bytes",
                        "Memory held for listeners that have yet to read it.",
                        () -> feed.get().queuedBytes())
                .gauge(
                        "walnotify_gateway_history_bytes",
                        "Heap that the history takes.",
                        () -> feed.get().historyBytes())
                .gauge(
                        "walnotify_gateway_history_seconds",
                        "How far back the history in memory is complete.",
                        () -> feed.get().historyReach().toMillis() / 1e3)
                .gauge(
                        "walnotify_gateway_connection_memory_bytes",
                        "Heap that connections hold.",
                        gateway.connectionMemory()::used)
                .gauge(
                        "walnotify_gateway_connection_memory_limit_bytes",
                        "Heap that connections may hold together.",
                        gateway.connectionMemory()::capacity)
                .counter(
                        "walnotify_gateway_deliveries_total",
                        "Notifications written to listeners.",
                        () -> feed.get().deliveries())
                .counter(
                        "walnotify_gateway_gaps_total",
                        "Gap markers that a relay has signed.",
                        () -> feed.get().verifiedGaps())
                .counter(
                        "walnotify_gateway_unverified_gaps_total",
                        "Gap markers that any role may have written.",
                        () -> feed.get().unverifiedGaps())
                .counter(
                        "walnotify_gateway_failed_logins_total",
                        "Logins that the server has refused.",
                        gateway.stats()::failedLogins)
                .counter(
                        "walnotify_gateway_forwarded_total",
                        "Clients' notifications that the gateway has sent on the primary.",
                        () -> gateway.forwarder()
                                .map(NotifyForwarder::forwarded)
                                .orElse(0L))
                .counter(
                        "walnotify_gateway_forwarding_failures_total",
                        "Transactions whose notifications could not be forwarded.",
                        () -> gateway.forwarder().map(NotifyForwarder::failures).orElse(0L))
                .counters(
                        "walnotify_gateway_disconnects_total",
                        "Connections that the gateway has ended.",
                        "cause",
                        Cause.class,
                        gateway.stats()::ended);
    }

    private static Metrics withHealth(Gateway gateway, Metrics metrics) {
        HubAssembly hub = gateway.hub();
        return metrics.healthyWhile(() -> !gateway.isDraining(), "the gateway is shutting down")
                .healthyWhile(() -> !hub.isWaiting(), "the feed is waiting to start; the log says for what")
                .healthyWhile(
                        () -> hub.keeper().filter(PlaceKeeper::isPreparing).isEmpty(),
                        "it is getting ready for other gateways' subscriptions")
                .healthyWhile(gateway::reachesServer, "--server does not accept connections")
                .healthyWhile(() -> !hub.isTooStale(), "listeners are further behind the primary than --max-staleness")
                .healthyWhile(
                        () -> hub.hub().outage().isEmpty()
                                || !hub.status().connected()
                                || hub.isWaiting()
                                || hub.isTooStale(),
                        "LISTEN cannot be served; the log says why");
    }

    private static Metrics ofEachDatabase(Gateway gateway) {
        String prefix = "walnotify_gateway_database_";
        return new Metrics()
                .healthOfDatabases(name -> Stream.of(
                                Optional.of("the gateway is shutting down").filter(any -> gateway.isDraining()),
                                Optional.ofNullable(gateway.hubs().get(name))
                                        .filter(hub -> !serves(hub))
                                        .map(hub -> "LISTEN cannot be served in database " + Printable.quote(name)
                                                + "; the log says why"))
                        .flatMap(Optional::stream)
                        .toList())
                .gauges(
                        prefix + "serving",
                        "0 while LISTEN is wanted in a database and cannot be served, else 1.",
                        "database",
                        gateway::hubs,
                        hub -> serves(hub) ? 1 : 0)
                .gauges(
                        prefix + "listeners",
                        "Clients that listen in a database.",
                        "database",
                        gateway::hubs,
                        hub -> hub.hub().figures().listeners())
                .gauges(
                        prefix + "staleness_seconds",
                        "How far they are behind the primary.",
                        "database",
                        gateway::hubs,
                        hub -> hub.staleness().toMillis() / 1e3)
                .gauges(prefix + "queued_bytes", "Memory held for them.", "database", gateway::hubs, hub ->
                        (double) hub.hub().figures().queuedBytes())
                .counters(
                        prefix + "notifications_total",
                        "Notifications read since the database was opened.",
                        "database",
                        gateway::hubs,
                        hub -> hub.hub().figures().notifications())
                .counters(
                        prefix + "deliveries_total",
                        "Notifications written to its listeners since then.",
                        "database",
                        gateway::hubs,
                        hub -> hub.hub().figures().deliveries())
                .gauges(
                        "walnotify_gateway_subscriptions",
                        "Named subscriptions that are connected.",
                        "database",
                        gateway::hubs,
                        hub -> hub.keeper().map(PlaceKeeper::held).orElse(0))
                .counters(
                        "walnotify_gateway_subscription_gaps_total",
                        "Times that a named subscription may have missed notifications.",
                        "database",
                        gateway::hubs,
                        hub -> hub.hub().figures().subscriptionGaps())
                .counters(
                        "walnotify_gateway_subscription_failures_total",
                        "Attempts to store their places that have failed.",
                        "database",
                        gateway::hubs,
                        hub -> hub.keeper().map(PlaceKeeper::failures).orElse(0L));
    }

    private static boolean serves(HubAssembly hub) {
        return !hub.isWanted() || hub.hub().outage().isEmpty();
    }
}
