package io.walnotify.sandbox;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Starts servers on loopback and owns them. Each method returns when its server is ready, and any thread may call
 * any of them, so servers can start in parallel.
 *
 * <p>No process, file or shared memory outlives the sandbox, whether it is closed or the JVM ends first.
 */
public final class Sandbox implements AutoCloseable {
    private static final int LATEST_MAJOR = 18;

    private final Workspace workspace;
    private final Thread shutdownHook;
    private final Map<Integer, PostgresInstallation> installations = new ConcurrentHashMap<>();
    private final AtomicInteger standbys = new AtomicInteger();

    private Sandbox(Tuning tuning) {
        workspace = new Workspace(tuning);
        shutdownHook = new Thread(workspace::close, "sandbox-shutdown");
    }

    public static Sandbox open() {
        return open(Tuning.STOCK);
    }

    public static Sandbox open(Tuning tuning) {
        var sandbox = new Sandbox(tuning);
        Runtime.getRuntime().addShutdownHook(sandbox.shutdownHook);
        return sandbox;
    }

    /** The version in {@code WALNOTIFY_PG_BIN}, else the system property {@code walnotify.postgres}, else 18. */
    public static int defaultMajor() {
        return PostgresInstallation.fromEnvironment()
                .map(PostgresInstallation::major)
                .orElseGet(() -> Integer.getInteger("walnotify.postgres", LATEST_MAJOR));
    }

    /** Whether servers of this version can be started here. The build does not find each for every platform. */
    public static boolean has(int major) {
        return defaultMajor() == major
                || Files.exists(Checkout.built("sandbox/target/postgres").resolve(major + ".jar"));
    }

    /** A temporary folder that goes with the sandbox. Programs start in it. */
    public Path directory() {
        return workspace.root();
    }

    /** A loopback port that is never handed out again, and that no outgoing connection will take. */
    public int freePort() {
        return Ports.next();
    }

    public Postgres primary() {
        return primary(Map.of());
    }

    public Postgres primary(Map<String, String> settings) {
        return primary(defaultMajor(), settings);
    }

    /** A new cluster in UTF8 with the C locale and {@code wal_level=logical}, unless the settings say otherwise. */
    public Postgres primary(int major, Map<String, String> settings) {
        PostgresInstallation installation = installations.computeIfAbsent(major, this::install);
        var data = DataDirectory.empty(workspace, "primary");
        data.initialize(installation);
        var primary = new Postgres(installation, data, settings);
        primary.start();
        return primary;
    }

    /** Whether {@code .ci/build-module} has built the server module for this version. */
    public static boolean hasModule(int major) {
        return Files.exists(Checkout.root().resolve(moduleFile(major)));
    }

    private static String moduleFile(int major) {
        return "extension/target/" + major + "/walnotify.so";
    }

    /** A copy of the server module where the server may read it, as a value of {@code dynamic_library_path}. */
    public String modulePath(int major) {
        if (!hasModule(major)) {
            throw new SandboxException(
                    "The module is not built for PostgreSQL " + major + ". Run: .ci/build-module " + major);
        }
        Path folder = workspace.newFolder("module");
        workspace.whileOpen(() -> PostgresInstallation.handOver(Files.copy(
                Checkout.built(moduleFile(major)),
                PostgresInstallation.handOver(folder).resolve("walnotify.so"))));
        return folder + ":$libdir";
    }

    /** A primary that has loaded the module, and allows its plugin. Its standbys inherit that. */
    public Postgres primaryWithModule(int major, Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(
                Map.of("dynamic_library_path", modulePath(major), "shared_preload_libraries", "walnotify"));
        all.putAll(settings);
        Postgres primary = primary(major, all);
        if (primary.query("postgres", "SELECT current_setting('output_plugin_libraries', true)") != null) {
            primary.execute(
                    "postgres", "ALTER SYSTEM SET output_plugin_libraries = pgoutput, test_decoding, walnotify");
            primary.reload();
        }
        return primary;
    }

    public Postgres standbyOf(Postgres primary) {
        return standbyOf(primary, "standby_" + standbys.incrementAndGet(), Map.of());
    }

    /**
     * A streaming hot standby, copied while the primary runs. It has the primary's settings, but sends feedback and
     * names no synchronous standbys of its own.
     *
     * @param name its {@code application_name}, and its physical slot on the primary
     */
    public Postgres standbyOf(Postgres primary, String name, Map<String, String> settings) {
        var data = DataDirectory.empty(workspace, name);
        BaseBackup.makeStandby(primary, name, data);
        var standby = new Postgres(primary.installation(), data, settings);
        standby.start();
        return standby;
    }

    public Kafka kafka() {
        return kafka(Map.of());
    }

    public Kafka kafka(Map<String, String> settings, String... jvmOptions) {
        var kafka = new Kafka(workspace, settings, List.of(jvmOptions), false);
        kafka.start();
        return kafka;
    }

    /**
     * A broker that may be killed during transactions. It has a controller of its own, and starts again only once that has
     * fenced it. Otherwise it can finish a commit while it is losing its partitions, skip the markers, and hang the transaction.
     */
    public Kafka kafkaToKill(Map<String, String> settings, String... jvmOptions) {
        var kafka = new Kafka(workspace, settings, List.of(jvmOptions), true);
        kafka.start();
        return kafka;
    }

    public ConnectWorker connect(Kafka kafka, ConnectWorker.Options options) {
        var worker = new ConnectWorker(workspace, kafka, options);
        worker.start();
        return worker;
    }

    /** Starts any other program, in this JVM's environment less its {@code PG*} variables, plus {@code env}. */
    public Program launch(String name, List<String> command, Map<String, String> env) {
        return workspace.launch(name, command, env, Signal.TERM);
    }

    /** Starts a program as the user that PostgreSQL runs as, with that version's programs first on the PATH. */
    public Program launchAsPostgres(int major, String name, List<String> command, Map<String, String> env) {
        var environment = new HashMap<>(DataDirectory.ENVIRONMENT);
        environment.putAll(env);
        List<String> wrapped =
                installations.computeIfAbsent(major, this::install).withPath(command);
        return workspace.launch(name, wrapped, environment, Signal.QUIT);
    }

    /** A new folder in which that user can write. */
    public Path newPostgresFolder(String name) {
        return DataDirectory.empty(workspace, name).path();
    }

    /** The command line of one of Kafka's programs, for {@link #launch}. */
    public List<String> kafkaCommand(String mainClass, String... arguments) {
        return new KafkaJvm(workspace, "kafka", KafkaRelease.CURRENT).command(List.of(), mainClass, arguments);
    }

    /** Runs a program as {@link #launch} does, to its end. Throws with its output unless it succeeds. */
    public void run(String name, List<String> command, Map<String, String> env) {
        workspace.run(name, command, env);
    }

    /** False from the moment that closing begins, by {@link #close} or by the JVM's shutdown. */
    public boolean isOpen() {
        return workspace.isOpen();
    }

    @Override
    public void close() {
        workspace.close();
        try {
            Runtime.getRuntime().removeShutdownHook(shutdownHook);
        } catch (IllegalStateException shuttingDown) {
            // The hook has run or is about to, and closing twice is harmless.
        }
    }

    private PostgresInstallation install(int major) {
        return PostgresInstallation.fromEnvironment()
                .filter(installation -> installation.major() == major)
                .orElseGet(() -> PostgresInstallation.unpack(major, workspace));
    }
}
