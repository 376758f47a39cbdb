package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.InProcessCommand;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningCommand;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.PgBouncer;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** {@code walnotify.since} and {@code walnotify.payload}, through gateways that keep a history. */
class ResumableListenIT {
    private static Database database;
    private static RunningGateway onStandby;
    private static RunningGateway listenOnly;

    @BeforeAll
    static void start() {
        database = Database.installed();
        onStandby = RunningGateway.onStandby(database, "--history=1h");
        listenOnly = RunningGateway.start(database.uri(), "--history=1h", "--listen-only");
    }

    @AfterAll
    static void stop() {
        onStandby.close();
        listenOnly.close();
    }

    @Test
    void theEnvelopeIsTheObjectThatTailPrints() {
        RunningCommand tail =
                InProcessCommand.start("tail", "--json", "--db", database.uri()).awaitLog("Reading slot");
        try (Resumer resumer = Resumer.listen(onStandby, "", "fields")) {
            database.execute("SELECT walnotify.notify('fields', E'é \"q\"\\n\\\\', 'k', '{\"a\": 1, \"b\": null}')");
            JsonNode envelope = resumer.envelopes(1).get(0);

            assertThat(envelope.get("payload").asText()).isEqualTo("é \"q\"\n\\");
            assertThat(envelope.get("headers")).hasToString("{\"a\":\"1\",\"b\":null}");
            assertThat(envelope.fieldNames())
                    .toIterable()
                    .containsExactly(
                            "id", "channel", "payload", "key", "headers", "pid", "xid", "lsn", "time", "ordered");
            Wait.withinLimit()
                    .untilAsserted(
                            () -> assertThat(((InProcessCommand) tail).output()).isEqualTo(envelope + "\n"));
        } finally {
            tail.stop();
        }
    }

    @Test
    @Tag("postgres")
    void fromEveryIdOnAnotherGatewayTheRestComesMergedAndThenWhatIsLive() {
        List<String> sent = new ArrayList<>(List.of("1", "2", "3", "4", "5"));
        List<String> ids;
        try (Resumer first = Resumer.listen(listenOnly, "", "a", "b")) {
            database.execute(
                    "SELECT walnotify.notify('a', '1'), walnotify.notify('b', '2'), walnotify.notify('other', 'x'), walnotify.notify('a', '3')");
            database.execute("SELECT walnotify.notify('b', '4', ordered => false)");
            database.send("a", "5");
            ids = first.ids(5);
        }
        for (int i = 0; i < ids.size(); i++) {
            try (Resumer resumer = Resumer.listen(onStandby, ids.get(i), "b", "a")) {
                sent.add("live " + i);
                database.send("b", "live " + i);

                assertThat(resumer.payloads(5)).isEqualTo(sent.subList(i + 1, sent.size()));
            }
        }
    }

    @Test
    void aLongBacklogJoinsTheLiveLogWhileWritersGoOn() {
        String start = Resumer.position(onStandby);
        database.execute("SELECT count(walnotify.notify('long', i::text)) FROM generate_series(1, 30000) i");
        var writing = CompletableFuture.runAsync(
                () -> database.execute(
                        "DO $$BEGIN FOR i IN 30001..40000 LOOP PERFORM walnotify.notify('long', i::text); IF i % 7 = 0 THEN COMMIT; END IF; END LOOP; END$$"));
        try (Resumer resumer = Resumer.listen(onStandby, start, "long")) {
            assertThat(resumer.payloads(40_000))
                    .isEqualTo(IntStream.rangeClosed(1, 40_000)
                            .mapToObj(Integer::toString)
                            .toList());
        }
        writing.join();
    }

    @ParameterizedTest
    @ValueSource(strings = {"simple", "extended"})
    void theSettingsFollowTransactionsAndSavepoints(String mode) {
        String start = Resumer.position(onStandby);
        List.of("plain", "local", "undone").forEach(channel -> database.send(channel + mode, channel));
        try (Resumer witness = Resumer.listen(onStandby, start, "undone" + mode);
                Client client = onStandby.connect("preferQueryMode=" + mode)) {
            witness.ids(1);
            client.execute("BEGIN; SET LOCAL walnotify.since = '" + start + "'; LISTEN local" + mode + "; COMMIT");
            client.execute("LISTEN plain" + mode);
            client.execute("BEGIN; SAVEPOINT s; SET walnotify.since TO '" + start + "'; ROLLBACK TO s; LISTEN undone"
                    + mode + "; COMMIT");
            client.execute("SET walnotify.payload = envelope", "RESET ALL");
            database.send("plain" + mode, "end");

            assertThat(client.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("local", "end");
        }
    }

    @Test
    void aSessionThatHasReleasedItsServerResumesToo() {
        String start = Resumer.position(listenOnly);
        database.send("detached", "missed");
        try (Client client = listenOnly.connect()) {
            int pid = client.execute("LISTEN idle").pid();
            Wait.withinLimit().until(() -> database.query("SELECT 1 FROM pg_stat_activity WHERE pid = " + pid) == null);

            assertThat(client.execute("SET walnotify.since = 'x'")
                            .refusalOf("LISTEN detached")
                            .state())
                    .isEqualTo(Resumer.CANNOT_RESUME);
            client.execute("SET walnotify.since = '" + start + "'; SET walnotify.payload = envelope; LISTEN detached");
            assertThat(new Resumer(client).payloads(1)).containsExactly("missed");
            assertThat(client.query("SHOW walnotify.since")).isEqualTo(start);
        }
    }

    @Test
    void aDurationInTheUrlGivesAnUnchangedClientTheLastSecondsAgain() {
        database.send("recent", "old");
        Instant old = Instant.now();
        Wait.withinLimit().until(() -> Instant.now().isAfter(old.plusSeconds(4)));
        for (int i = 1; i <= 2; i++) {
            database.send("recent", "new");
            try (Client client = onStandby.connect("options=-c%20walnotify.since%3D4s")) {
                assertThat(client.execute("LISTEN recent").awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsOnly("new");
            }
        }
    }

    @Test
    void aGatewayThatIsBehindTheIdWaitsForIt() throws Exception {
        CompletableFuture<Resumer> resuming;
        Shared.standby().execute("postgres", "SELECT pg_wal_replay_pause()");
        try (Resumer first = Resumer.listen(listenOnly, "", "ahead")) {
            Wait.withinLimit()
                    .until(() -> "paused"
                            .equals(Shared.standby().query("postgres", "SELECT pg_get_wal_replay_pause_state()")));
            database.send("ahead", "1", "2");
            String id = first.ids(2).get(0);
            resuming = CompletableFuture.supplyAsync(() -> Resumer.listen(onStandby, id, "ahead"));
            Wait.throughout(Duration.ofMillis(1500)).until(() -> !resuming.isDone());
        } finally {
            Shared.standby().execute("postgres", "SELECT pg_wal_replay_resume()");
        }
        try (Resumer resumer = resuming.get()) {
            assertThat(resumer.payloads(1)).containsExactly("2");
        }
    }

    @Test
    void whatCannotBeResumedFailsWithItsCause() {
        String id;
        try (Resumer first = Resumer.listen(onStandby, "", "a")) {
            database.send("a", "1");
            id = first.ids(1).get(0);
        }
        String position = Resumer.position(onStandby);

        Resumer.assertRefused(onStandby, "30", "malformed");
        Resumer.assertRefused(onStandby, id.substring(0, 20), "malformed");
        Resumer.assertRefused(onStandby, "2h", "does not reach back");
        Resumer.assertRefused(onStandby, "t-0000000000000100-1-6475ef6574f35", "does not reach back");
        Resumer.assertRefused(onStandby, id + "0", "not in this cluster's WAL");
        Resumer.assertRefused(onStandby, "t-00000016b374d848-1-6475ef6574f35", "not in this cluster's WAL");
        Resumer.assertRefused(onStandby, position.replaceFirst("-1-\\w+", "-1-1"), "another cluster");
        Resumer.assertRefused(onStandby, position.replaceFirst("-1-", "-2-"), "lost in a failover");
        try (Client client = onStandby.connect()) {
            assertThat(client.execute("SET walnotify.payload = json").refusalOf("LISTEN a"))
                    .hasMessageContaining("plain or envelope");
            client.execute("DISCARD ALL").query("SELECT set_config('walnotify.since', ?, false)", "2h");
            assertThat(client.refusalOf("LISTEN a")).hasMessageContaining("does not reach back");
            assertThat(client.query("SELECT count(*) FROM pg_listening_channels()"))
                    .isEqualTo("0");
        }
    }

    @Test
    void aGatewayWithoutHistoryGivesEnvelopesButDoesNotResume() {
        try (RunningGateway plain = RunningGateway.start(database.uri());
                Resumer resumer = Resumer.listen(plain, "", "a")) {
            database.send("a", "1");

            Resumer.assertRefused(plain, resumer.ids(1).get(0), "keeps no history");
        }
    }

    @Test
    void aRelaysGapInsideTheRangeFailsTheListenOnItsChannel() {
        String start = Resumer.position(listenOnly);
        database.execute(
                "SELECT pg_logical_emit_message(true, 'walnotify', '\\x010400000007'::bytea || 'gapped\\000away\\000'::bytea)");
        database.send("whole", "1");
        try (Resumer other = Resumer.listen(listenOnly, start, "whole")) {
            String afterTheGap = other.ids(1).get(0);

            assertThatExceptionOfType(Client.Refused.class)
                    .isThrownBy(() -> Resumer.listen(listenOnly, start, "gapped"))
                    .withMessageContaining("may have been missed: away")
                    .extracting(Client.Refused::state)
                    .isEqualTo(Resumer.CANNOT_RESUME);
            Resumer.listen(listenOnly, afterTheGap, "gapped").close();
        }
    }

    @Test
    void positionsKeepAQuietListenerWithinReach() {
        try (RunningGateway brief = RunningGateway.start(database.uri(), "--history=1s");
                Resumer quiet = Resumer.listen(brief, "", "quiet", "walnotify_position")) {
            String first = quiet.ids(1).get(0);
            database.send("walnotify_position", "forged");
            database.send("busy", "1");
            Resumer.awaitOutOfReach(brief, first);
            List<JsonNode> reports = quiet.envelopes(1);
            database.send("quiet", "missed");

            assertThat(reports)
                    .allMatch(report -> report.get("id").asText().startsWith("p-")
                            && report.get("id").equals(report.get("payload")));
            try (Resumer again = Resumer.listen(
                    brief, reports.get(reports.size() - 1).get("id").asText(), "quiet")) {
                assertThat(again.payloads(1)).containsExactly("missed");
            }
        }
    }

    @Test
    void theHistoryStaysWithinItsSize() {
        Exporter exporter = new Exporter();
        try (RunningGateway small =
                RunningGateway.start(database.uri(), "--history=1h", "--history-size=1MB", exporter.option())) {
            String start = Resumer.position(small);
            database.execute(
                    "SELECT count(walnotify.notify('a', i || repeat('x', 1000))) FROM generate_series(1, 2000) i");
            exporter.await("walnotify_notifications_total", 2000);

            assertThat(exporter.scrape().get("walnotify_gateway_history_bytes")).isBetween(900_000.0, 1_048_576.0);
            Resumer.assertRefused(small, start, "does not reach back");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"wal", "both"})
    void aSessionThatResumesHearsTheCopyAndOthersTheOriginal(String hear) {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--history=1h", "--hear", hear);
                Resumer resumer = Resumer.listen(gateway, "", "copied");
                Client other = gateway.connect().execute("LISTEN copied")) {
            database.execute(
                    "NOTIFY copied, 'original'",
                    "SELECT pg_logical_emit_message(true, 'walnotify', '\\x010200000007'::bytea || 'copied\\000copy\\000'::bytea)");
            database.send("copied", "end");

            // This copy is of another notification, so under "both" the queue is the only way to the original.
            List<String> fromQueue = hear.equals("both") ? List.of("original") : List.of();
            List<String> heard = resumer.payloads(2 + fromQueue.size());
            assertThat(heard)
                    .containsAll(fromQueue)
                    .filteredOn(payload -> !fromQueue.contains(payload))
                    .containsExactly("copy", "end");
            assertThat(other.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("original", "end");
        }
    }

    @Test
    @Tag("clients")
    void aPoolerIsNotSentTheSettingsOfTheUrl() throws IOException {
        try (PgBouncer pooler = PgBouncer.start(Shared.SANDBOX, database.server(), database.name(), "scram-sha-256");
                RunningGateway gateway =
                        RunningGateway.start(database.uri(), "--history=1h", "--server", pooler.url())) {
            String start = Resumer.position(gateway);
            database.send("pooled", "missed");

            try (Client client = gateway.connect("options=-c%20walnotify.since%3D" + start)) {
                assertThat(client.execute("LISTEN pooled").awaitHeard(1))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("missed");
            }
        }
    }

    @Test
    void aDrainFailsHealthFirstAndEndsListenersOneByOne() {
        Exporter exporter = new Exporter();
        RunningGateway gateway =
                RunningGateway.startProcess("", database.uri(), List.of("--drain=8s", exporter.option()));
        List<Resumer> listeners = IntStream.range(0, 2)
                .mapToObj(i -> Resumer.listen(gateway, "", "drained"))
                .toList();
        var endings = listeners.stream()
                .map(listener -> CompletableFuture.supplyAsync(listener::ending, work -> new Thread(work).start()))
                .toList();

        ((RunningCommand.InChildProcess) gateway.command()).program().terminate();
        exporter.awaitHealth("503 the gateway is shutting down");
        assertThat(endings).noneMatch(CompletableFuture::isDone);
        assertThatExceptionOfType(Client.Refused.class).isThrownBy(gateway::connect);
        CompletableFuture.anyOf(endings.toArray(CompletableFuture[]::new)).join();
        assertThat(endings).anyMatch(ending -> !ending.isDone());

        assertThat(endings).allMatch(ending -> ending.join().state().equals("57P01"));
        gateway.close();
    }
}
