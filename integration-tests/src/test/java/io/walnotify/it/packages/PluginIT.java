package io.walnotify.it.packages;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.KafkaRelease;
import java.io.IOException;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

class PluginIT {
    @Test
    void theZipHoldsNothingThatTheWorkerBrings() throws IOException {
        try (ZipFile zip = new ZipFile(Checkout.connectorZip().toFile())) {
            assertThat(zip.stream()
                            .map(ZipEntry::getName)
                            .filter(name -> name.endsWith(".jar"))
                            .map(name -> name.replaceAll(".*/|-\\d.*", "")))
                    .containsExactlyInAnyOrder(
                            "walnotify-connector",
                            "walnotify-replay",
                            "postgresql",
                            "jackson-databind",
                            "jackson-core",
                            "jackson-annotations",
                            "bcpkix-jdk18on",
                            "bcprov-jdk18on",
                            "bcutil-jdk18on");
        }
    }

    @Test
    void theReadersLogLinesNameTheirConnector() {
        try (Database database = Database.installed();
                Deployment connector = Deployment.atLeastOnce(database, Map.of())) {
            Wait.withinLimit().until(() -> connector.worker().log().contains("Reading slot \"" + database.name()));

            assertThat(connector.worker().log()).contains("[" + connector.name() + "|task-0] Reading slot");
        }
    }

    @Test
    void aConnect39WorkerValidatesPublishesResumesAndExportsMetrics() throws Exception {
        ConnectWorker worker = Shared.SANDBOX.connect(
                Shared.kafka(), Shared.workerOptions().withExactlyOnce(true).withRelease(KafkaRelease.CONNECT_3_9));
        try (Database database = Database.installed();
                Deployment connector = Deployment.start(
                        Shared.kafka(), worker, Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of()))) {
            assertThat(worker.log()).contains("Kafka version: 3.9.");
            assertThat(worker.validate(
                            Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of("database.password", "wrong"))))
                    .containsOnlyKeys("database.password");
            database.send("orders", "1");
            connector.topics().await(".orders", 1);

            connector.stop();
            database.send("orders", "2", "3");
            worker.alterOffsets(connector.name(), worker.offsets(connector.name()));
            connector.resume();

            assertThat(connector.topics().valuesUntil("orders", "3")).containsExactly("1", "2", "3");
            Exporter exporter = Exporter.of(worker);
            exporter.await("walnotify_notifications_total{connector=\"" + connector.name() + "\"}", 2);
            assertThat(exporter.scrape())
                    .containsKey("kafka_connect_task_status{connector=\"" + connector.name()
                            + "\",status=\"running\",task=\"0\"}");
        } finally {
            worker.kill();
        }
    }
}
