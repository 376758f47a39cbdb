package io.walnotify.bench;

import io.walnotify.DatabaseUrl;
import io.walnotify.bench.load.DelayLink;
import io.walnotify.bench.load.Endpoint;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.schema.Installer;
import io.walnotify.schema.ServerModule;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.awaitility.Awaitility;
import org.jspecify.annotations.Nullable;

/** A new primary with walnotify and a table, and the other servers that a suite asks for. They end with it. */
final class Stage implements AutoCloseable {
    static final String DATABASE = "postgres";
    static final String INSERT = "INSERT INTO events (channel, payload) VALUES ($1, $2)";
    static final String STOCK = "SELECT pg_notify($1, $2)";
    static final String WAL = "SELECT walnotify.notify($1, $2)";

    private static final Map<String, String> SETTINGS =
            Map.of("max_connections", "1200", "max_wal_size", "8GB", "checkpoint_timeout", "1h");

    private static final Pattern HEAP_IN_USE = Pattern.compile("(?m)^Total +\\d+ +(\\d+)");

    /** A gateway in a process of its own. */
    record Gateway(Program program, Endpoint endpoint) implements AutoCloseable {
        @Override
        public void close() {
            program.terminate();
            program.awaitExit(Duration.ofMinutes(1));
        }
    }

    final Sandbox sandbox = Sandbox.open();
    final Method method;
    final Postgres primary;
    final Endpoint endpoint;
    private @Nullable Postgres standby;
    private @Nullable DelayLink link;
    private final Map<String, Long> parts = new HashMap<>();

    Stage(Method method, int major, boolean withModule) {
        this.method = method;
        primary = withModule ? sandbox.primaryWithModule(major, SETTINGS) : sandbox.primary(major, SETTINGS);
        Installer.install(DatabaseUrl.parse(primary.url(DATABASE)));
        if (withModule) {
            ServerModule.install(DatabaseUrl.parse(primary.url(DATABASE)));
        }
        execute("CREATE TABLE events (id bigserial PRIMARY KEY, channel text, payload text)");
        endpoint = Endpoint.of(primary, DATABASE);
        parts.put("Primary", primary.pid());
    }

    /** One statement that inserts a row and notifies. */
    static String withInsert(String notify) {
        return notify.replace("SELECT", INSERT + " RETURNING");
    }

    /** For a row's name. */
    static String functionOf(String notify) {
        return notify.replaceFirst("SELECT ([\\w.]+).*", "`$1`");
    }

    void execute(String... sql) {
        primary.execute(DATABASE, sql);
    }

    /** Starts at the first call, and has caught up. */
    Postgres standby() {
        if (standby == null) {
            standby = sandbox.standbyOf(primary);
            parts.put("Standby", standby.pid());
        }
        standby.awaitReplayOf(primary);
        return standby;
    }

    /** Starts the standby behind a link with a round trip of 1 ms, and has every commit wait for it. */
    void startSynchronousStandby() throws IOException {
        link = new DelayLink(primary.port(), Duration.ofMillis(1));
        standby = sandbox.standbyOf(
                primary,
                "far",
                Map.of(
                        "primary_conninfo",
                        "host=127.0.0.1 port=" + link.port() + " user=postgres password=" + Postgres.PASSWORD
                                + " application_name=far"));
        parts.put("Standby", standby.pid());
        primary.set("synchronous_standby_names", "far");
        await(() -> "sync"
                .equals(primary.query(
                        DATABASE, "SELECT sync_state FROM pg_stat_replication WHERE application_name = 'far'")));
    }

    List<Postgres> servers() {
        return Stream.concat(Stream.of(primary), Stream.ofNullable(standby)).toList();
    }

    /** The first process of each part of the system, by the part's name. Some may have ended. */
    Map<String, Long> parts() {
        return parts;
    }

    /** On the standby, with no option that bears on what it hears. */
    Gateway gatewayWithDefaults() {
        return launchGateway(standby(), "-Xmx512m", List.of());
    }

    Gateway gateway(String... options) {
        return gatewayWith("-Xmx512m", options);
    }

    Gateway gatewayWith(String heap, String... options) {
        return startGateway(standby(), heap, options);
    }

    Gateway gatewayOnPrimary(String... options) {
        return startGateway(primary, "-Xmx512m", options);
    }

    /** It hears the WAL alone, unless the options say otherwise. */
    Gateway startGateway(Postgres server, String heap, String... options) {
        List<String> all = new ArrayList<>(List.of(options));
        if (all.stream().noneMatch(option -> option.startsWith("--hear"))) {
            all.add("--hear=wal");
        }
        return launchGateway(server, heap, all);
    }

    private Gateway launchGateway(Postgres server, String heap, List<String> options) {
        int port = sandbox.freePort();
        List<String> command = new ArrayList<>(List.of(
                Checkout.launcher().toString(),
                "gateway",
                "--port=" + port,
                "--db=" + server.url(DATABASE),
                "--primary=" + primary.url(DATABASE),
                "--max-connections=20000"));
        command.addAll(options);
        Program program = sandbox.launch(
                "gateway", command, Map.of("JAVA_OPTS", heap + " " + String.join(" ", method.jvmOptions())));
        await(() -> !program.isAlive() || program.stderr().contains("Serving LISTEN"));
        if (!program.isAlive()) {
            throw new IllegalStateException("The gateway did not start: " + program.stderr());
        }
        parts.put("Gateway", program.pid());
        return new Gateway(program, endpoint.at(port));
    }

    /** What is reachable, as a class histogram counts it. */
    long heapInUse(Gateway gateway) {
        Program jcmd = sandbox.launch(
                "jcmd",
                List.of(javaTool("jcmd"), Long.toString(gateway.program().pid()), "GC.class_histogram"),
                Map.of());
        jcmd.awaitExit(Duration.ofMinutes(1));
        return Long.parseLong(HEAP_IN_USE
                .matcher(jcmd.stdout())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1));
    }

    static String javaTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    static void await(Callable<Boolean> condition) {
        Awaitility.await()
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(2))
                .atMost(Duration.ofMinutes(5))
                .until(condition);
    }

    @Override
    public void close() throws IOException {
        sandbox.close();
        if (link != null) {
            link.close();
        }
    }
}
