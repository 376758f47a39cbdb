package io.walnotify.it.subscriptions;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Tuning;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What the places cost the primary. {@code -Dsubscriptions.count=10000} is the run that the manual reports. */
@Execution(ExecutionMode.CONCURRENT)
class SubscriptionCostIT {
    private static final int COUNT = Integer.getInteger("subscriptions.count", 200);

    @AutoClose
    private final Postgres primary = Shared.SANDBOX.primary(Map.of("autovacuum", "off"));

    private final Database database = Database.installed(primary);

    @Test
    void thoseThatKeepUpShareOneRowAndAnIdleDatabaseStaysIdle() throws Exception {
        try (RunningGateway gateway = RunningGateway.startProcess(
                "-Xmx512m", database.uri(), List.of("--hear", "both", "--history=1h", "--listen-only"))) {
            List<WireClient> clients = connect(gateway);
            String size =
                    "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = 'walnotify_subscriptions'::regnamespace AND relkind = 'r'";
            Wait.withinLimit()
                    .until(() -> "0".equals(database.query("SELECT count(place) FROM walnotify_subscriptions.places")));
            long bytes = Long.parseLong(database.query(size));
            long firstXid = nextXid();
            long start = System.nanoTime();
            int sent = 0;
            while (System.nanoTime() - start
                    < Duration.ofSeconds(Integer.getInteger("subscriptions.seconds", 5))
                            .toNanos()) {
                database.send("c", Integer.toString(++sent));
                String expected = "A c " + sent;
                assertThat(clients)
                        .allSatisfy(client -> assertThat(client.next()).isEqualTo(expected));
            }
            long commits = nextXid() - firstXid - sent;
            long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
            long growth = Long.parseLong(database.query(size)) - bytes;
            System.out.printf(
                    "%d subscriptions, %d notifications each in %d s: %d commits, and tables of %d bytes have grown by %d%n",
                    COUNT, sent, seconds, commits, bytes, growth);

            assertThat(commits).isBetween(1L, 2 * seconds + 2);
            assertThat(growth).isLessThan(bytes);
            awaitNoCommits();
            clients.forEach(WireClient::close);
        }
    }

    @Test
    void deliveryDoesNotWaitForTheTables() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--history=1h");
                Client client = gateway.connect(Subscribed.as("one")).execute("LISTEN c");
                Client holder = database.connect()) {
            holder.execute(
                    "BEGIN",
                    "LOCK walnotify_subscriptions.holders, walnotify_subscriptions.names, walnotify_subscriptions.places");
            Wait.withinLimit()
                    .until(() -> !"0".equals(database.query("SELECT count(*) FROM pg_locks WHERE NOT granted")));
            database.send("c", "at once");

            assertThat(client.awaitPayloads(1)).containsExactly("at once");
        }
    }

    /** The slot would pass the stored place, which stays where it is, if it were not held back. */
    @Test
    void anIdleDatabasesPlaceOutlastsTheHistoryAndAKill() {
        List<String> options = List.of("--history=1s", "--slot=" + database.slot());
        String jvm = String.join(" ", Tuning.SHORT_LIVED.jvmOptions());
        RunningGateway killed = RunningGateway.startProcess(jvm, database.uri(), options);
        try (Client client = killed.connect(Subscribed.as("one")).execute("LISTEN c")) {
            database.send("c", "heard");
            client.awaitHeard(1);
            awaitNoCommits();
            killed.kill();
        }
        database.awaitSlotFree();
        try (RunningGateway gateway = RunningGateway.startProcess(jvm, database.uri(), options);
                Client client = gateway.connect(Subscribed.as("one"))) {
            assertThat(client.warningsOf("LISTEN c")).noneMatch(warning -> warning.contains("may have missed"));
            database.send("c", "new");
            assertThat(client.awaitPayloads(1)).containsExactly("new");
        }
    }

    private List<WireClient> connect(RunningGateway gateway) throws InterruptedException, ExecutionException {
        List<Callable<WireClient>> logins = IntStream.range(0, COUNT)
                .<Callable<WireClient>>mapToObj(i -> () -> {
                    WireClient client =
                            WireClient.login(gateway.port(), database.name(), "walnotify.subscription", "client-" + i);
                    assertThat(client.query("LISTEN c")).endsWith("C LISTEN", "Z I");
                    return client;
                })
                .toList();
        ExecutorService threads = Executors.newFixedThreadPool(24);
        try {
            List<WireClient> clients = new ArrayList<>();
            for (Future<WireClient> login : threads.invokeAll(logins)) {
                clients.add(login.get());
            }
            return clients;
        } finally {
            threads.shutdown();
        }
    }

    private void awaitNoCommits() {
        AtomicLong last = new AtomicLong();
        Wait.withinLimit().during(Duration.ofSeconds(5)).until(() -> last.getAndSet(nextXid()) == last.get());
    }

    private long nextXid() {
        return Long.parseLong(database.query("SELECT pg_snapshot_xmax(pg_current_snapshot())"));
    }
}
