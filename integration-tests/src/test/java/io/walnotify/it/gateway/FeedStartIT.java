package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What clients get while the feed cannot serve them: at its start, and when they have reached another server. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
class FeedStartIT {
    private static final String OPEN_TRANSACTIONS = "waits for the write transactions that are open on the primary";

    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database primary = Database.installed(server);

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(server);

    @Test
    void whileATransactionKeepsTheSlotFromStartingQueriesPassAndListenGivesTheCause() {
        Exporter exporter = new Exporter();
        try (Client open = openTransactionElsewhere();
                RunningGateway gateway = RunningGateway.startUntil(
                        "Serving queries", primary.on(standby).uri(), "--primary", primary.uri(), exporter.option());
                Client client = gateway.connect();
                WireClient waiting = WireClient.login(gateway.port(), primary.name())) {
            assertThat(client.query("SELECT 1")).isEqualTo("1");
            assertThat(waiting.awaitWaiting("LISTEN c")).contains(OPEN_TRANSACTIONS);
            assertThat(exporter.get("/health")).startsWith("503").contains("waiting to start");
            gateway.command().awaitLog(OPEN_TRANSACTIONS);
            assertThat(gateway.command().log()).doesNotContain("--primary", "Serving LISTEN");

            open.execute("COMMIT");
            assertThat(waiting.untilReady(1)).containsExactly("C LISTEN", "Z I");
            assertHears(client);
            exporter.awaitHealth("200 ok");
        }
    }

    @Test
    void afterARestartOfTheDecodedServerTheCauseIsTheTransactionAndNotTheRestart() {
        assumeTrue(server.major() >= 16, "the standby decodes for itself");
        try (RunningGateway gateway = RunningGateway.onStandby(primary, standby);
                Client open = openTransactionElsewhere()) {
            standby.stop();
            gateway.command().awaitLog("The feed is down");
            standby.start();

            try (Client client = gateway.connect()) {
                Wait.withinLimit().untilAsserted(() -> {
                    try (WireClient waiting = WireClient.login(gateway.port(), primary.name())) {
                        assertThat(waiting.awaitWaiting("LISTEN c")).contains(OPEN_TRANSACTIONS);
                    }
                });
                open.execute("COMMIT");
                gateway.command().awaitLog("The feed is back");
                assertHears(client);
            }
        }
    }

    @Test
    void aClientThatABalancerLeadsToAnotherReplicaMayQueryButNotListen() throws IOException {
        try (Postgres replica = Shared.SANDBOX.standbyOf(server, "replica", Map.of());
                TcpProxy balancer = new TcpProxy(primary.on(standby).server());
                RunningGateway gateway =
                        RunningGateway.start(TcpProxy.uri(primary.name(), balancer), "--primary", primary.uri());
                Client withTheFeed = gateway.connect()) {
            balancer.redirectTo(primary.on(replica).server());

            try (Client elsewhere = gateway.connect()) {
                assertThat(elsewhere.query("SELECT inet_server_port()")).isEqualTo("" + replica.port());
                assertThat(elsewhere.refusalOf("LISTEN c"))
                        .hasMessageContaining("another server than the gateway's feed")
                        .extracting(Client.Refused::state)
                        .isEqualTo("55000");
            }
            assertHears(withTheFeed);
        }
    }

    @Test
    void listenersEndIfAFeedOnThePrimaryComesToWaitForAnotherReplica() throws IOException {
        try (Postgres first = Shared.SANDBOX.standbyOf(server, "first", Map.of("hot_standby_feedback", "off"));
                TcpProxy balancer = new TcpProxy(primary.on(first).server());
                RunningGateway gateway =
                        RunningGateway.start(TcpProxy.uri(primary.name(), balancer), "--primary", primary.uri());
                Client listener = gateway.connect().execute("LISTEN c")) {
            balancer.redirectTo(primary.on(standby).server());
            first.execute(
                    "postgres",
                    "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'walnotify'");

            primary.send("c", "visible on the other replica");

            assertThatThrownBy(() -> listener.awaitHeard(1))
                    .hasMessageContainingAll("FATAL", "another server than the gateway's feed");
        }
    }

    private Client openTransactionElsewhere() {
        return new Client(server.connect("postgres")).execute("BEGIN", "CREATE TABLE t ()");
    }

    private void assertHears(Client client) {
        client.execute("LISTEN c");
        primary.send("c", "hello");
        assertThat(client.awaitHeard(1)).hasSize(1);
    }
}
