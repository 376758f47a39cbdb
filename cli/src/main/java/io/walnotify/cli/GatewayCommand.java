package io.walnotify.cli;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.DatabaseUrl;
import io.walnotify.cli.metrics.Endpoint;
import io.walnotify.gateway.server.DatabaseChoice;
import io.walnotify.gateway.server.Gateway;
import io.walnotify.gateway.server.Limits;
import io.walnotify.gateway.server.SessionOptions;
import io.walnotify.hub.Hear;
import io.walnotify.hub.wiring.FeedOptions;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "gateway",
        sortOptions = false,
        preprocessor = ConfigOption.Expansion.class,
        description = "Serve LISTEN in front of the server at --db, which may be a hot standby.")
final class GatewayCommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    @Mixin
    ConfigOption config;

    @Mixin
    DatabaseOptions database;

    @Mixin
    PrimaryOption primary;

    @Option(
            names = "--port",
            required = true,
            paramLabel = "N",
            converter = Converters.Port.class,
            description = "The port that clients connect to.")
    int port;

    @Option(
            names = "--bind",
            paramLabel = "ADDRESS",
            defaultValue = "127.0.0.1",
            description = "The address to listen on. Default: ${DEFAULT-VALUE}.")
    InetAddress bind;

    @Option(
            names = "--hear",
            paramLabel = "wal|stock|both",
            converter = Converters.Hearing.class,
            description =
                    "What listeners hear: what is sent through the WAL, the primary's own NOTIFY and pg_notify(), or both. "
                            + "stock needs only an ordinary login. Default: all that the database can send.")
    @Nullable
    Hear hear;

    @Option(
            names = "--forward-notify",
            description =
                    "Let a standby's clients notify. When their transaction commits, the gateway notifies on the primary.")
    boolean forwardNotify;

    @Option(
            names = "--server",
            paramLabel = "URL",
            description = "Where clients' connections go, if not to --db: the primary, or a pooler such as PgBouncer.")
    @Nullable
    DatabaseUrl server;

    @Option(
            names = "--report-read-write",
            description =
                    "Report a standby as read-write at start-up, for clients that insist, such as PostgREST's listener.")
    boolean reportReadWrite;

    @Option(
            names = "--notify-via-wal",
            description =
                    "Send the NOTIFY statement through the WAL. Listeners that connect straight to the server stop hearing it.")
    boolean notifyViaWal;

    @Option(
            names = "--listen-only",
            description =
                    "Release each client's server connection once it has logged in and listens. It can then run only what an idle listener needs.")
    boolean listenOnly;

    @Option(
            names = "--max-logins",
            paramLabel = "N",
            defaultValue = "32",
            converter = Converters.Count.class,
            description =
                    "With --listen-only, how many clients may have a server connection at once. The others wait. Default: ${DEFAULT-VALUE}.")
    int maxLogins;

    @Option(
            names = "--databases",
            paramLabel = "NAME",
            split = ",",
            description =
                    "Serve LISTEN only in these databases and in that of --db, from the start. Default: in every database, from its first LISTEN.")
    Set<String> databases = new LinkedHashSet<>();

    @Option(
            names = "--max-databases",
            paramLabel = "N",
            defaultValue = "256",
            converter = Converters.Count.class,
            description = "How many databases that are not named may have sessions at once. Default: ${DEFAULT-VALUE}.")
    int maxDatabases;

    @Mixin
    ResumeOptions resume;

    @Mixin
    AccessOptions access;

    @Option(
            names = "--max-connections",
            paramLabel = "N",
            converter = Converters.Count.class,
            description = "Default: 1000, or 20000 with --listen-only.")
    @Nullable
    Integer maxConnections;

    @Option(
            names = "--login-timeout",
            paramLabel = "SECONDS",
            defaultValue = "60",
            converter = Converters.Count.class,
            description = "Default: ${DEFAULT-VALUE}.")
    int loginTimeout;

    @Option(
            names = "--max-message",
            paramLabel = "SIZE",
            defaultValue = "16MB",
            converter = Converters.Size.class,
            description = "The longest query text. Default: ${DEFAULT-VALUE}.")
    int maxMessage;

    @Option(
            names = "--max-lag",
            paramLabel = "SIZE",
            defaultValue = "64MB",
            converter = Converters.Size.class,
            description = "How far a listener may fall behind before it is disconnected. Default: ${DEFAULT-VALUE}.")
    int maxLag;

    @Option(
            names = "--max-staleness",
            paramLabel = "DURATION",
            defaultValue = "5min",
            converter = Converters.Limit.class,
            description = "While listeners are further behind the primary than this, fail /health, disconnect "
                    + "them and refuse LISTEN. none turns that off. Default: ${DEFAULT-VALUE}.")
    Duration maxStaleness;

    @Option(
            names = "--drain",
            paramLabel = "DURATION",
            converter = Converters.TimeSpan.class,
            description =
                    "On SIGTERM, fail /health and close the port, and then end the connections one by one over this long, each between two transactions. Default: all at once.")
    @Nullable
    Duration drain;

    @Mixin
    GapKeyOption gapKey;

    @Mixin
    MetricsOptions metrics;

    @Option(
            names = "--show-connections",
            description = "Serve /connections on the metrics port: each client's address, role, channels and lag.")
    boolean showConnections;

    @Override
    @SuppressWarnings("try") // The endpoint only has to be open.
    public Integer call() throws InterruptedException {
        if (hear == Hear.STOCK && notifyViaWal) {
            throw new ParameterException(
                    spec.commandLine(),
                    "With --hear stock, nobody here would hear what --notify-via-wal sends. Use --hear both.");
        }
        int connections = maxConnections != null ? maxConnections : listenOnly ? 20_000 : 1000;
        Limits limits = new Limits(connections, Duration.ofSeconds(loginTimeout), maxMessage, maxLag);
        SessionOptions options = new SessionOptions(
                server,
                reportReadWrite,
                notifyViaWal,
                forwardNotify,
                listenOnly ? OptionalInt.of(maxLogins) : OptionalInt.empty());
        FeedOptions feed = new FeedOptions(
                database.url,
                primary.url,
                requireNonNullElse(hear, notifyViaWal || resume.needsWal() ? Hear.BOTH : Hear.AUTO),
                maxStaleness.isZero() ? null : maxStaleness,
                gapKey.read(),
                resume.read(hear, database.url.database()));
        DatabaseChoice choice = new DatabaseChoice(
                databases.stream()
                        .map(String::strip)
                        .filter(name -> !name.isEmpty())
                        .collect(Collectors.toSet()),
                maxDatabases,
                resume.logsBeside(database.url.database()));
        try (Termination termination = new Termination(requireNonNullElse(drain, Duration.ZERO));
                Gateway gateway = new Gateway(feed, choice, access.access(), limits, options);
                Endpoint endpoint = metrics.serve(
                        GatewayMetrics.of(gateway), showConnections ? new ConnectionsPage(gateway) : null)) {
            gateway.onFailure(termination::wake);
            gateway.start(new InetSocketAddress(bind, port));
            termination.await();
            gateway.requireNoFailure();
            if (drain != null) {
                gateway.drain(drain);
            }
        }
        return 0;
    }
}
