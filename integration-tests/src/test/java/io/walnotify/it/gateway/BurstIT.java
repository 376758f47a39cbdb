package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** What comes faster than it was written neither ends those who keep reading nor delays other channels without need. */
@Isolated("Listeners that read must keep up with the feed")
class BurstIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    private final Database primary = Database.installed(server);

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(server);

    @Test
    void anotherChannelDoesNotWaitForASlowReaderWhileMemoryAllows() {
        slowReader(300_000, 10_000, "--max-lag=8MB");
    }

    @Test
    @Tag("full")
    void norInATransactionOfAMillion() {
        slowReader(1_000_000, 40_000, "--max-lag=64MB");
    }

    @Test
    void catchingUpOnMoreThanFitsEndsNoListenerThatKeepsReading() {
        catchUp(10_000, "-Xmx128m");
    }

    @Test
    @Tag("full")
    void norOnABacklogOfTheWholeHeap() {
        catchUp(25_000, "-Xmx192m");
    }

    private void slowReader(int count, int perSecond, String maxLag) {
        try (RunningGateway gateway = start("-Xmx1g", maxLag);
                WireClient slow = listen(gateway);
                Client other = gateway.connect().execute("LISTEN other")) {
            primary.execute(
                    "SELECT count(walnotify.notify('c', rpad(i::text, 100))) FROM generate_series(1, " + count + ") i");
            primary.send("other", "next");
            var otherHas = CompletableFuture.runAsync(() -> other.awaitHeard(1));
            AtomicInteger heard = new AtomicInteger();

            Wait.withinLimit()
                    .pollInterval(Duration.ofMillis(20))
                    .until(() -> otherHas.isDone() || read(slow, heard, perSecond / 50) == count);

            assertThat(heard).hasValueLessThan(count / 2);
            otherHas.join();
            read(slow, heard, count - heard.get());
        }
    }

    private void catchUp(int count, String heap) {
        try (RunningGateway gateway = start(heap, "--max-lag=64MB");
                WireClient slower = listen(gateway);
                WireClient faster = listen(gateway)) {
            standby.execute("postgres", "SELECT pg_wal_replay_pause()");
            primary.execute("DO $$BEGIN FOR i IN 1.." + count
                    + " LOOP PERFORM walnotify.notify('c', rpad(i::text, 7900)); COMMIT; END LOOP; END$$");
            standby.execute("postgres", "SELECT pg_wal_replay_resume()");

            // About 10 and 20 MB a second.
            var other = CompletableFuture.runAsync(() -> readAll(faster, count, 50));
            readAll(slower, count, 25);
            other.join();
        }
    }

    private RunningGateway start(String heap, String maxLag) {
        return RunningGateway.startProcess(
                heap + " -XX:TieredStopAtLevel=1",
                primary.on(standby).uri(),
                List.of("--primary", primary.uri(), maxLag));
    }

    private WireClient listen(RunningGateway gateway) {
        WireClient client = WireClient.login(gateway.port(), primary.name());
        client.query("LISTEN c");
        return client;
    }

    private static void readAll(WireClient client, int count, int atATime) {
        AtomicInteger heard = new AtomicInteger();
        Wait.withinLimit().pollInterval(Duration.ofMillis(20)).until(() -> read(client, heard, atATime) == count);
    }

    private static int read(WireClient client, AtomicInteger heard, int count) {
        for (int i = 0; i < count; i++) {
            assertThat(client.next()).startsWith("A c " + heard.incrementAndGet() + " ");
        }
        return heard.get();
    }
}
