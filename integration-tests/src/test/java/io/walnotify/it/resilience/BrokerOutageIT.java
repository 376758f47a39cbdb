package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Kafka;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.sandbox.Tuning;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Takes the broker away, so it has one of its own. The workers have a heap of 256 MB, and exit if it fills. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
@Order(1)
class BrokerOutageIT {
    private static final Duration FAST_SHUTDOWN = Duration.ofSeconds(5);

    @AutoClose
    private static final Sandbox SANDBOX = Sandbox.open(Tuning.SHORT_LIVED);

    private static final Kafka KAFKA = SANDBOX.kafkaToKill(Map.of());

    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database database = Database.installed(server);

    @Test
    void withTheBrokerAwayReadingPausesTheServerCanStopAndNothingIsLost() {
        assertOutlastsOutage(100);
    }

    @Test
    @Tag("full")
    void withTheBrokerAwayMoreThanTheHeapCanBeWritten() {
        assertOutlastsOutage(300);
    }

    private void assertOutlastsOutage(int megabytes) {
        // A worker stops its tasks when its session times out, and the task must outlast the writing below.
        ConnectWorker worker = SANDBOX.connect(
                KAFKA, Shared.workerOptions().withExactlyOnce(true).withSetting("session.timeout.ms", "55000"));
        try (Deployment connector =
                Deployment.start(KAFKA, worker, Deployment.config(Deployment.EXACTLY_ONCE, database, Map.of()))) {
            database.send("big", "0");
            connector.topics().await(".big", 1);
            restartQuickly();

            KAFKA.freeze();
            database.execute("DO $$ BEGIN FOR i IN 1.." + megabytes
                    + " LOOP PERFORM walnotify.notify('big', rpad(i::text, 1000000)); COMMIT; END LOOP; END $$");
            Wait.throughout(Duration.ofSeconds(2))
                    .until(
                            () -> "WalSenderWriteData"
                                    .equalsIgnoreCase(
                                            database.query(
                                                    "SELECT wait_event FROM pg_stat_activity WHERE pid = (SELECT max(active_pid) FROM pg_replication_slots)")));
            restartQuickly();
            KAFKA.kill();
            KAFKA.start();

            AtomicInteger received = new AtomicInteger();
            Wait.withinLimit().atMost(Wait.LIMIT.multipliedBy(2)).until(() -> {
                connector.topics().fetch(record -> {
                    if (record.topic().endsWith(".big")) {
                        assertThat(record.value().length()).isEqualTo(1_000_000);
                        assertThat(record.value().strip()).isEqualTo(Integer.toString(received.incrementAndGet()));
                    }
                });
                return received.get() == megabytes;
            });
            assertThat(worker.taskState(connector.name())).isEqualTo("RUNNING");
        }
        worker.kill();
    }

    @Test
    void withoutExactlyOnceACrashRepeatsWithTheSameIdAndLosesNothing() {
        ConnectWorker worker =
                SANDBOX.connect(KAFKA, Shared.workerOptions().withSetting("offset.flush.interval.ms", "600000"));
        try (Deployment connector =
                Deployment.start(KAFKA, worker, Deployment.config(Deployment.AT_LEAST_ONCE, database, Map.of()))) {
            database.send("c", "1", "2");
            connector.topics().await(".c", 2);
            worker.kill();
            database.send("c", "3");
            worker.start();

            assertThat(connector.topics().valuesUntil("c", "3")).containsExactly("1", "2", "1", "2", "3");
            List<String> ids = connector.topics().await(".c", 5).stream()
                    .map(record -> Subscription.header(record, "walnotify.id"))
                    .toList();
            assertThat(ids.subList(2, 5)).startsWith(ids.get(0), ids.get(1)).doesNotHaveDuplicates();
        }
        worker.kill();
    }

    private void restartQuickly() {
        assertThat(CompletableFuture.runAsync(server::stop)).succeedsWithin(FAST_SHUTDOWN);
        server.start();
    }
}
