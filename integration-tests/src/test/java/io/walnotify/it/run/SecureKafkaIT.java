package io.walnotify.it.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** One broker that demands TLS, SASL and ACLs, and that goes away. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class SecureKafkaIT {
    private static final String LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule required ";

    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);

    private final String name = RunProcess.nameOf(database);
    private final String store =
            Shared.SANDBOX.directory().resolve(name + ".p12").toString();
    private final Kafka kafka = broker();

    @AfterEach
    void stopBroker() {
        kafka.kill();
    }

    @Test
    void isRefusedClearlyThenPublishesAndOutlastsAnOutage() throws Exception {
        refused(client("app", "wrong")).assertRefused("Invalid username or password", "sasl.jaas.config");
        refused(client("app", "x\" " + Postgres.PASSWORD + " \"")).assertRefused("sasl.jaas.config is malformed");
        Map<String, String> app = client("app", "${env:WALNOTIFY_PASSWORD}");
        grant(name, AclOperation.CREATE, AclOperation.WRITE);
        refused(app).assertRefused(name + "-offsets", "Read and Write");
        grant(name + "-offsets", AclOperation.READ);

        Program program;
        try (RunProcess run = RunProcess.start(RunProcess.PROPERTIES, database, kafka, app)) {
            program = run.program();
            database.send("n", "before");
            run.exporter().await("walnotify_notifications_total", 1);

            kafka.kill();
            database.send("n", "during");
            run.exporter().awaitHealth("503 Kafka is not serving");
            run.exporter().awaitAbove("walnotify_lag_seconds", 5);
            String written = database.query("SELECT pg_current_wal_lsn()");
            kafka.start();
            run.exporter().awaitHealth("200 ok");
            database.send("n", "after");
            assertThat(consume(3)).containsExactly("before", "during", "after");
            Wait.withinLimit()
                    .until(() -> "t"
                            .equals(database.query("SELECT confirmed_flush_lsn >= '" + written
                                    + "' FROM pg_replication_slots WHERE slot_name = '" + name + "'")));

            assertThat(program.stderr()).containsOnlyOnce("no broker answers").containsOnlyOnce("is back");

            kafka.freeze();
            database.send("n", "unanswered");
            run.exporter().awaitAbove("walnotify_unacknowledged_records", 0);
        }
        assertThat(program.stderr()).contains("Stopping without an answer");
        assertThat(program.stderr().lines()).hasSizeLessThan(10);
    }

    @Test
    void aGatewayReadsTheLogTopicWithAConsumersSettingsAndReadAlone(@TempDir Path folder) throws Exception {
        Map<String, String> settings = new HashMap<>(client("admin", "admin"));
        settings.put("log.topic.enabled", "true");
        Path file = Files.write(
                folder.resolve("kafka.properties"),
                client("app", Postgres.PASSWORD).entrySet().stream()
                        .map(Object::toString)
                        .toList());
        String[] options = {
            "--kafka=" + kafka.bootstrapServers(), "--kafka-topic=" + name + "-log", "--kafka-config=" + file
        };
        try (RunProcess run = RunProcess.start(RunProcess.PROPERTIES, database, kafka, settings)) {
            Cli.run(Stream.concat(Stream.of("gateway", "--port=0", "--db=" + database.uri()), Stream.of(options))
                            .toArray(String[]::new))
                    .assertFailed(1, "Describe and Read");
            grant(name + "-log", AclOperation.READ);

            try (RunningGateway gateway = RunningGateway.start(database.uri(), options);
                    Client listener = gateway.connect().execute("LISTEN n")) {
                database.send("n", "secure");
                assertThat(listener.awaitHeard(1).get(0).getParameter()).isEqualTo("secure");
                run.exporter().await("walnotify_notifications_total", 1);
            }
        }
    }

    private RunProcess refused(Map<String, String> settings) {
        return RunProcess.launch(RunProcess.PROPERTIES, database, kafka.bootstrapServers(), settings);
    }

    private Kafka broker() {
        String keytool =
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
        Shared.SANDBOX.run(
                "keytool",
                List.of(
                        keytool,
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=kafka",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        store,
                        "-storepass",
                        "changeit"),
                Map.of());
        return Shared.SANDBOX.kafka(Map.ofEntries(
                Map.entry("listener.security.protocol.map", "PLAINTEXT:SASL_SSL,CONTROLLER:PLAINTEXT"),
                Map.entry("inter.broker.listener.name", "PLAINTEXT"),
                Map.entry("sasl.enabled.mechanisms", "PLAIN"),
                Map.entry("sasl.mechanism.inter.broker.protocol", "PLAIN"),
                Map.entry(
                        "listener.name.plaintext.plain.sasl.jaas.config",
                        LOGIN + "username=admin password=admin user_admin=admin user_app=\"" + Postgres.PASSWORD
                                + "\";"),
                Map.entry("ssl.keystore.location", store),
                Map.entry("ssl.keystore.password", "changeit"),
                Map.entry("ssl.truststore.location", store),
                Map.entry("ssl.truststore.password", "changeit"),
                Map.entry("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
                Map.entry("super.users", "User:admin;User:ANONYMOUS")));
    }

    private Map<String, String> client(String user, String password) {
        return Map.of(
                "bootstrap.servers",
                kafka.bootstrapServers(),
                "security.protocol",
                "SASL_SSL",
                "sasl.mechanism",
                "PLAIN",
                "sasl.jaas.config",
                LOGIN + "username=\"" + user + "\" password=\"" + password + "\";",
                "ssl.truststore.location",
                store,
                "ssl.truststore.password",
                "changeit");
    }

    private void grant(String prefix, AclOperation... operations) throws Exception {
        List<AclBinding> rights = Stream.of(operations)
                .map(operation -> new AclBinding(
                        new ResourcePattern(ResourceType.TOPIC, prefix, PatternType.PREFIXED),
                        new AccessControlEntry("User:app", "*", operation, AclPermissionType.ALLOW)))
                .toList();
        try (Admin admin = Admin.create(new HashMap<String, Object>(client("admin", "admin")))) {
            admin.createAcls(rights).all().get();
            Wait.withinLimit()
                    .until(() -> admin.describeAcls(AclBindingFilter.ANY)
                            .values()
                            .get()
                            .containsAll(rights));
        }
    }

    private List<String> consume(int count) {
        List<String> values = new ArrayList<>();
        try (var consumer = new KafkaConsumer<>(
                new HashMap<String, Object>(client("admin", "admin")),
                new StringDeserializer(),
                new StringDeserializer())) {
            consumer.assign(List.of(new TopicPartition(name + ".n", 0)));
            consumer.seekToBeginning(consumer.assignment());
            Wait.withinLimit().until(() -> {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> values.add(record.value()));
                return values.size() >= count;
            });
        }
        return values;
    }
}
