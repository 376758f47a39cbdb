package io.walnotify.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.Test;

class KafkaTest {
    @Test
    void aWorkerJoinsTheBrokerAndAnswersOverRest() {
        try (var sandbox = Sandbox.open(Tuning.SHORT_LIVED)) {
            Kafka kafka = sandbox.kafka();
            ConnectWorker worker =
                    sandbox.connect(kafka, ConnectWorker.Options.of().withExactlyOnce(true));

            try (var consumer = kafka.consumer()) {
                assertThat(consumer.listTopics().keySet()).anyMatch(topic -> topic.endsWith("-offset"));
            }
            assertThat(worker.taskState("absent")).isEmpty();
            assertThatThrownBy(() -> worker.deploy("unknown", Map.of("connector.class", "NoSuchConnector")))
                    .isInstanceOf(SandboxException.class)
                    .hasMessageContaining("Failed to find any class that implements Connector");
        }
    }

    @Test
    void theWorkersClassPathLendsAPluginNothing() throws Exception {
        assertThat(Files.readString(Checkout.built("sandbox/target/kafka.classpath")))
                .contains("connect-runtime-")
                .doesNotContain("/org/postgresql/", "/io/walnotify/", "/org/junit/", "/org/awaitility/");
    }
}
