package io.walnotify.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The dashboard and the alert rules in config/, in a real Prometheus that scrapes a connector, a gateway and postgres_exporter. */
@Tag("clients")
class MonitoringIT {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Path PROGRAMS = Checkout.root().resolve("integration-tests/target/debian/usr/bin");
    private static final Path CONFIG = Checkout.root().resolve("config");

    @TempDir
    private Path folder;

    @AutoClose
    private final Database database = Database.installed();

    private final Exporter prometheus = new Exporter();
    private final List<Program> started = new ArrayList<>();

    @AfterEach
    void stopPrograms() {
        started.forEach(Program::kill);
    }

    @Test
    void everyPanelHasDataAndAStoppedConnectorRaisesAnAlert() throws IOException {
        List<String> queries =
                JSON.readTree(CONFIG.resolve("dashboard.json").toFile()).findValuesAsText("expr");
        String alert = "ALERTS{alertname=\"WalnotifySlotUnread\", slot_name=\"" + RunProcess.nameOf(database) + "\"}";
        Exporter ofGateway = new Exporter();
        try (RunningGateway gateway = RunningGateway.start(database.uri(), ofGateway.option());
                RunProcess run = RunProcess.start(RunProcess.PROPERTIES, database, Shared.kafka(), Map.of())) {
            startPrometheus(ofGateway, run.exporter(), startPostgresExporter());

            assertThat(queries)
                    .isNotEmpty()
                    .allSatisfy(query ->
                            awaitSeries(query.replace("$instance", ".+").replace("$__rate_interval", "1m")));
            assertThat(series(alert)).isEmpty();
        }

        awaitSeries(alert);
    }

    private Exporter startPostgresExporter() {
        String role = database.newRole("IN ROLE pg_monitor");
        // Its driver refuses the sandbox's quick hashes.
        database.execute("SET scram_iterations = 4096; ALTER ROLE " + role + " PASSWORD '" + role + "'");
        Exporter exporter = new Exporter();
        Program program = start(
                "prometheus-postgres-exporter",
                exporter,
                Map.of("DATA_SOURCE_NAME", database.uri(role) + "?sslmode=disable"),
                "--disable-settings-metrics");
        Wait.withinLimit()
                .ignoreException(CompletionException.class)
                .until(() -> !exporter.get("/").isEmpty());
        assertThat(exporter.names()).as(program::stderr).contains("pg_replication_slots_active");
        return exporter;
    }

    private void startPrometheus(Exporter gateway, Exporter connector, Exporter postgres) throws IOException {
        Path settings = Files.writeString(folder.resolve("prometheus.yml"), """
                global: {scrape_interval: 1s, evaluation_interval: 1s}
                rule_files: ['%s']
                scrape_configs:
                  - job_name: walnotify
                    static_configs: [{targets: ['127.0.0.1:%d', '127.0.0.1:%d']}]
                  - job_name: postgres
                    static_configs: [{targets: ['127.0.0.1:%d']}]
                """.formatted(
                        CONFIG.resolve("alerts.yml"), gateway.port(), connector.port(), postgres.port()));
        Program server = start(
                "prometheus",
                prometheus,
                Map.of(),
                "--config.file=" + settings,
                "--storage.tsdb.path=" + folder.resolve("data"));
        Wait.withinLimit().until(() -> server.stderr().contains("Server is ready"));
    }

    private Program start(String name, Exporter at, Map<String, String> environment, String... options) {
        List<String> command = new ArrayList<>(
                List.of(PROGRAMS.resolve(name).toString(), "--web.listen-address=127.0.0.1:" + at.port()));
        command.addAll(List.of(options));
        Program program = Shared.SANDBOX.launch(name, command, environment);
        started.add(program);
        return program;
    }

    private void awaitSeries(String query) {
        Wait.withinLimit()
                .pollInterval(Duration.ofMillis(100))
                .untilAsserted(() -> assertThat(series(query)).as(query).isNotEmpty());
    }

    private JsonNode series(String query) throws IOException {
        String reply = prometheus.get("/api/v1/query?query=" + URLEncoder.encode(query, UTF_8));
        assertThat(reply).as(query).startsWith("200 ");
        return JSON.readTree(reply.substring(4)).at("/data/result");
    }
}
