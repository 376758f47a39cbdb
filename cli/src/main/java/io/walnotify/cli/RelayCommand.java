package io.walnotify.cli;

import io.walnotify.cli.metrics.Endpoint;
import io.walnotify.cli.metrics.Metrics;
import io.walnotify.tools.relay.Relay;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "relay",
        description = "Copy stock NOTIFYs into the WAL. A second relay for a channel waits as a spare.")
final class RelayCommand implements Callable<Integer> {
    @Mixin
    DatabaseOptions database;

    @Option(
            names = "--channel",
            required = true,
            paramLabel = "C",
            converter = Converters.ChannelName.class,
            description = "A channel, spelled as pg_notify takes it. It may be repeated.")
    Set<String> channels;

    @Mixin
    GapKeyOption gapKey;

    @Mixin
    MetricsOptions metrics;

    @Override
    @SuppressWarnings("try") // The endpoint only has to be open.
    public Integer call() throws InterruptedException {
        Relay relay = new Relay(database.url, channels, gapKey.read());
        try (Termination termination = new Termination();
                Endpoint endpoint = metrics.serve(metricsOf(relay))) {
            relay.run(termination::isRequested);
        }
        return 0;
    }

    private static Metrics metricsOf(Relay relay) {
        return new Metrics()
                .connection(
                        () -> relay.status().connected(), () -> relay.status().reconnects())
                .notifications(() -> relay.status().notifications())
                .counter(
                        "walnotify_relay_gaps_total",
                        "Gap markers written.",
                        () -> relay.status().gaps())
                .gauge(
                        "walnotify_relay_channels",
                        "Channels that this relay serves. A spare serves none.",
                        () -> relay.status().channels());
    }
}
