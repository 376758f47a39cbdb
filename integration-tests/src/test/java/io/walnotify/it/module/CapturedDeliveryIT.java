package io.walnotify.it.module;

import static io.walnotify.it.module.CaptureServer.PRIMARY;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** What Kafka and a resuming listener get, behind a gateway that has a gap key. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class CapturedDeliveryIT {
    private static final String LISTEN = "SET walnotify.payload = 'envelope'; SET walnotify.since = '%s'; LISTEN c";

    @Test
    void unplannedCallsAndLongPayloadsReachBothOnTheReleasedSchema(@TempDir Path folder) throws IOException {
        Database database = Database.installed(PRIMARY);
        try (InputStream golden = getClass().getResourceAsStream("/golden/module-1.sql")) {
            database.execute(new String(golden.readAllBytes(), UTF_8));
        }
        database.execute(
                "ALTER DATABASE " + database.name() + " SET walnotify.capture = wal",
                "CREATE TABLE t (p text CHECK (pg_notify('c', p)::text = ''), d text DEFAULT pg_notify('c', 'default')::text)");
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of());
                RunningGateway gateway = startWithGapKey(database, folder)) {
            String since = sendFirst(database, gateway);
            database.execute(
                    "COPY t (p) FROM PROGRAM 'echo check'",
                    "SET walnotify.max_payload_size = '100kB'",
                    "SELECT pg_notify('c', repeat('x', 100000))");

            try (Client listener = gateway.connect().execute(LISTEN.formatted(since))) {
                assertThat(awaitField(listener, 3, "payload")).containsExactly("default", "check", "x".repeat(100_000));
            }
            assertThat(connector.topics().await(".c", 4))
                    .extracting(ConsumerRecord::value)
                    .containsExactly("before", "default", "check", "x".repeat(100_000));
        }
    }

    @Test
    void bothAreToldOfAPayloadWithNoUtf8Form(@TempDir Path folder) throws IOException {
        Database database = Database.empty(PRIMARY, "WIN1252").install().capture("wal");
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of());
                RunningGateway gateway = startWithGapKey(database, folder);
                WireClient listener = WireClient.login(gateway.port(), database.name())) {
            String since = sendFirst(database, gateway);
            database.execute("NOTIFY c, E'\\201'", "NOTIFY c, 'after'");

            listener.send(Wire.query(LISTEN.formatted(since)));
            List<String> warnings = new ArrayList<>();
            for (Message reply = listener.read(); reply.type() != 'A'; reply = listener.read()) {
                if (reply.type() == 'N') {
                    warnings.add(Backend.field(reply, 'M'));
                }
            }
            assertThat(warnings).last().asString().contains("unverified gap marker", "no UTF-8 form");
            assertThat(connector.topics().await("-rejected", 1).get(0).value()).contains("\"gap\"", "no UTF-8 form");
        }
    }

    private static RunningGateway startWithGapKey(Database database, Path folder) throws IOException {
        Path key = Files.writeString(folder.resolve("gap.key"), "5e".repeat(32));
        return RunningGateway.start(database.uri(), "--history", "1h", "--gap-key", key.toString());
    }

    /** Returns the id to resume after. */
    private static String sendFirst(Database database, RunningGateway gateway) {
        try (Client listener = gateway.connect().execute(LISTEN.formatted(""))) {
            database.execute("NOTIFY c, 'before'");
            return awaitField(listener, 1, "id").get(0);
        }
    }

    private static List<String> awaitField(Client listener, int count, String field) {
        return listener.awaitHeard(count).stream()
                .map(heard -> Subscription.json(heard.getParameter()).get(field).asText())
                .toList();
    }
}
