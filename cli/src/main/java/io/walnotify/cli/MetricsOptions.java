package io.walnotify.cli;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.cli.metrics.Endpoint;
import io.walnotify.cli.metrics.Metrics;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The options of a command that keeps running, and can be watched over HTTP. */
final class MetricsOptions {
    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--metrics-port",
            paramLabel = "N",
            converter = Converters.Port.class,
            description = "Serve /metrics, for Prometheus, and /health on this port.")
    @Nullable
    Integer port;

    @Option(
            names = "--metrics-bind",
            paramLabel = "ADDRESS",
            description = "The address to serve them on. Default: 127.0.0.1.")
    @Nullable
    InetAddress bind;

    /** Serves the metrics until the result is closed. Without a port, it serves nothing. */
    Endpoint serve(Metrics metrics) {
        return serve(metrics, null);
    }

    /** The same, with the gateway's list of connections if that was asked for. */
    Endpoint serve(Metrics metrics, @Nullable ConnectionsPage connections) {
        if (port == null && connections != null) {
            throw new ParameterException(spec.commandLine(), "--show-connections needs --metrics-port");
        }
        if (port == null && bind != null) {
            throw new ParameterException(spec.commandLine(), "--metrics-bind needs --metrics-port");
        }
        return port == null
                ? Endpoint.none()
                : Endpoint.open(
                        new InetSocketAddress(requireNonNullElse(bind, InetAddress.getLoopbackAddress()), port),
                        metrics,
                        connections == null ? Map.of() : Map.of(ConnectionsPage.PATH, connections));
    }
}
