package io.walnotify.it.resilience;

import static io.walnotify.tools.doctor.Finding.Level.FAILURE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.tools.doctor.Finding;
import io.walnotify.tools.doctor.SlotReport;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** A planned change of roles, after which the former primary still has the connector's slot. */
@Execution(ExecutionMode.CONCURRENT)
class SwitchoverIT {
    private static final Map<String, String> SYNCING = Map.of("sync_replication_slots", "on");

    @Test
    void theStaleSlotIsNamedAndWithItsFixTheSwitchBackHasNoGap() {
        assumeTrue(Sandbox.defaultMajor() >= 17, "failover slots");
        try (Postgres a = Shared.SANDBOX.primary();
                Postgres b = Shared.SANDBOX.standbyOf(a, "b", SYNCING)) {
            a.set("synchronized_standby_slots", "b");
            Database onA = Database.installed(a);
            Database onB = onA.on(b);
            String role = onA.newRole("REPLICATION");
            try (Deployment connector = Deployment.exactlyOnce(
                    onA, Map.of("database.url", onA.uri().replace("@", "@127.0.0.1:" + b.port() + ",")))) {
                onA.send("c", "on A");
                switchOver(onA, onB, "a");
                onB.send("c", "on B");

                assertThat(Cli.run("status", "--db", onA.uri(role)).assertSucceeded())
                        .containsPattern(onA.name() + " +stale .* no: it is stale.*drop-slot");
                ExaminedDatabase rejoined = new ExaminedDatabase(onA, onB, role);
                assertThat(rejoined.awaitFinding("slot-sync-stopped", FAILURE).problem())
                        .contains("the stale slot " + onA.name());
                assertThat(rejoined.asPlainRole()).extracting(Finding::check).doesNotContain("slot-inactive");
                rejoined.assertFixWorks("slot-stale", FAILURE);
                // The server would start the slot sync worker again only after a minute.
                a.restart();

                switchOver(onB, onA, "b_again");
                onA.send("c", "on A again");
                assertThat(connector.topics().valuesUntil("c", "on A again"))
                        .containsExactly("on A", "on B", "on A again");
            }
        }
    }

    private static void switchOver(Database from, Database to, String slot) {
        Wait.withinLimit().pollInterval(Duration.ofMillis(250)).until(() -> {
            from.execute("SELECT pg_log_standby_snapshot()");
            return SlotReport.read(to.url())
                    .json()
                    .at("/slots/0/failover_ready")
                    .asBoolean();
        });
        from.server().stop();
        to.server().promote();
        from.server().rejoin(to.server(), slot, SYNCING);
        to.server().set("synchronized_standby_slots", slot);
    }
}
