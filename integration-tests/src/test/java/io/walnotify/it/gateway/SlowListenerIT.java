package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.reader.NotifyData;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGNotification;

/** Guarantee 6 for listeners, in a heap far smaller than what is sent. */
@Isolated("The listener that reads must keep up with the feed")
class SlowListenerIT {
    private static final String BURST =
            "SELECT count(walnotify.notify('%s', i || repeat('x', %d))) FROM generate_series(1, %d) i";

    @AutoClose
    private final Database primary = Database.installed();

    @AutoClose
    private final RunningGateway gateway = RunningGateway.startProcess(
            "-Xmx128m -XX:+ExitOnOutOfMemoryError",
            primary.on(Shared.standby()).uri(),
            List.of("--primary", primary.uri(), "--max-lag", "16MB"));

    @ParameterizedTest
    @CsvSource({"999000, 200", "20, 500000"})
    void oneHugeTransactionEndsOnlyTheListenerThatDoesNotRead(int size, int count) {
        try (Client reading = gateway.connect().execute("LISTEN c");
                Client stalled = gateway.connect().execute("LISTEN c");
                Client inTransaction = gateway.connect().execute("LISTEN c", "BEGIN", "SELECT 1");
                Client elsewhere = gateway.connect().execute("LISTEN quiet", "BEGIN", "SELECT 1")) {
            primary.send("quiet", "before");
            var writing = CompletableFuture.runAsync(() -> primary.execute(BURST.formatted("c", size, count)));
            AtomicInteger heard = new AtomicInteger();
            Wait.withinLimit().pollInterval(Duration.ofMillis(1)).until(() -> {
                reading.heard()
                        .forEach(notification -> assertThat(
                                        notification.getParameter().startsWith(heard.incrementAndGet() + "x"))
                                .isTrue());
                return heard.get() == count;
            });
            writing.join();

            assertThatThrownBy(() -> stalled.awaitHeard(count))
                    .hasMessageContaining("FATAL")
                    .hasMessageContaining("bytes of notifications behind");
            assertThat(inTransaction.refusalOf("COMMIT").state()).isEqualTo("53000");
            assertThat(elsewhere.execute("COMMIT").awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("before");
        }
    }

    @Test
    void manyStalledListenersTogetherStayWithinTheHeap() {
        List<Client> stalled = IntStream.range(0, 20)
                .mapToObj(i -> gateway.connect().execute("LISTEN c" + i, "BEGIN", "SELECT 1"))
                .toList();
        try (Client healthy = gateway.connect().execute("LISTEN done")) {
            for (int i = 0; i < stalled.size(); i++) {
                primary.execute(BURST.formatted("c" + i, 999_000, 10));
            }
            primary.send("done", "");
            assertThat(healthy.awaitHeard(1)).hasSize(1);
            assertThat(gateway.command().log()).contains("when all listeners together passed");
        } finally {
            stalled.forEach(Client::close);
        }
    }

    @Test
    void aGapMarkerThatAnyRoleCanWriteOnlyWarnsTheListenersOfItsChannel() throws SQLException {
        try (Client affected = gateway.connect().execute("LISTEN c");
                Client other = gateway.connect().execute("LISTEN d");
                Client writer = primary.connect()) {
            byte[] marker = new NotifyData(0, "c", "the relay was away", null, Map.of(), false, true).encode();
            writer.query("SELECT pg_logical_emit_message(true, 'walnotify', ?)", (Object) marker);
            writer.send("c", "").send("d", "");

            assertThat(List.of(
                            affected.awaitHeard(1).size(), other.awaitHeard(1).size()))
                    .containsOnly(1);
            assertThat(affected.connection().getWarnings().getMessage()).contains("unverified", "the relay was away");
            assertThat((Throwable) other.connection().getWarnings()).isNull();
            assertThat(gateway.command().log()).contains("Unverified gap marker", "--gap-key");
        }
    }
}
