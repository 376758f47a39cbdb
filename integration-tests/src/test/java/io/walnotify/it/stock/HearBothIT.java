package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.postgresql.PGNotification;

/** What each {@code --hear} delivers where both kinds are sent, and what happens when the primary changes. */
@Execution(ExecutionMode.CONCURRENT)
class HearBothIT {
    @AutoClose
    private final Postgres primary = Shared.SANDBOX.primary();

    private final Database database = Database.installed(primary);

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(primary);

    @Test
    void withARelayRunningNothingIsHeardTwiceOnAStandbyOrAPrimary() {
        Program relay = Cli.startUntil("Relaying", "relay", "--db", database.uri(), "--channel", "c");
        Map<String, List<String>> expected =
                Map.of("wal", List.of("stock", "wal"), "both", List.of("stock", "wal"), "stock", List.of("stock"));
        database.on(standby);
        for (Postgres server : List.of(standby, primary)) {
            expected.forEach((hear, payloads) -> {
                try (RunningGateway gateway = RunningGateway.start(
                                server.url(database.name()), "--primary", database.uri(), "--hear", hear);
                        Client listener = gateway.connect().execute("LISTEN c")) {
                    database.execute("NOTIFY c, 'stock'", "SELECT walnotify.notify('c', 'wal')");
                    assertThat(listener.awaitHeard(payloads.size()))
                            .as(hear)
                            .extracting(PGNotification::getParameter)
                            .containsExactlyInAnyOrderElementsOf(payloads);
                    Wait.throughout(Duration.ofMillis(500))
                            .until(() -> listener.heard().isEmpty());
                }
            });
        }
        relay.kill();
    }

    @Test
    void onAPrimaryAFunctionsListenIsTakenOverAndHeardOnce() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--hear", "both");
                WireClient listener = WireClient.login(gateway.port(), database.name())) {
            assertThat(listener.query("LISTEN a; DO $$BEGIN PERFORM 1; LISTEN a; LISTEN b; END$$"))
                    .containsExactly("C LISTEN", "C DO", "Z I");
            database.execute("NOTIFY a, '1'; NOTIFY b, '2'");
            assertThat(List.of(listener.next(), listener.next())).containsExactly("A a 1", "A b 2");
            database.send("b", "3");
            assertThat(listener.next()).isEqualTo("A b 3");
        }
    }

    @Test
    void itFollowsAPromotionAmongThePrimarysHostsEvenIfTheOldOneStaysUp() {
        try (Postgres successor = Shared.SANDBOX.standbyOf(primary);
                RunningGateway gateway = RunningGateway.start(
                        database.on(standby).uri(),
                        "--primary=postgresql://127.0.0.1:" + primary.port() + ",127.0.0.1:" + successor.port(),
                        "--hear",
                        "stock",
                        "--forward-notify");
                RunningGateway own =
                        RunningGateway.onStandby(database, successor, "--hear", "stock", "--forward-notify");
                WireClient listener = WireClient.login(gateway.port(), database.name());
                Client early = own.connect("prepareThreshold=1")) {
            listener.query("LISTEN c; NOTIFY c");
            early.query("SELECT pg_notify(?, ?)", "other", "");
            standby.set("primary_conninfo", "");
            database.on(successor);
            successor.promote();
            standby.set("primary_slot_name", "");
            standby.set(
                    "primary_conninfo",
                    "host=127.0.0.1 port=" + successor.port() + " user=postgres password=" + Postgres.PASSWORD);
            assertThat(listener.untilClosed()).map(Wire::brief).endsWith("E 58000");

            try (Client behind = gateway.connect();
                    Client promoted = own.connect()) {
                for (Client client : List.of(behind, promoted)) {
                    client.execute("LISTEN c");
                }
                early.query("SELECT pg_notify(?, ?)", "c", "prepared before");
                behind.execute("NOTIFY c, 'forwarded'");
                for (Client client : List.of(behind, promoted)) {
                    assertThat(client.awaitHeard(2))
                            .extracting(PGNotification::getParameter)
                            .containsExactly("prepared before", "forwarded");
                }
            }
        }
    }
}
