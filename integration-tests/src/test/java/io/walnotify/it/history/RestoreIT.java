package io.walnotify.it.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.WalNotifyException;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A restored server keeps its system id and its timeline, and writes other records at the same LSNs. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("RestoreIT")
class RestoreIT {
    private static final List<String> TEN =
            IntStream.range(0, 10).mapToObj(Integer::toString).toList();

    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);
    private final Exporter exporter = new Exporter();

    @Tag("postgres")
    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true"})
    void aStreamFailsIfTheRestoreHasTakenOrWouldSkipANotification(boolean before, boolean after) {
        Position stored = restoreBehind(before);
        commitTen(after);
        String slot = database.slotState("confirmed_flush_lsn");

        try (NotificationStream stream =
                NotificationStream.open(StreamOptions.durable(database.url(), database.slot(), stored))) {
            stream.confirm(stored);
            assertThatExceptionOfType(WalNotifyException.class)
                    .isThrownBy(() -> stream.poll(Wait.LIMIT))
                    .withMessageContaining("restore")
                    .extracting(WalNotifyException::kind)
                    .isEqualTo(WalNotifyException.Kind.GAP);
        }
        assertThat(database.slotState("confirmed_flush_lsn")).isEqualTo(slot);
    }

    @Tag("postgres")
    @Test
    void aStreamGoesOnIfNoNotificationIsConcerned() {
        Position stored = restoreBehind(false);
        commitTen(false);
        database.send("a", "new");

        try (Receiver receiver = Receiver.durable(database, stored)) {
            assertThat(receiver.payloads(database)).containsExactly("new");
        }
    }

    @Test
    void theConnectorFailsAndAGatewayOnKafkaTakesNothingForARepeat() {
        try (Deployment connector = Deployment.exactlyOnce(database, Map.of("log.topic.enabled", "true"))) {
            connector.stop();
            Path snapshot = snapshot();
            connector.resume();
            String[] options = {
                "--kafka=" + Shared.kafka().bootstrapServers(), "--kafka-topic=" + connector.name() + "-log"
            };
            try (RunningGateway gateway = RunningGateway.start(database.uri(), options)) {
                String kept = Resumer.position(gateway);
                String lost = writeWhatWillBeLost(gateway);
                connector.stop();
                restore(snapshot);
                commitTen(true);

                connector.resume();
                assertThat(connector.failure()).contains("without a gap", "restore");
                connector.acceptGap(database.slot());
                assertThat(connector.topics().valuesUntil("a", "9")).containsSubsequence(TEN);

                Wait.withinLimit()
                        .untilAsserted(() -> Resumer.assertRefused(gateway, lost, "not in this cluster's WAL"));
                try (Resumer resumer = Resumer.awaitListening(gateway, kept, "a")) {
                    assertThat(resumer.payloads(10)).isEqualTo(TEN);
                }
                // Once that is gone from memory, both histories are found in the topic.
                try (RunningGateway later = RunningGateway.start(
                        database.uri(), options[0], options[1], "--history=1s", exporter.option())) {
                    Wait.withinLimit().until(() -> exporter.get("/metrics").contains("history_bytes 256"));
                    Resumer.assertRefused(later, lost, "not in this cluster's WAL");
                    try (Resumer resumer = Resumer.listen(later, kept, "a")) {
                        assertThat(resumer.payloads(10)).isEqualTo(TEN);
                    }
                }
            }
        }
    }

    @Test
    void aGatewayOnASlotRefusesAPositionFromTheLostWal() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--slot=gateway", "--history=1h")) {
            String kept = Resumer.position(gateway);
            Path snapshot = snapshot();
            String lost = writeWhatWillBeLost(gateway);
            restore(snapshot);
            commitTen(true);

            Wait.withinLimit().untilAsserted(() -> Resumer.assertRefused(gateway, lost, "not in this cluster's WAL"));
            try (Resumer resumer = Resumer.awaitListening(gateway, kept, "a")) {
                assertThat(resumer.payloads(10)).isEqualTo(TEN);
            }
        }
    }

    /** Returns the id of a position after it. */
    private String writeWhatWillBeLost(RunningGateway gateway) {
        try (Resumer listener = Resumer.awaitListening(gateway, "", "a")) {
            database.execute(Database.filler(20_000));
            database.send("a", "lost");
            assertThat(listener.payloads(1)).containsExactly("lost");
        }
        return Resumer.position(gateway);
    }

    /** Returns a position, as a program stores it, that lies 20,000 rows beyond the end of the restored WAL. */
    private Position restoreBehind(boolean withNotification) {
        Position stored;
        try (Receiver receiver = Receiver.durable(database, null)) {
            database.send("a", "kept");
            stored = receiver.nextNotification().position();
        }
        Path snapshot = snapshot();
        try (Receiver receiver = Receiver.durable(database, stored)) {
            database.execute(Database.filler(20_000));
            if (withNotification) {
                database.send("a", "lost");
            }
            Lsn end = Lsn.parse(database.query("SELECT pg_current_wal_flush_lsn()"));
            while (end.isAfter(stored.lsn())) {
                stored = receiver.next().position();
            }
        }
        restore(snapshot);
        return Position.decode(stored.encode());
    }

    private void commitTen(boolean withNotifications) {
        TEN.forEach(payload -> database.execute(Database.filler(4000)
                + (withNotifications ? "; SELECT walnotify.notify('a', '" + payload + "')" : "")));
    }

    private Path snapshot() {
        server.stop();
        Path snapshot = server.snapshot();
        server.start();
        return snapshot;
    }

    private void restore(Path snapshot) {
        server.stop();
        server.restore(snapshot);
        server.start();
    }
}
