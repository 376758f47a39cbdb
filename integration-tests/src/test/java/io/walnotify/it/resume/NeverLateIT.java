package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.reader.NotifyData;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGNotification;

/** A LISTEN that resumes starts where it was asked to, or is refused. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("NeverLateIT")
class NeverLateIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);
    private final String slot = "--slot=" + database.slot();

    @Test
    void aRestartDoesNotMakeASlotSeemOlderThanItIs() {
        RunningGateway.start(database.uri(), slot, "--history=5min").close();
        database.awaitSlotFree();
        Wait.throughout(Duration.ofSeconds(4)).until(() -> "f".equals(database.slotState("active")));

        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=5min")) {
            Resumer.assertRefused(gateway, "2min", "does not reach back");
            Resumer.listen(gateway, "3s", "a").close();
        }
        database.awaitSlotFree();
        String marks = "SELECT count(*) FROM pg_replication_slots WHERE slot_type = 'physical'";
        int before = Integer.parseInt(database.query(marks));
        Cli.run("drop-slot", database.slot().value(), "--db", database.uri()).assertSucceeded();
        assertThat(Integer.parseInt(database.query(marks))).isEqualTo(before - 1);
    }

    @Test
    void norDoesALongerHistory() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=1s")) {
            Wait.throughout(Duration.ofSeconds(8)).until(gateway.command()::isAlive);
        }
        database.awaitSlotFree();

        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=5min")) {
            Resumer.assertRefused(gateway, "8s", "does not reach back");
        }
    }

    @Test
    void aDurationDoesNotPassOverAGapMarkerThatHasNoNotificationBeforeIt() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--history=1h");
                Client witness = gateway.connect().execute("LISTEN b")) {
            Wait.withinLimit().ignoreException(Client.Refused.class).until(() -> {
                Resumer.listen(gateway, "2s", "a").close();
                return true;
            });
            Instant before = Instant.now();
            byte[] marker = new NotifyData(1, "a", "away", null, Map.of(), false, true).encode();
            database.execute("SELECT pg_logical_emit_message(true, 'walnotify', '\\x"
                    + HexFormat.of().formatHex(marker) + "'::bytea)");
            // The history closes a part each second.
            Wait.throughout(Duration.ofSeconds(2)).until(() -> witness.heard().isEmpty());
            database.send("b", "later");
            witness.awaitHeard(1);

            Resumer.assertRefused(
                    gateway,
                    Duration.between(before, Instant.now()).plusSeconds(1).toMillis() + "ms",
                    "gap marker");
        }
    }

    @Test
    void aDurationCoversACommitThatHasAPublishersTime() {
        database.execute("SELECT pg_replication_origin_create('" + database.name() + "')");
        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=1h");
                Client subscriber = database.connect()) {
            Instant started = Instant.now();
            Wait.throughout(Duration.ofSeconds(3)).until(gateway.command()::isAlive);
            subscriber
                    .execute(
                            "SELECT pg_replication_origin_session_setup('" + database.name() + "')",
                            "BEGIN",
                            "SELECT pg_replication_origin_xact_setup('0/1', now() - interval '1 day')")
                    .send("a", "applied")
                    .execute("COMMIT");
            assertHearsSince(gateway, started.plusSeconds(2));

            gateway.close();
            database.awaitSlotFree();
            try (RunningGateway restarted = RunningGateway.start(database.uri(), slot, "--history=1h")) {
                assertHearsSince(restarted, started.plusSeconds(2));
            }
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {
                "false; SELECT set_config(?, ?, false)|LISTEN a",
                "true; SELECT set_config(?, ?, false)|LISTEN a",
                "false; BEGIN|SELECT set_config(?, ?, true)|LISTEN a|COMMIT",
                "false; ALTER ROLE|LISTEN a",
                "true; ALTER ROLE|RESET ALL|LISTEN a"
            })
    void theSettingCountsHoweverItGotItsValue(boolean listenOnly, String statements) {
        try (RunningGateway gateway =
                RunningGateway.start(database.uri(), "--history=1h", "--listen-only=" + listenOnly)) {
            String id = Resumer.position(gateway);
            database.send("a", "earlier");
            if (statements.startsWith("ALTER ROLE")) {
                database.execute(
                        "ALTER ROLE postgres IN DATABASE " + database.name() + " SET walnotify.since = '" + id + "'");
            }
            try (Client client = gateway.connect()) {
                for (String sql : statements.replace("ALTER ROLE|", "").split("\\|")) {
                    if (sql.contains("?")) {
                        client.query(sql, "walnotify.since", id);
                    } else {
                        client.execute(sql);
                    }
                }
                database.send("a", "later");

                assertThat(client.awaitHeard(2))
                        .extracting(PGNotification::getParameter)
                        .containsExactly("earlier", "later");
            }
        }
    }

    @Test
    void aListenThatCouldNotGoByItIsTold() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--history=1h");
                WireClient client = WireClient.login(gateway.port(), database.name())) {
            client.send(Wire.query("DO $$BEGIN SET walnotify.since = '1s'; END$$; LISTEN a"));

            assertThat(client.untilClosed()).map(Wire::brief).endsWith("E WN002");
        }
    }

    @Test
    void theHistoryMayTakeHalfOfALargeHeap() {
        RunningGateway.startProcess("-Xmx5g", database.uri(), List.of("--history=1h", "--history-size=2GB"))
                .close();
        Cli.run("gateway", "--port=0", "--db", database.uri(), "--history=1h", "--history-size=90000GB")
                .assertFailed(1, "half of the heap");
    }

    private static void assertHearsSince(RunningGateway gateway, Instant time) {
        try (Resumer listener =
                Resumer.listen(gateway, Duration.between(time, Instant.now()).toMillis() + "ms", "a")) {
            assertThat(listener.payloads(1)).containsExactly("applied");
        }
    }
}
