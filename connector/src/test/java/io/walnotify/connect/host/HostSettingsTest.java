package io.walnotify.connect.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HostSettingsTest {
    private static final Worker UNKNOWN = new Worker(Worker.Kind.OTHER, Map.of());

    @Test
    void aWorkersFileIsFoundThoughItsPathHasSpaces(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("my worker.properties"), "bootstrap.servers=kafka:9092\n");

        assertThat(Worker.startedBy("org.apache.kafka.connect.cli.ConnectStandalone " + file + " connector.json"))
                .isEqualTo(new Worker(Worker.Kind.STANDALONE, Map.of("bootstrap.servers", "kafka:9092")));
        assertThat(Worker.startedBy("com.example.Main " + file)).isEqualTo(UNKNOWN);
    }

    @Test
    void kafkaIsAskedWithTheProducersLoginAndNoOther() {
        Worker worker = distributed(Map.of(
                "bootstrap.servers", "kafka:9092",
                "sasl.jaas.config", "the worker's own",
                "config.providers", "env",
                "producer.sasl.mechanism", "PLAIN",
                "producer.ssl.key.password", "${env:KEY}",
                "producer.linger.ms", "7"));
        Map<String, String> config = Map.of(
                "producer.override.sasl.mechanism", "SCRAM-SHA-512",
                "host.producer.override.bootstrap.servers", "not under the worker's policy");

        assertThat(new HostSettings(config, worker).admin())
                .hasValue(Map.of(
                        "bootstrap.servers", "kafka:9092",
                        "config.providers", "env",
                        "sasl.mechanism", "SCRAM-SHA-512",
                        "ssl.key.password", "${env:KEY}"));
        assertThat(new HostSettings(Map.of(), UNKNOWN).admin()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "required,  4.4.0, ,      ,       ,       60000",
        "required,  4.4.0, 60000, ,       ,",
        "required,  4.4.0, 60000, 0,      ,       60000",
        "required,  4.4.0, ,      60000,  900000, 900000",
        "required,  4.4.0, ,      900000, 900000,",
        "required,  3.9.1, ,      0,      ,",
        "requested, 4.4.0, ,      0,      ,"
    })
    void aLingerMustOutlastTheTransaction(
            String support, String client, String workers, String linger, String timeout, String advised) {
        var config = new HashMap<>(Map.of("exactly.once.support", support));
        config.put("producer.override.linger.ms", linger);
        config.put("producer.override.transaction.timeout.ms", timeout);
        Worker worker = distributed(workers == null ? Map.of("group.id", "a") : Map.of("producer.linger.ms", workers));

        assertThat(ExactlyOnceCheck.run(new HostSettings(config, worker), client)
                        .map(problem -> problem.message().replaceAll(".*linger.ms to (\\d+).*", "$1"))
                        .orElse(null))
                .isEqualTo(advised);
    }

    @Test
    void aLingerThatCannotBeKnownIsNotRefused() {
        assertThat(ExactlyOnceCheck.run(new HostSettings(Map.of("exactly.once.support", "required"), UNKNOWN)))
                .isEmpty();
    }

    @Test
    void aLongLingerIsRefusedWhereNoCommitEndsIt() {
        Map<String, String> config = Map.of("producer.override.linger.ms", "900000");

        assertThat(ExactlyOnceCheck.run(new HostSettings(config, distributed(Map.of("group.id", "a")))))
                .map(Problem::setting)
                .hasValue("producer.override.linger.ms");
        assertThat(ExactlyOnceCheck.run(
                        new HostSettings(config, distributed(Map.of("exactly.once.source.support", "enabled")))))
                .isEmpty();
    }

    @Test
    void aTaskThatIsGivenNoTransactionsDoesNotStartIfTheyAreRequired() {
        var host = new HostSettings(
                Map.of("exactly.once.support", "required", "transaction.boundary", "connector"), UNKNOWN);

        assertThatThrownBy(() -> Delivery.of(host, null)).hasMessageContaining("exactly.once.source.support=enabled");
    }

    private static Worker distributed(Map<String, String> settings) {
        return new Worker(Worker.Kind.DISTRIBUTED, settings);
    }
}
