package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class FailoverIT {
    @AutoClose
    private final Postgres first = Shared.SANDBOX.primary();

    private final Database database = Database.installed(first);

    @Test
    void aMultiHostUrlFollowsTheFailoverSlotToTheNewPrimary() {
        assumeTrue(first.major() >= 17, "failover slots");
        try (Postgres second = Shared.SANDBOX.standbyOf(first, "second", Map.of("sync_replication_slots", "on"))) {
            first.set("synchronized_standby_slots", "second");
            Database copy = database.on(second);
            String url = database.uri().replace("@", "@127.0.0.1:" + second.port() + ",");
            try (Deployment connector = Deployment.exactlyOnce(database, Map.of("database.url", url))) {
                database.send("c", "1");
                Wait.withinLimit().pollInterval(Duration.ofMillis(250)).until(() -> {
                    database.execute("SELECT pg_log_standby_snapshot()");
                    return "t".equals(copy.slotState("synced AND NOT temporary"));
                });
                database.send("c", "2");
                second.awaitReplayOf(first);
                first.kill();
                second.promote();
                copy.send("c", "3");
                assertThat(connector.topics().valuesUntil("c", "3")).containsExactly("1", "2", "3");
            }
        }
    }

    @Test
    void aConnectorOnAStandbyCarriesOnThroughItsPromotionAndARestart() {
        assumeTrue(first.major() >= 16, "decoding on a standby");
        try (Postgres second = Shared.SANDBOX.standbyOf(first)) {
            Database copy = database.on(second);
            try (Deployment connector = Deployment.exactlyOnce(copy, Map.of("database.primary.url", database.uri()))) {
                database.send("c", "1");
                first.stop();
                second.promote();
                copy.send("c", "2");
                connector.topics().await(".c", 2);
                connector.stop();
                assertThat(connector.offset().get("timeline").asInt()).isEqualTo(2);

                second.restart();
                copy.send("c", "3");
                connector.resume();
                assertThat(connector.topics().valuesUntil("c", "3")).containsExactly("1", "2", "3");
            }
        }
    }

    @Test
    void replayWaitForHoldsACommitUntilTheStandbyShowsItAndLogsTheStall() {
        database.execute("CREATE TABLE t (i int)");
        try (Postgres standby = Shared.SANDBOX.standbyOf(first);
                Deployment connector = Deployment.exactlyOnce(
                        database, Map.of("replay.wait.for", "postgresql://127.0.0.1:" + standby.port()))) {
            standby.stop();
            database.execute("INSERT INTO t VALUES (7); SELECT walnotify.notify('c', '7')");
            Pattern warning = Pattern.compile("held back for \\d+ s: .*127.0.0.1:" + standby.port());
            Wait.withinLimit()
                    .pollInterval(Duration.ofMillis(250))
                    .until(() -> warning.matcher(connector.worker().log()).find());
            assertThat(connector.topics().poll())
                    .isNotEmpty()
                    .allMatch(record -> record.topic().endsWith("-heartbeat"));

            standby.start();
            assertThat(connector.topics().await(".c", 1).get(0).value())
                    .isEqualTo(standby.query(database.name(), "SELECT i FROM t"));
        }
    }

    @Test
    @Tag("postgres")
    void aStandbyThatIsFurtherAlongAnotherTimelineDoesNotCount() {
        try (Postgres promoted = Shared.SANDBOX.standbyOf(first);
                Postgres left = Shared.SANDBOX.standbyOf(first)) {
            Database copy = database.on(promoted);
            promoted.promote();
            database.execute("CREATE TABLE t AS SELECT generate_series(1, 200000)");
            try (Receiver receiver = new Receiver(StreamOptions.temporary(copy.url())
                    .waitingFor(List.of(database.on(left).url())))) {
                copy.send("c", "not on the old timeline");
                receiver.awaitStall();
                assertThat(receiver.stream().status().stall()).isPositive();
            }
        }
    }
}
