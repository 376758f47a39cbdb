package io.walnotify.sandbox;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.jspecify.annotations.Nullable;

/** A KRaft broker, which is its own controller unless it is made to be killed. It creates no topics by itself, and keeps its port across restarts. */
public final class Kafka implements AutoCloseable {
    private final String address = Ports.HOST + ":" + Ports.next();
    private final Path data;
    private final Server server;
    private final @Nullable Server controller;

    Kafka(Workspace workspace, Map<String, String> overrides, List<String> jvmOptions, boolean separateController) {
        var jvm = new KafkaJvm(workspace, "kafka", KafkaRelease.CURRENT);
        data = jvm.folder().resolve("data");
        var settings = settings(address, data);
        settings.putAll(workspace.tuning().kafkaSettings());
        settings.putAll(overrides);
        Uuid cluster = Uuid.randomUuid();
        controller = separateController ? splitOffController(workspace, settings, cluster) : null;
        server = node("Kafka on " + address, workspace, jvm, settings, cluster, jvmOptions);
    }

    /** Starts a controller, and changes the settings to those of a broker that uses it. */
    private static Server splitOffController(Workspace workspace, Map<String, String> settings, Uuid cluster) {
        var jvm = new KafkaJvm(workspace, "controller", KafkaRelease.CURRENT);
        String quorum = Ports.HOST + ":" + Ports.next();
        settings.put("controller.quorum.voters", "2@" + quorum);
        var own = new HashMap<>(settings);
        own.putAll(Map.of(
                "node.id",
                "2",
                "process.roles",
                "controller",
                "listeners",
                "CONTROLLER://" + quorum,
                "log.dirs",
                jvm.folder().resolve("data").toString()));
        settings.put("process.roles", "broker");
        settings.compute("listeners", (name, both) -> both.replaceFirst(",CONTROLLER:.*", ""));
        Server controller =
                node("Kafka's controller", workspace, jvm, own, cluster, List.of("-XX:TieredStopAtLevel=1"));
        controller.start(() -> true);
        return controller;
    }

    private static Server node(
            String name,
            Workspace workspace,
            KafkaJvm jvm,
            Map<String, String> settings,
            Uuid cluster,
            List<String> jvmOptions) {
        String file = jvm.settingsFile(settings);
        var format = jvm.command(
                List.of("-XX:TieredStopAtLevel=1"),
                "kafka.tools.StorageTool",
                "format",
                "--cluster-id=" + cluster,
                "--config=" + file);
        workspace.run("kafka-storage", format, Map.of());
        var command = jvm.command(jvmOptions, "kafka.Kafka", file);
        return new Server(name, () -> workspace.launch("kafka", command, Map.of(), Signal.KILL));
    }

    public String bootstrapServers() {
        return address;
    }

    public long pid() {
        return server.program().pid();
    }

    /** It has a folder of log segments for each partition. */
    public Path dataDirectory() {
        return data;
    }

    /** A consumer of committed records from the earliest on, for the caller to assign partitions to and to close. */
    public KafkaConsumer<String, String> consumer() {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers", address,
                "isolation.level", "read_committed",
                "auto.offset.reset", "earliest",
                "allow.auto.create.topics", "false",
                "metadata.max.age.ms", "500",
                "fetch.max.wait.ms", "100");
        return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
    }

    /** An admin client, for the caller to close. */
    public Admin admin() {
        return Admin.create(Map.<String, Object>of("bootstrap.servers", address));
    }

    /** Starts the broker and waits until it serves clients. */
    public void start() {
        Server separate = controller;
        if (separate != null) {
            separate.await("fence the broker", () -> {
                String log = separate.log();
                return log.lastIndexOf("Fencing broker 1") >= log.lastIndexOf("broker 1 to unfence has been granted");
            });
        }
        server.start(() -> server.program().stdout().contains("Kafka Server started"));
    }

    /** A controlled shutdown. Returns when it is complete. */
    public void stop() {
        server.stop(Signal.TERM);
    }

    /** A crash, by SIGKILL. */
    public void kill() {
        server.program().kill();
    }

    /** A hang, by SIGSTOP: connections stay open and get no answer. */
    public void freeze() {
        server.program().freeze();
    }

    public void thaw() {
        server.program().thaw();
    }

    /** The broker's log at INFO level, over all starts. */
    public String log() {
        return server.log();
    }

    /** Kills the broker, and its controller if that is a process of its own. */
    @Override
    public void close() {
        kill();
        if (controller != null) {
            controller.program().kill();
        }
    }

    private static Map<String, String> settings(String address, Path data) {
        String controller = Ports.HOST + ":" + Ports.next();
        var settings = new HashMap<String, String>();
        settings.put("node.id", "1");
        settings.put("process.roles", "broker,controller");
        settings.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
        settings.put("controller.listener.names", "CONTROLLER");
        settings.put("controller.quorum.voters", "1@" + controller);
        settings.put("log.dirs", data.toString());
        settings.put("auto.create.topics.enable", "false");

        settings.put("offsets.topic.num.partitions", "1");
        settings.put("offsets.topic.replication.factor", "1");
        settings.put("transaction.state.log.num.partitions", "1");
        settings.put("transaction.state.log.replication.factor", "1");
        settings.put("transaction.state.log.min.isr", "1");
        settings.put("log.cleaner.dedupe.buffer.size", Integer.toString(8 << 20));

        settings.put("group.initial.rebalance.delay.ms", "0");
        settings.put("group.min.session.timeout.ms", "1000");
        // A killed broker cannot register again until its old session has expired.
        settings.put("broker.session.timeout.ms", "4000");
        settings.put("broker.heartbeat.interval.ms", "500");
        return settings;
    }
}
