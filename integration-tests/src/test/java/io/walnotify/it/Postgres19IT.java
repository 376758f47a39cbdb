package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.Position;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.tools.doctor.Finding;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Version 19 decodes at {@code wal_level = replica}, for as long as the primary has a logical slot. */
@Execution(ExecutionMode.CONCURRENT)
class Postgres19IT {
    @BeforeAll
    static void needsVersion19() {
        assumeTrue(Sandbox.has(19), "PostgreSQL 19 is not published for this platform");
    }

    @AutoClose
    private final Postgres primary =
            Shared.SANDBOX.primary(19, Map.of("wal_level", "replica", "max_slot_wal_keep_size", "1GB"));

    private final Database database = Database.installed(primary);

    @Test
    void theConnectorNeedsNoChangeOfWalLevel() {
        assertThat(ExaminedDatabase.examine(database.uri())).isEmpty();
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of())) {
            database.send("c", "1");
            connector.stop();
            primary.restart();
            database.send("c", "2");
            connector.resume();

            assertThat(connector.topics().valuesUntil("c", "2")).containsExactly("1", "2");
        }
    }

    @Test
    void aStandbysGatewayDoesNotDependOnAnotherReadersSlot() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(primary)) {
            Database replica = database.on(standby);
            assertThatThrownBy(() -> Receiver.of(replica)).hasMessageContainingAll("no logical slot", "--primary");
            assertThat(ExaminedDatabase.examine(replica.uri()))
                    .filteredOn(finding -> finding.check().equals("wal-level"))
                    .extracting(Finding::level)
                    .containsExactly(Finding.Level.WARNING);

            Receiver other = Receiver.of(database);
            try (RunningGateway gateway = RunningGateway.onStandby(database, standby);
                    Client listener = gateway.connect().execute("LISTEN c")) {
                other.close();
                database.send("c", "heard");

                assertThat(listener.awaitHeard(1).get(0).getParameter()).isEqualTo("heard");
                assertThat(gateway.command().log()).contains("Decoding on the primary", "only while its primary");
            }
        }
    }

    @Test
    void aDurableStreamFindsItsSlotOnThePrimaryThoughThatSlotLetsTheStandbyDecode() {
        try (Postgres standby = Shared.SANDBOX.standbyOf(primary)) {
            Position start;
            try (Receiver first =
                    new Receiver(StreamOptions.durable(database.on(standby).url(), database.slot(), null)
                            .withPrimary(database.url()))) {
                start = first.start();
            }
            database.send("c", "while away");

            try (Receiver resumed =
                    new Receiver(StreamOptions.durable(database.on(standby).url(), database.slot(), start)
                            .withPrimary(database.url()))) {
                assertThat(resumed.payloads(database)).containsExactly("while away");
            }
        }
    }
}
