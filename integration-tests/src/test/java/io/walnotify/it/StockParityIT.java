package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends the same random, overlapping transactions through {@code pg_notify} and through {@code walnotify.notify}. */
@Tag("postgres")
class StockParityIT {
    private static final int WRITERS = 6;

    @AutoClose
    private final Database database = Database.installed();

    /** Each transaction sends both ways, so that both see the one order in which the threads happen to commit. */
    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void bothDeliverTheSameInTheSameOrder(long seed) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(WRITERS);
        try (Receiver receiver = Receiver.of(database);
                Client listener = database.connect().execute("LISTEN c0", "LISTEN c1", "LISTEN c2", "LISTEN done")) {
            List<Callable<Void>> writers = new Random(seed)
                    .longs(WRITERS)
                    .<Callable<Void>>mapToObj(own -> () -> write(new Random(own)))
                    .toList();
            for (Future<Void> writer : threads.invokeAll(writers)) {
                writer.get();
            }
            database.execute("SELECT pg_notify('done', ''), walnotify.notify('done', '')");

            List<String> ours = receiver.notifications(database).stream()
                    .map(n -> n.pid() + " " + n.channel() + " " + n.payload())
                    .toList();
            List<String> stock = listener.awaitHeard(ours.size()).stream()
                    .map(n -> n.getPID() + " " + n.getName() + " " + n.getParameter())
                    .toList();
            assertThat(ours).hasSizeGreaterThan(500).isEqualTo(stock);
        } finally {
            threads.shutdownNow();
        }
    }

    private Void write(Random random) {
        try (Client client = database.connect()) {
            for (int transaction = 0; transaction < 60; transaction++) {
                client.execute("BEGIN");
                int depth = 0;
                for (int steps = random.nextInt(16); steps > 0; steps--) {
                    int choice = random.nextInt(10);
                    if (choice < 2) {
                        client.execute("SAVEPOINT s" + depth++);
                    } else if (choice == 2 && depth > 0) {
                        depth = random.nextInt(depth);
                        client.execute("RELEASE s" + depth);
                    } else if (choice == 3 && depth > 0) {
                        depth = random.nextInt(depth);
                        client.execute("ROLLBACK TO s" + depth++);
                    } else {
                        String arguments = "('c%d', 'p%d')".formatted(random.nextInt(3), random.nextInt(4));
                        client.execute("SELECT pg_notify" + arguments + ", walnotify.notify" + arguments);
                    }
                }
                client.execute(random.nextInt(5) == 0 ? "ROLLBACK" : "COMMIT");
            }
        }
        return null;
    }
}
