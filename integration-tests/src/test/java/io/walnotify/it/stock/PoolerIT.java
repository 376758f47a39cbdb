package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.PgBouncer;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.postgresql.PGNotification;

/** {@code --server}, with a real PgBouncer in transaction mode. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("PoolerIT")
class PoolerIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);

    @AutoClose
    private PgBouncer pooler;

    @BeforeEach
    void startPooler() throws IOException {
        // A thousand logins by SCRAM would take a minute. LibrariesIT has passwords.
        pooler = PgBouncer.start(Shared.SANDBOX, database.server(), database.name(), "trust");
    }

    @Test
    void aThousandListenersCostOneListeningBackendAndLeaveNoState() {
        List<WireClient> listeners = new ArrayList<>();
        try (RunningGateway gateway = RunningGateway.start(
                        database.uri(), "--server", pooler.url(), "--hear", "stock", "--max-connections=1100");
                WireClient direct = WireClient.login(pooler.port(), database.name())) {
            for (int i = 0; i < 1000; i++) {
                listeners.add(WireClient.login(gateway.port(), database.name()));
                assertThat(listeners.get(i).query("LISTEN c; LISTEN c" + i))
                        .containsExactly("C LISTEN", "C LISTEN", "Z I");
            }
            assertThat(direct.query("SELECT count(*) FROM pg_listening_channels()"))
                    .contains("D 0");
            direct.query("NOTIFY c7, 'one'; NOTIFY c, 'all'");

            assertThat(listeners.get(7).next()).isEqualTo("A c7 one");
            assertThat(listeners)
                    .allSatisfy(listener -> assertThat(listener.next()).isEqualTo("A c all"));
            assertThat(Integer.parseInt(
                            database.query("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")))
                    .as("the pool, the gateway's four, and this query")
                    .isLessThanOrEqualTo(PgBouncer.POOL_SIZE + 5);
        } finally {
            listeners.forEach(WireClient::close);
        }
    }

    @Test
    void aSessionListensWritesAndHearsBothKindsFromAStandbysFeedUnderAnAlias() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(PRIMARY);
                RunningGateway gateway = RunningGateway.onStandby(
                        database, standby, "--server", pooler.url() + "/" + PgBouncer.ALIAS, "--hear", "both");
                Client client = gateway.withDatabase(PgBouncer.ALIAS).connect("prepareThreshold=0")) {
            client.execute(
                            "LISTEN c",
                            "CREATE TABLE t (i int)",
                            "BEGIN",
                            "INSERT INTO t VALUES (1)",
                            "NOTIFY c, 'stock'")
                    .send("c", "wal");
            client.execute("COMMIT");
            assertThat(client.awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactlyInAnyOrder("stock", "wal");
            assertThat(client.query("SELECT pg_listening_channels()")).isEqualTo("c");
        }
    }

    @Test
    void aPoolerThatLeadsToAnotherDatabaseCannotListen() {
        Database other = Database.empty(PRIMARY, "UTF8");
        try (RunningGateway gateway = RunningGateway.start(
                        other.uri(), "--server", pooler.url() + "/" + PgBouncer.ALIAS, "--hear", "stock");
                WireClient client = WireClient.login(gateway.port(), PgBouncer.ALIAS)) {
            assertThat(client.query("LISTEN c")).containsExactly("E 55000", "Z I");
        }
    }

    @Test
    void thePoolerInPlaceOfTheServerIsNamed() {
        String pooled = database.uri().replace(":" + PRIMARY.port(), ":" + pooler.port());
        assertThat(Cli.run("doctor", "--db", pooled, "--hear", "stock").out()).contains("WARNING stock-pooler");
        Cli.run(
                        "gateway",
                        "--db",
                        "jdbc:" + pooler.url() + "/" + database.name() + "?user=postgres&prepareThreshold=0&password="
                                + Postgres.PASSWORD,
                        "--port",
                        "0",
                        "--hear",
                        "stock")
                .assertFailed(1, "--server");
    }
}
