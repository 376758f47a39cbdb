package io.walnotify.it.faults;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Concurrent writers of random transactions, which follow the primary and never retry. */
final class Writers implements AutoCloseable {
    static final int COUNT = 4;

    /** The first so many send everything by stock NOTIFY too. Its lock makes them commit in turn, and the others need not. */
    static final int WITH_STOCK = 2;

    private static final String BEGIN_WITH_STOCK = "BEGIN; SET LOCAL faults.stock = on";

    /** About how many notifications an attempt commits, on average. */
    private static final int MEAN_SIZE = 25;

    private final Supplier<Database> primary;
    private final AtomicInteger ids = new AtomicInteger();

    private final Set<Integer> acknowledged = ConcurrentHashMap.newKeySet();
    private final List<Writer> writers = new ArrayList<>();
    private final List<Loop> loops = new ArrayList<>();
    private final ReadWriteLock pause = new ReentrantReadWriteLock(true);

    Writers(Supplier<Database> primary, Random seeds, int notificationsPerSecond) {
        this.primary = primary;
        Duration interval = Duration.ofSeconds(COUNT * MEAN_SIZE).dividedBy(notificationsPerSecond);
        for (int i = 0; i < COUNT; i++) {
            writers.add(new Writer(i, new Random(seeds.nextLong())));
            loops.add(new Loop(interval, writers.get(i)::attempt));
        }
    }

    /** The id of the latest transaction begun. It goes on growing while the primary is down. */
    int latest() {
        loops.forEach(Loop::check);
        return ids.get();
    }

    /** Runs the steps while no transaction is open. */
    void whilePaused(Runnable steps) {
        pause.writeLock().lock();
        try {
            steps.run();
        } finally {
            pause.writeLock().unlock();
        }
    }

    Set<Integer> acknowledged() {
        return acknowledged;
    }

    /** Stops, commits a last transaction on every channel, and returns its id. */
    int finish() {
        close();
        int id = ids.incrementAndGet();
        primary.get()
                .execute(
                        BEGIN_WITH_STOCK,
                        send(id, 0, Note.CHANNELS.stream()),
                        "CALL record_commit(" + id + ", 0)",
                        "COMMIT");
        return id;
    }

    @Override
    public void close() {
        loops.forEach(Loop::close);
        writers.forEach(Writer::disconnect);
    }

    private static String send(int id, int first, Stream<String> channels) {
        return "CALL send(%d, %d, '{%s}')".formatted(id, first, channels.collect(Collectors.joining(",")));
    }

    private final class Writer {
        private final int index;
        private final Random random;
        private Client client;

        Writer(int index, Random random) {
            this.index = index;
            this.random = random;
        }

        void attempt() {
            pause.readLock().lock();
            int id = ids.incrementAndGet();
            try {
                if (client == null) {
                    Database database = primary.get();
                    client = new Client(
                            DriverManager.getConnection(database.server().jdbcUrl(database.name())));
                }
                transact(id);
            } catch (SQLException down) {
                disconnect();
            } catch (Client.Refused e) {
                if (!e.state().matches("(08|57).*")) {
                    throw e;
                }
                disconnect();
            } finally {
                pause.readLock().unlock();
            }
        }

        private void transact(int id) {
            client.execute(
                    index < WITH_STOCK
                            ? BEGIN_WITH_STOCK
                            : Cluster.WITH_MODULE && index == WITH_STOCK
                                    ? "BEGIN; SET LOCAL walnotify.capture = wal"
                                    : "BEGIN");
            int sent = 0;
            int kept = 0;
            for (int steps = 1 + random.nextInt(3); steps > 0; steps--) {
                int size = size();
                String send = send(id, sent, channels(size));
                sent += size;
                switch (random.nextInt(6)) {
                    case 0 -> client.execute("SAVEPOINT s; " + send + "; ROLLBACK TO s");
                    case 1 -> {
                        client.execute("SAVEPOINT s; " + send + "; RELEASE s");
                        kept += size;
                    }
                    default -> {
                        client.execute(send);
                        kept += size;
                    }
                }
            }
            client.execute("CALL record_commit(" + id + ", " + index + ")");
            if (random.nextInt(10) == 0) {
                client.execute("ROLLBACK");
            } else {
                client.execute("COMMIT");

                if (kept > 0) {
                    acknowledged.add(id);
                }
            }
        }

        /** Mostly small, and now and then more than one read from a socket holds. */
        private int size() {
            int draw = random.nextInt(200);
            return 1 + random.nextInt(draw == 0 ? 3000 : draw < 40 ? 80 : 3);
        }

        private Stream<String> channels(int size) {
            int first = random.nextInt(Note.CHANNELS.size());
            int spread = 1 + random.nextInt(Note.CHANNELS.size());
            return random.ints(size, first, first + spread).mapToObj(i -> Note.CHANNELS.get(i % Note.CHANNELS.size()));
        }

        void disconnect() {
            if (client != null) {
                client.close();
                client = null;
            }
        }
    }
}
