package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The connector gets over what can be got over, with nothing lost or repeated and no restart of its task. */
@Execution(ExecutionMode.CONCURRENT)
class HealingIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    @AutoClose
    private final TcpProxy proxy = new TcpProxy(server);

    private final Database database = Database.installed(server);
    private final List<String> sent = new ArrayList<>();

    @Test
    void afterARestartACrashAKilledWalsenderAndACutConnection() {
        Runnable crash = () -> {
            server.kill();
            server.start();
        };
        Runnable killWalsender = () -> database.slotState("pg_terminate_backend(active_pid)");
        try (Deployment connector = deploy()) {
            for (Runnable fault : List.of(server::restart, crash, killWalsender, proxy::closeConnections)) {
                survive(connector, fault);
            }
        }
    }

    /** The old walsender keeps the slot until its own timeout, as a dying task's does. */
    @Test
    void afterAHalfOpenConnectionThatStillHoldsTheSlot() {
        try (Deployment connector = deploy()) {
            survive(connector, proxy::dropTraffic);
            assertThat(connector.worker().log())
                    .contains("replication slot \"" + database.slot() + "\" is active for PID");
        }
    }

    @Test
    void afterAPauseLongerThanTheSendersTimeoutWithMoreThanItCanBuffer() {
        try (Deployment connector = deploy()) {
            connector.worker().pause(connector.name());
            String walsender = database.slotState("active_pid");
            database.execute(
                    "SELECT count(walnotify.notify('big', i || repeat('x', 500000))) FROM generate_series(1, 80) i");
            Wait.throughout(Duration.ofSeconds(33))
                    .pollInterval(Duration.ofSeconds(1))
                    .until(() -> walsender.equals(database.slotState("active_pid")));
            survive(connector, connector::resume);
            assertThat(connector.topics().await(".big", 80)).hasSize(80);
        }
    }

    /** The slot needs a record that the server logs every 15 s, and two heartbeats around it. */
    @Test
    void withWritesOnlyElsewhereTheSlotLetsGoOfItsWal() {
        try (Deployment connector = deploy()) {
            server.execute("postgres", "CREATE TABLE t AS SELECT generate_series(1, 100000) i");
            database.execute("CREATE TABLE t AS SELECT generate_series(1, 100000) i");
            String written = database.query("SELECT pg_current_wal_lsn()");
            Wait.withinLimit()
                    .atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(500))
                    .until(() -> {
                        server.execute("postgres", "INSERT INTO t VALUES (0)");
                        return database.slotState("restart_lsn >= '" + written + "'")
                                .equals("t");
                    });
            // Once this has arrived, so has everything that the table writes could have caused.
            database.send("c", "end");
            assertThat(connector.topics().valuesUntil("c", "end")).containsExactly("end");
            connector.topics().await("-heartbeat", 2);
            assertThat(connector.topics().topics())
                    .containsExactlyInAnyOrder(database.name() + "-heartbeat", database.name() + ".c");
        }
    }

    @Test
    void aRefusedLoginFailsTheTaskWithTheCause() {
        String role = database.newRole("REPLICATION");
        try (Deployment connector =
                Deployment.exactlyOnce(database, Map.of("database.user", role, "database.password", role))) {
            database.execute("ALTER ROLE " + role + " PASSWORD 'changed'");
            database.slotState("pg_terminate_backend(active_pid)");
            assertThat(connector.failure()).contains("password authentication failed", "Check the password of role");
        }
    }

    @Test
    void theReaderStaysAwayForAsLongAsItWouldCountAsASynchronousStandby() {
        try (Deployment connector = deploy()) {
            server.set("synchronous_standby_names", "ANY 1 (other, *)");
            Wait.withinLimit()
                    .until(() -> connector
                            .worker()
                            .log()
                            .matches("(?s).*" + database.name()
                                    + " is \"ANY 1.*would count this reader.*Trying again.*"));
            database.awaitSlotFree();
            assertThatThrownBy(() -> Receiver.of(database)).hasMessageContaining("would count this reader");

            server.set("synchronous_standby_names", "");
            survive(connector, () -> {});
        }
    }

    private Deployment deploy() {
        return Deployment.exactlyOnce(database, Map.of("database.url", TcpProxy.uri(database.name(), proxy)));
    }

    private void survive(Deployment connector, Runnable fault) {
        send();
        fault.run();
        assertThat(connector.topics().valuesUntil("c", send())).isEqualTo(sent);
        assertThat(connector.worker().taskState(connector.name())).isEqualTo("RUNNING");
    }

    private String send() {
        String payload = Integer.toString(sent.size());
        database.send("c", payload);
        sent.add(payload);
        return payload;
    }
}
