package io.walnotify.it.stock;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * A library that hears again after an outage of a stock primary does so through a gateway too. Each runs twice, and prints what it
 * hears. Those that only listen use a standby's gateway, and those that write use one with {@code --server}.
 */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class RecoveryIT {
    /** Action Cable's adapter is not among them: it ends its process when its connection is lost. */
    private static final List<String> LIBRARIES =
            List.of("pg-listen", "postgres.js", "lib/pq", "graphile-worker", "socket.io");

    private static final Set<String> WRITERS = Set.of("graphile-worker", "socket.io");

    enum Outage {
        RESTART,
        FAILOVER,
        DEPLOY
    }

    @AutoClose
    private final Postgres primary = LibrariesIT.forLibPq(Shared.SANDBOX.primary());

    private final Database database = Database.installed(primary);

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(primary);

    @AutoClose
    private final TcpProxy toPrimary = new TcpProxy(primary);

    private final Map<String, Program> running = new LinkedHashMap<>();
    private final List<RunningGateway> gateways = new ArrayList<>();
    private final List<Integer> ports = List.of(Shared.SANDBOX.freePort(), Shared.SANDBOX.freePort());

    @AfterEach
    void stop() {
        running.values().forEach(Program::kill);
        gateways.forEach(RunningGateway::kill);
    }

    @ParameterizedTest
    @EnumSource
    void afterFourSeconds(Outage outage) {
        recover(outage, Duration.ofSeconds(4));
    }

    @Tag("full")
    @ParameterizedTest
    @EnumSource
    void afterTwoMinutes(Outage outage) {
        recover(outage, Duration.ofMinutes(2));
    }

    private void recover(Outage outage, Duration length) {
        String direct = TcpProxy.uri(database.name(), toPrimary);
        startGateways(direct);
        for (String library : LIBRARIES) {
            running.put(library + " on stock", start(library, direct));
        }
        awaitAllHear(database, "first");
        for (String library : LIBRARIES) {
            running.put(
                    library,
                    start(
                            library,
                            gateways.get(WRITERS.contains(library) ? 1 : 0).uri()));
        }
        awaitAllHear(database, "before");

        if (outage == Outage.DEPLOY) {
            gateways.forEach(RunningGateway::close);
            gateways.clear();
        } else {
            primary.stop();
        }
        Wait.throughout(length)
                .untilAsserted(() -> running.forEach((name, program) -> assertThat(program.isAlive())
                        .as("%s: %s", name, program.stderr())
                        .isTrue()));
        switch (outage) {
            case RESTART -> primary.start();
            case FAILOVER -> {
                standby.promote();
                toPrimary.redirectTo(standby);
            }
            case DEPLOY -> startGateways(direct);
        }

        awaitAllHear(outage == Outage.FAILOVER ? new Database(standby, database.name()) : database, "after");
    }

    private void startGateways(String direct) {
        for (int port : ports) {
            List<String> options = new ArrayList<>(List.of(RunningGateway.DEFAULT_HEARING, "--primary", direct));
            options.addAll(port == ports.get(0) ? List.of("--forward-notify") : List.of("--server", direct));
            gateways.add(RunningGateway.startProcess(
                    "-XX:TieredStopAtLevel=1",
                    "Serving LISTEN",
                    port,
                    database.on(standby).uri(),
                    options));
        }
    }

    private static Program start(String library, String url) {
        return library.equals("lib/pq")
                ? Shared.SANDBOX.launch(
                        "pq",
                        List.of(
                                Checkout.root()
                                        .resolve("integration-tests/target/go/recovering")
                                        .toString(),
                                url + "?sslmode=disable"),
                        Map.of())
                : LibrariesIT.start("node", "recovering.js", library, url);
    }

    private void awaitAllHear(Database writer, String word) {
        Wait.withinLimit().pollInterval(Duration.ofMillis(250)).untilAsserted(() -> {
            writer.execute("SELECT pg_notify(c, '\"" + word
                    + "\"') FROM unnest('{news,jobs:insert,socket.io#/}'::text[]) AS c");
            running.forEach((name, program) -> assertThat(program.stdout())
                    .as("%s: %s", name, program.stderr())
                    .contains(word));
        });
    }
}
