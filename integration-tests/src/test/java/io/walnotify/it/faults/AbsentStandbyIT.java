package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

@Execution(ExecutionMode.CONCURRENT)
class AbsentStandbyIT {
    private static final String WARNING = "replication slot \"absent\" specified in parameter";

    @Test
    void waitingForASynchronizedStandbyFloodsNeitherLog() {
        assumeTrue(Sandbox.defaultMajor() >= 17, "failover slots");
        try (Postgres server = Shared.SANDBOX.primary()) {
            Database database = Database.installed(server);
            try (Deployment connector = Deployment.exactlyOnce(database, Map.of())) {
                long start = System.nanoTime();
                database.execute("SELECT pg_create_physical_replication_slot('absent', true)");
                server.set("synchronized_standby_slots", "absent");
                database.send("c", "held back");
                Wait.withinLimit().until(() -> warnings(server.log()) >= 12);
                server.set("synchronized_standby_slots", "");
                assertThat(connector.topics().valuesUntil("c", "held back")).hasSize(1);

                long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
                assertThat(warnings(server.log())).isLessThan(8 + 2 * seconds);
                assertThat(warnings(connector.worker().log())).isBetween(1L, 1 + seconds / 30);
            }
        }
    }

    private static long warnings(String log) {
        return log.lines().filter(line -> line.contains(WARNING)).count();
    }
}
