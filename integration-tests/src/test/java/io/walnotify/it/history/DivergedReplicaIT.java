package io.walnotify.it.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.postgresql.PGNotification;

/** Guarantee 4 for a gateway on Kafka, through a failover that loses what has been published. The servers have their defaults. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DivergedReplicaIT")
class DivergedReplicaIT {
    @AutoClose
    private final Postgres primary = Shared.SANDBOX.primary();

    private final Database database = Database.installed(primary);
    private final String role = database.newRole("IN ROLE pg_read_all_stats");
    private final String replicationRole = database.newRole("REPLICATION");
    private final String ordinaryRole = database.newRole("");

    @AutoClose
    private final Postgres successor = Shared.SANDBOX.standbyOf(primary);

    @AutoClose
    private final Postgres replica = Shared.SANDBOX.standbyOf(primary);

    @AutoClose
    private final TcpProxy toPrimary = new TcpProxy(primary);

    @AutoClose
    private final Deployment connector = Deployment.exactlyOnce(
            database, Map.of("database.url", TcpProxy.uri(database.name(), toPrimary), "log.topic.enabled", "true"));

    private final Database promoted = new Database(successor, database.name());

    @Test
    void aReplicaThatFollowsTheSuccessorNeverHearsTheLostCommit() {
        database.on(successor);
        replica.follow(successor, "chained");
        try (RunningGateway gateway = gateway(role);
                RunningGateway other = gateway(replicationRole);
                Resumer listener = Resumer.listen(gateway, "", "a");
                Resumer otherListener = Resumer.listen(other, "", "a")) {
            String start = Resumer.position(gateway);
            loseACommit(100);
            promoted.execute(Database.filler(20_000));
            promoted.on(replica);

            assertHearNothing(listener, otherListener);
            acceptGap();
            for (Resumer each : List.of(listener, otherListener)) {
                assertThatThrownBy(() -> each.client().awaitHeard(1)).hasMessageContaining("does not go on");
            }
            try (Resumer again = Resumer.awaitListening(gateway, "", "a")) {
                promoted.send("a", "new");
                assertThat(again.payloads(1)).containsExactly("new");
            }
            Resumer.assertRefused(gateway, start, "has a hole");
        }
    }

    @Test
    void aReplicaThatWasAheadOfTheSuccessorHearsNothingOfIt() {
        try (RunningGateway gateway = gateway(replicationRole);
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            loseACommit(100_000);
            assertThat(listener.payloads(1)).containsExactly("lost");
            replica.follow(successor, "diverged");
            acceptGap();
            promoted.send("a", "new");
            connector.topics().valuesUntil("a", "new");

            assertThatThrownBy(() -> listener.client().awaitHeard(1)).hasMessageContaining("feed broke");
            Wait.throughout(Duration.ofSeconds(4)).until(() -> {
                try (WireClient client = WireClient.login(gateway.port(), database.name())) {
                    return client.awaitWaiting("LISTEN a").contains("The feed is down");
                }
            });
        }
        Cli.run(
                        "gateway",
                        "--port=0",
                        "--hear=wal",
                        "--db=" + replica.url(database.name(), ordinaryRole, ordinaryRole),
                        "--kafka=" + Shared.kafka().bootstrapServers(),
                        "--kafka-topic=" + connector.name() + "-log")
                .assertFailed(1, "timeline", "GRANT pg_read_all_stats TO \"" + ordinaryRole + '"');
    }

    @Test
    void aFailoverThatLosesNothingEndsNoListener() {
        assumeTrue(Sandbox.defaultMajor() >= 16, "A standby decodes from PostgreSQL 16");
        database.on(successor);
        replica.follow(successor, "chained");
        Map<String, String> onStandby = Map.of(
                "database.primary.url",
                database.uri(),
                "log.topic.enabled",
                "true",
                "topic.prefix",
                database.name() + "_standby",
                "offsets.storage.topic",
                "offsets-" + database.name() + "_standby");
        try (Deployment survivor = Deployment.exactlyOnce(promoted, onStandby);
                RunningGateway gateway = gateway(role, survivor);
                Resumer listener = Resumer.listen(gateway, "", "a")) {
            replica.execute("postgres", "SELECT pg_wal_replay_pause()");
            database.send("a", "old");
            database.on(successor);
            primary.kill();
            successor.promote();
            promoted.send("a", "new");
            survivor.topics().valuesUntil("a", "new");
            replica.execute("postgres", "SELECT pg_wal_replay_resume()");

            assertThat(listener.payloads(2)).containsExactly("old", "new");
        }
    }

    private void loseACommit(int rowsBefore) {
        successor.cutOff();
        database.execute(Database.filler(rowsBefore));
        database.send("a", "lost");
        connector.topics().valuesUntil("a", "lost");
        primary.kill();
        successor.promote();
        toPrimary.redirectTo(successor);
    }

    private void acceptGap() {
        assertThat(connector.failure()).contains("without a gap");
        connector.acceptGap(database.slot());
        Wait.withinLimit().until(() -> connector.offset().has("lsn"));
    }

    private static void assertHearNothing(Resumer... listeners) {
        List<PGNotification> heard = new ArrayList<>();
        Wait.withinLimit().during(Duration.ofSeconds(2)).until(() -> {
            Stream.of(listeners)
                    .forEach(listener -> heard.addAll(listener.client().heard()));
            return true;
        });
        assertThat(heard).isEmpty();
    }

    private RunningGateway gateway(String login) {
        return gateway(login, connector);
    }

    private RunningGateway gateway(String login, Deployment from) {
        return RunningGateway.start(
                replica.url(database.name(), login, login),
                "--kafka=" + Shared.kafka().bootstrapServers(),
                "--kafka-topic=" + from.name() + "-log");
    }
}
