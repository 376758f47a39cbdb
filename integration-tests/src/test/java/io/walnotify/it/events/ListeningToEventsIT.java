package io.walnotify.it.events;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.Notification;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Program;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.postgresql.PGNotification;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** Events as a gateway's clients and {@code tail} get them, and as a standby's clients send them. */
class ListeningToEventsIT {
    private static final String LONG = "x".repeat(100);
    private static final String LISTEN = "LISTEN c; LISTEN " + LONG;
    private static final String EVENTS =
            "SELECT walnotify.publish('c', '{\"a\":1}'::jsonb, partition => 2), walnotify.publish('c', '\\x00ff'::bytea),"
                    + " walnotify.publish('c', NULL, 'k'), walnotify.publish('" + LONG + "', 'long')";

    @AutoClose
    private final Database database = Database.installed();

    @Test
    void liveAndResumingListenersHearEachType() {
        try (RunningGateway gateway =
                RunningGateway.onStandby(database, "--history", "1min", RunningGateway.DEFAULT_HEARING)) {
            assertEachTypeIsHeard(gateway);
        }
    }

    @Test
    void soDoThoseOfAGatewayOnKafkaWhoHearNoOtherProgramsMessages() {
        try (Deployment connector =
                        Deployment.exactlyOnce(database, Map.of("log.topic.enabled", "true", "message.prefixes", "c"));
                RunningGateway gateway = RunningGateway.start(
                        database.uri(),
                        "--kafka",
                        Shared.kafka().bootstrapServers(),
                        "--kafka-topic",
                        connector.name() + "-log",
                        "--history",
                        "1min")) {
            assertEachTypeIsHeard(gateway);
        }
    }

    private void assertEachTypeIsHeard(RunningGateway gateway) {
        try (Client plain = gateway.connect().execute(LISTEN);
                Client envelopes = gateway.connect().execute("SET walnotify.payload = envelope", LISTEN)) {
            database.execute(
                    "SELECT pg_logical_emit_message(true, 'c', 'another program''s')",
                    "BEGIN",
                    "SELECT pg_logical_emit_message(true, 'c', 'too')",
                    EVENTS,
                    "COMMIT");

            assertHeardPlainly(plain);
            List<JsonNode> heard = envelopes.awaitHeard(4).stream()
                    .map(each -> Subscription.json(each.getParameter()))
                    .toList();
            assertThat(heard)
                    .extracting(
                            json -> json.get("channel").asText(),
                            json -> json.get("type").asText(),
                            json -> json.get("payload").textValue(),
                            json -> json.get("partition").toString())
                    .containsExactly(
                            tuple("c", "json", "{\"a\": 1}", "2"),
                            tuple("c", "bytes", "\\x00ff", "null"),
                            tuple("c", "tombstone", null, "null"),
                            tuple(LONG, "text", "long", "null"));
            try (Client resumed = gateway.connect()
                    .execute(
                            "SET walnotify.since = '" + heard.get(0).get("id").asText() + "'",
                            "BEGIN; " + LISTEN + "; COMMIT")) {
                assertThat(resumed.awaitHeard(3))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("\\x00ff", "", "long");
            }
        }
    }

    private static void assertHeardPlainly(Client listener) {
        assertThat(listener.awaitHeard(4))
                .extracting(PGNotification::getName, PGNotification::getParameter)
                .containsExactly(
                        tuple("c", "{\"a\": 1}"), tuple("c", "\\x00ff"), tuple("c", ""), tuple("x".repeat(63), "long"));
    }

    @Test
    void aStandbysClientPublishesThroughTheGateway() {
        try (Receiver receiver = Receiver.of(database);
                RunningGateway gateway = RunningGateway.onStandby(database, "--forward-notify");
                Client client = gateway.connect().execute(LISTEN)) {
            client.execute(EVENTS);
            assertHeardPlainly(client);

            client.execute("BEGIN", "SAVEPOINT s", "CALL walnotify.publish_event('d', 'undone')", "ROLLBACK TO s");
            JdbcTemplate jdbc = new JdbcTemplate(new SingleConnectionDataSource(client.connection(), true));
            jdbc.update("CALL walnotify.publish_event(?, ?, ?, ?)", "d", new byte[1_000_000 - 3], 7L, "{\"h\": \"v\"}");
            client.execute("COMMIT");

            assertThat(client.refusalOf("DO $$BEGIN PERFORM walnotify.publish('d', 'unseen'); END$$")
                            .state())
                    .isEqualTo("25006");
            assertThat(receiver.notifications(database))
                    .hasSize(5)
                    .last()
                    .extracting(Notification::value, Notification::key, Notification::headers, Notification::pid)
                    .containsExactly(new byte[1_000_000 - 3], "7", Map.of("h", "v"), client.pid());
        }
    }

    @Test
    void theLargestBytesPassAGatewayWithASmallHeap() {
        try (RunningGateway gateway =
                        RunningGateway.startProcess("-Xmx128m", database.uri(), List.of("--history", "1min"));
                Client plain = gateway.connect().execute("LISTEN c");
                Client envelopes = gateway.connect().execute("SET walnotify.payload = envelope", "LISTEN c")) {
            for (int round = 0; round < 10; round++) {
                database.execute(
                        "SELECT walnotify.publish('c', decode(repeat('ff', 1000000), 'hex')) FROM generate_series(1, 3)");

                assertThat(plain.awaitHeard(3))
                        .allMatch(heard -> heard.getParameter().length() == 2_000_002);
                assertThat(envelopes.awaitHeard(3)).hasSize(3);
            }
        }
    }

    @Test
    void tailTellsEachTypeFromText() {
        Program tail = Cli.startUntil("Reading slot", "tail", "--db", database.uri());
        database.execute(EVENTS, "SELECT walnotify.publish('c', '\\N')");
        Wait.withinLimit().until(() -> tail.stdout().lines().count() == 5);
        tail.terminate();

        assertThat(tail.stdout().lines().map(line -> line.split("\t", 2)[1]))
                .containsExactly("c\t{\"a\": 1}", "c\t\\x00ff", "c\t\\N", LONG + "\tlong", "c\t\\\\N");
    }
}
