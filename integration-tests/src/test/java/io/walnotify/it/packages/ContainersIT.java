package io.walnotify.it.packages;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Runs the services of docker-compose.yml as processes. What their images would do by themselves is done here. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class ContainersIT {
    private final Path folder = Shared.SANDBOX.newPostgresFolder("containers");
    private final ComposeFile compose = new ComposeFile(folder);
    private final Deque<Program> programs = new ArrayDeque<>();
    private final int major = majorOfBaseBackup();

    ContainersIT() throws IOException {}

    @AfterEach
    void stop() {
        for (Program program : programs) {
            program.terminate();
            program.awaitExit(Wait.LIMIT);
        }
    }

    @Test
    void portsArePublishedOnLoopbackAndEveryServerHasAHealthCheck() {
        assertThat(compose.services().valueStream().filter(service -> service.has("ports")))
                .hasSize(5)
                .allSatisfy(service -> {
                    assertThat(service.get("ports"))
                            .isNotEmpty()
                            .allMatch(port -> port.asText().startsWith("127.0.0.1:"));
                    assertThat(service.at("/healthcheck/test/0").asText()).isEqualTo("CMD");
                });
    }

    @Test
    void aNotificationReachesKafkaAndAListenerOnTheStandby() throws Exception {
        Program kafka = startKafka();
        startPrimary();
        awaitHealthy("kafka", kafka);
        Shared.SANDBOX.run(
                "unzip",
                List.of(
                        "sh",
                        "-c",
                        "cd \"$0\" && jar -xf \"$1\"",
                        createFolder("/opt/plugins"),
                        Checkout.connectorZip().toString()),
                Map.of());
        Program connect = start("connect");
        Cli.finish(start("install")).assertSucceeded();

        Program standby = startPostgres("standby");
        standby.interrupt();
        standby.awaitExit(Wait.LIMIT);
        startPostgres("standby");
        awaitHealthy("gateway", start("gateway"));
        awaitHealthy("connect", connect);
        for (int time = 0; time < 2; time++) {
            assertThat(Cli.finish(start("register")).assertSucceeded()).contains("Connector walnotify is running");
        }

        try (Client writer = connectTo("primary:5432");
                Client listener = connectTo("127.0.0.1:6432").execute("LISTEN orders")) {
            Wait.withinLimit().until(() -> connect.stdout().contains("Reading slot"));
            writer.execute("NOTIFY orders, 'hello'");
            assertThat(listener.awaitHeard(1).get(0).getParameter()).isEqualTo("hello");
            assertThat(listener.query("SELECT pg_is_in_recovery()")).isEqualTo("t");
            assertThat(writer.query("SELECT plugin FROM pg_replication_slots WHERE slot_name = 'walnotify'"))
                    .isEqualTo("walnotify");
            assertThat(firstValueOf("walnotify.orders")).isEqualTo("hello");
        }
    }

    private Program startKafka() {
        String settings = compose.mountedAt("kafka", "/mnt/shared/config/server.properties");
        Shared.SANDBOX.run(
                "format",
                Shared.SANDBOX.kafkaCommand(
                        "kafka.tools.StorageTool",
                        "format",
                        "--cluster-id=" + Uuid.randomUuid(),
                        "--config=" + settings),
                Map.of());
        return keep(Shared.SANDBOX.launch("kafka", Shared.SANDBOX.kafkaCommand("kafka.Kafka", settings), Map.of()));
    }

    private void startPrimary() {
        Map<String, String> environment = postgresEnvironment("primary");
        String initdb =
                "echo \"$POSTGRES_PASSWORD\" >\"$PGDATA.password\" && initdb -U postgres --pwfile=\"$PGDATA.password\" -E UTF8 --no-sync";
        Cli.finish(Shared.SANDBOX.launchAsPostgres(major, "initdb", List.of("sh", "-c", initdb), environment))
                .assertSucceeded();
        startPostgres("primary");
        String database = environment.get("POSTGRES_DB");
        Shared.SANDBOX.run(
                "psql",
                List.of(
                        "psql",
                        "-X",
                        "-v",
                        "ON_ERROR_STOP=1",
                        "-h",
                        folder.toString(),
                        "-U",
                        "postgres",
                        "-c",
                        "CREATE DATABASE " + database,
                        "-c",
                        "\\connect " + database,
                        "-f",
                        compose.mountedAt("primary", "/docker-entrypoint-initdb.d/")),
                environment);
    }

    private Program startPostgres(String service) {
        List<String> command = new ArrayList<>(compose.command(service));
        command.addAll(
                List.of("-k", folder.toString(), "-c", "dynamic_library_path=" + Shared.SANDBOX.modulePath(major)));
        return awaitHealthy(
                service, keep(Shared.SANDBOX.launchAsPostgres(major, service, command, postgresEnvironment(service))));
    }

    private Map<String, String> postgresEnvironment(String service) {
        Map<String, String> environment = compose.environment(service);
        environment.put("PGDATA", folder.resolve(service).toString());
        environment.put("PGPORT", compose.localize(service + ":5432").split(":")[1]);
        return environment;
    }

    private Program start(String service) {
        List<String> command = new ArrayList<>(compose.command(service));
        if (command.get(0).equals("walnotify")) {
            command.set(0, Checkout.launcher().toString());
        } else if (command.get(0).equals("connect-distributed.sh")) {
            command = Shared.SANDBOX.kafkaCommand("org.apache.kafka.connect.cli.ConnectDistributed", command.get(1));
        }
        return keep(Shared.SANDBOX.launch(service, command, compose.environment(service)));
    }

    private Program keep(Program program) {
        programs.push(program);
        return program;
    }

    private Program awaitHealthy(String service, Program program) {
        Wait.withinLimit().pollInterval(Duration.ofMillis(250)).until(() -> {
            assertThat(program.isAlive())
                    .as(() -> service + " has ended: " + program.stdout() + program.stderr())
                    .isTrue();
            return Shared.SANDBOX
                            .launch("health", compose.healthCheck(service), Map.of())
                            .awaitExit(Wait.LIMIT)
                    == 0;
        });
        return program;
    }

    private String createFolder(String path) throws IOException {
        return Files.createDirectories(Path.of(compose.localize(path))).toString();
    }

    private Client connectTo(String address) throws SQLException {
        String password = compose.environment("primary").get("POSTGRES_PASSWORD");
        return new Client(DriverManager.getConnection(
                "jdbc:postgresql://" + compose.localize(address) + "/app", "postgres", password));
    }

    /** Through the listener that is published to the host. */
    private String firstValueOf(String topic) {
        Map<String, Object> settings = Map.of(
                "bootstrap.servers",
                compose.localize("127.0.0.1:9092"),
                "isolation.level",
                "read_committed",
                "auto.offset.reset",
                "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            Wait.withinLimit().until(() -> consumer.listTopics().containsKey(topic));
            consumer.assign(List.of(new TopicPartition(topic, 0)));
            return Wait.withinLimit()
                    .until(() -> consumer.poll(Duration.ofMillis(100)), records -> !records.isEmpty())
                    .iterator()
                    .next()
                    .value();
        }
    }

    /** It copies no server that is newer than itself. */
    private static int majorOfBaseBackup() {
        String version = Cli.finish(Shared.SANDBOX.launch("version", List.of("pg_basebackup", "--version"), Map.of()))
                .assertSucceeded();
        return Integer.parseInt(version.replaceFirst("(?s)\\D*(\\d+).*", "$1"));
    }
}
