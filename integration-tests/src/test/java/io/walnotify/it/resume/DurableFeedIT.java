package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.tools.doctor.Finding;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** A gateway with {@code --slot}, through breaks, restarts and failovers. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DurableFeedIT")
@Tag("postgres")
class DurableFeedIT {
    private Postgres primary;
    private Database database;
    private String slot;

    @BeforeEach
    void start() {
        primary = Shared.SANDBOX.primary();
        database = Database.installed(primary);
        slot = "--slot=" + database.slot();
    }

    @AfterEach
    void stop() {
        primary.close();
    }

    @Test
    void listenOnlyListenersStayThroughABreakAndARestartOfTheServer() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(primary);
                RunningGateway gateway = RunningGateway.onStandby(database, standby, slot, "--listen-only");
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            int pid = listener.client().pid();
            Wait.withinLimit()
                    .until(() ->
                            standby.query("postgres", "SELECT 1 FROM pg_stat_activity WHERE pid = " + pid) == null);

            List.of(primary, standby)
                    .forEach(
                            server -> server.execute(
                                    "postgres",
                                    "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_type = 'logical'"));
            database.send("a", "after the break");
            assertThat(listener.payloads(1)).containsExactly("after the break");

            standby.kill();
            database.send("a", "while it was down");
            standby.start();
            assertThat(listener.payloads(1)).containsExactly("while it was down");

            primary.restart();
            database.send("a", "after both");
            assertThat(listener.payloads(1)).containsExactly("after both");
        }
    }

    @Test
    void afterAKillTheHistoryIsRefilledWithoutWaitingForOpenTransactions() {
        RunningGateway killed = RunningGateway.startProcess("", database.uri(), List.of(slot, "--history=1min"));
        Instant started = Instant.now();
        String id;
        try (Resumer listener = Resumer.listen(killed, "", "a")) {
            // So that a duration has room to start between the making of the slot and the first notification.
            Wait.throughout(Duration.ofSeconds(3))
                    .until(() -> listener.client().heard().isEmpty());
            database.send("a", "1", "2");
            id = listener.ids(2).get(0);
            killed.kill();
        }
        database.send("a", "3");
        try (Client open = database.connect().execute("BEGIN", "SELECT pg_current_xact_id()");
                RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=1min");
                Resumer byId = Resumer.listen(gateway, id, "a");
                Resumer byTime = Resumer.listen(
                        gateway, Duration.between(started, Instant.now()).toMillis() + "ms", "a");
                Resumer fresh = Resumer.listen(gateway, "", "a")) {
            database.send("a", "4");

            assertThat(byId.payloads(3)).containsExactly("2", "3", "4");
            assertThat(byTime.payloads(4)).containsExactly("1", "2", "3", "4");
            assertThat(fresh.payloads(1)).containsExactly("4");
            open.execute("ROLLBACK");
        }
    }

    @Test
    void theSlotTrailsByTheHistoryWithoutNotificationsToo() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=3s")) {
            Instant written = Instant.now();
            String lsn = database.query("SELECT pg_logical_emit_message(true, 'other', 'x')");
            Wait.withinLimit().until(() -> "t".equals(database.slotState("confirmed_flush_lsn > '" + lsn + "'")));

            assertThat(Duration.between(written, Instant.now())).isGreaterThan(Duration.ofSeconds(3));
            assertThat(Cli.run("status", "--db", database.uri()).assertSucceeded())
                    .contains("is a gateway's", "history of 3 s");
            assertThat(Subscription.json(Cli.run("status", "--json", "--db", database.uri())
                                    .assertSucceeded())
                            .at("/slots/0/history_seconds")
                            .asInt())
                    .isEqualTo(3);
            assertThat(ExaminedDatabase.examine(database.uri()))
                    .extracting(Finding::check)
                    .containsOnly("wal-limit");
            Resumer.listen(gateway, "3s", "a").close();
        }
    }

    @Test
    void aBreakThatOutlastsTheStalenessLimitEndsListenersWhoThenResume() {
        String role = database.newRole("REPLICATION");
        try (RunningGateway gateway =
                        RunningGateway.start(database.uri(role), slot, "--history=1h", "--max-staleness=1s");
                Resumer listener = Resumer.awaitListening(gateway, "", "a")) {
            String start = Resumer.position(gateway);
            primary.set("synchronous_standby_names", "*");
            gateway.command().awaitLog("synchronous standby");
            database.execute("SET synchronous_commit = local", "SELECT walnotify.notify('a', 'missed')");

            assertThat(listener.ending()).hasMessageContainingAll("--max-staleness", "synchronous_standby_names");
            primary.set("synchronous_standby_names", "");
            try (Resumer again = Resumer.awaitListening(gateway, start, "a")) {
                assertThat(again.payloads(1)).containsExactly("missed");
            }
        }
    }

    @Test
    void whenTheSlotIsInvalidatedListenersAreToldAndItIsMadeAgain() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--history=1h");
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            String start = Resumer.position(gateway);
            primary.set("max_slot_wal_keep_size", "0");
            Wait.withinLimit().until(() -> {
                database.execute(
                        "SELECT pg_logical_emit_message(true, 'other', 'x')", "SELECT pg_switch_wal()", "CHECKPOINT");
                return gateway.command().log().contains("invalidated");
            });
            primary.set("max_slot_wal_keep_size", "-1");

            assertThat(listener.ending())
                    .hasMessageContaining("invalidated")
                    .extracting(error -> ((Client.Refused) error).state())
                    .isEqualTo("58000");
            try (Resumer fresh = Resumer.awaitListening(gateway, "", "a")) {
                database.send("a", "1");
                assertThat(fresh.payloads(1)).containsExactly("1");
            }
            Resumer.assertRefused(gateway, start, "does not reach back");
        }
    }

    @Test
    void itFollowsAFailoverAmongItsHostsAndResumesAcrossIt() {
        assumeTrue(primary.major() >= 17, "Failover slots need PostgreSQL 17");
        try (Postgres standby = Shared.SANDBOX.standbyOf(primary, "heir", Map.of("sync_replication_slots", "on"))) {
            primary.set("synchronized_standby_slots", "heir");
            Database heir = database.on(standby);
            try (RunningGateway gateway =
                            RunningGateway.start(hosts("read-write", standby, primary), slot, "--history=1min");
                    Resumer listener = Resumer.listen(gateway, "", "a")) {
                Wait.withinLimit().until(() -> "t".equals(heir.slotState("synced AND NOT temporary")));
                database.send("a", "1", "2");
                String id = listener.ids(2).get(0);
                String position = Resumer.position(gateway);

                primary.kill();
                standby.promote();
                standby.set("synchronized_standby_slots", "");
                heir.send("a", "3");

                try (Resumer byId = Resumer.awaitListening(gateway, id, "a");
                        Resumer byPosition = Resumer.listen(gateway, position, "a")) {
                    assertThat(byId.payloads(2)).containsExactly("2", "3");
                    assertThat(byPosition.payloads(1)).containsExactly("3");
                    assertThat(byId.client().query("SELECT inet_server_port()"))
                            .isEqualTo(Integer.toString(standby.port()));
                }
            }
        }
    }

    @Test
    void idsFromALostTimelineAreRefused() {
        assumeTrue(primary.major() >= 16, "A slot on a standby needs PostgreSQL 16");
        try (Postgres standby = Shared.SANDBOX.standbyOf(primary);
                RunningGateway survivor = RunningGateway.onStandby(database, standby, slot, "--history=1min")) {
            String kept = Resumer.position(survivor);
            standby.stop();
            List<String> lost;
            try (RunningGateway doomed = RunningGateway.start(database.uri(), "--history=1min");
                    Resumer listener = Resumer.listen(doomed, "", "a")) {
                database.send("a", "lost");
                lost = List.of(listener.ids(1).get(0), Resumer.position(doomed));
            }
            primary.kill();
            standby.start();
            standby.promote();
            new Database(standby, database.name()).send("a", "x".repeat(10_000));

            try (Resumer resumer = Resumer.awaitListening(survivor, kept, "a")) {
                assertThat(resumer.payloads(1)).containsExactly("x".repeat(10_000));
            }
            lost.forEach(id -> Resumer.assertRefused(survivor, id, "WAL that was lost in a failover"));
        }
    }

    @Test
    void onAnotherStandbyItWaitsUntilThatShowsWhatItHasDelivered() {
        assumeTrue(primary.major() >= 16, "The standbys must be able to decode, so that this can be turned off");
        Map<String, String> cannotDecode = Map.of("hot_standby_feedback", "off");
        try (Postgres first = Shared.SANDBOX.standbyOf(primary, "first", cannotDecode);
                Postgres second = Shared.SANDBOX.standbyOf(primary, "second", cannotDecode);
                RunningGateway gateway = RunningGateway.start(
                        hosts("standby", primary, first, second), "--primary", database.uri(), slot, "--history=1min");
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            String start = Resumer.position(gateway);
            database.on(second).execute("SELECT pg_wal_replay_pause()");
            Wait.withinLimit()
                    .until(() -> "paused".equals(second.query("postgres", "SELECT pg_get_wal_replay_pause_state()")));
            database.execute("CREATE TABLE t AS SELECT 1; SELECT walnotify.notify('a', 'made')");
            listener.ids(1);

            first.kill();
            gateway.command().awaitLog("Moving from");
            var resuming = CompletableFuture.supplyAsync(() -> Resumer.awaitListening(gateway, start, "a"));
            Wait.throughout(Duration.ofSeconds(2)).until(() -> !resuming.isDone());
            second.execute("postgres", "SELECT pg_wal_replay_resume()");

            try (Resumer resumer = resuming.join()) {
                assertThat(resumer.payloads(1)).containsExactly("made");
                assertThat(resumer.client().query("SELECT inet_server_port() FROM t"))
                        .isEqualTo(Integer.toString(second.port()));
            }
        }
    }

    @Test
    void aBreakOfTheStockConnectionEndsOnlyThoseWhoHearIt() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), slot, "--hear", "both");
                RunningGateway onWal = RunningGateway.start(database.uri());
                Resumer walOnly = Resumer.listen(onWal, "", "a");
                Resumer withIds = Resumer.listen(gateway, "", "a");
                Client both = gateway.connect().execute("LISTEN a")) {
            database.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'walnotify listener'");

            assertThat(new Resumer(both).ending().state()).isEqualTo("58000");
            assertThat(withIds.ending().state()).isEqualTo("58000");
            database.send("a", "1");
            assertThat(walOnly.payloads(1)).containsExactly("1");
        }
    }

    @Test
    void aFeedOnOneOfSeveralHostsKeepsItsConnection() {
        String url = hosts("read-write", primary, primary);
        String walsenders =
                "SELECT array_agg(active_pid ORDER BY slot_name) FROM pg_replication_slots WHERE database = current_database()";
        try (RunningGateway durable = RunningGateway.start(url, slot);
                RunningGateway temporary = RunningGateway.start(url);
                Resumer onDurable = Resumer.listen(durable, "", "a");
                Resumer onTemporary = Resumer.listen(temporary, "", "a")) {
            String before = database.query(walsenders);

            Wait.throughout(Duration.ofSeconds(2)).until(() -> before.equals(database.query(walsenders)));
            database.send("a", "1");

            assertThat(onDurable.payloads(1)).containsExactly("1");
            assertThat(onTemporary.payloads(1)).containsExactly("1");
        }
    }

    private String hosts(String role, Postgres... servers) {
        return Stream.of(servers)
                .map(server -> "127.0.0.1:" + server.port())
                .collect(Collectors.joining(
                        ",",
                        "postgresql://postgres:" + Postgres.PASSWORD + "@",
                        "/" + database.name() + "?target_session_attrs=" + role));
    }
}
