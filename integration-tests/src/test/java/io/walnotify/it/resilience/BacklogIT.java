package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Rejection;
import io.walnotify.SlotName;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.reader.SlotCopy;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A backlog that is read through a copy of the slot. Each test reads the same 130 MB of WAL from a slot of its own. */
class BacklogIT {
    private static final String COPIES = " FROM pg_replication_slots WHERE slot_name LIKE 'walnotify_backlog_%'";
    private static final String LAST = "last";
    private static final Deque<SlotName> SLOTS = new ArrayDeque<>();

    private static Postgres server;
    private static Postgres standby;
    private static Database database;
    private static String role;
    private static Lsn threeQuarters;

    /** What the walsender alone gives. */
    private static List<Seen> streamed;

    /** An event, less the bulk of its payload and an unordered one's time of reading. */
    private record Seen(String description, Position position) {
        static Seen of(Event event) {
            String description = event instanceof Notification n
                    ? List.of(n.id(), n.channel(), n.payload().hashCode(), n.xid(), n.ordered() ? n.time() : "")
                            .toString()
                    : event instanceof Rejection r ? r.id() + r.reason() + r.excerpt() : event.toString();
            return new Seen(description, event.position());
        }
    }

    @BeforeAll
    static void writeBacklog() {
        server = Shared.SANDBOX.primary(Map.of("max_replication_slots", "12", "max_prepared_transactions", "1"));
        standby = Shared.SANDBOX.standbyOf(server);
        database = Database.empty(server, "WIN1252").install();
        role = database.newRole("REPLICATION");
        if (server.major() >= 16) {
            Database replica = database.on(standby);
            new Receiver(StreamOptions.durable(replica.url(), replica.slot(), null)
                            .withPrimary(database.url()))
                    .close();
        }
        for (int i = 0; i < 7; i++) {
            SLOTS.add(new SlotName("reader" + i));
            new Receiver(StreamOptions.durable(database.url(), SLOTS.getLast(), null)).close();
        }
        database.execute("SELECT pg_create_physical_replication_slot('lagging', true)");

        try (Client spanning = database.connect()) {
            write(1, 1000);
            spanning.execute("BEGIN").send("c", "open across windows");
            write(1001, 2000);
            spanning.execute("PREPARE TRANSACTION 'p'");
            write(2001, 3000);
            spanning.execute("COMMIT PREPARED 'p'");
            threeQuarters = Lsn.parse(database.query("SELECT pg_current_wal_flush_lsn()"));
            write(3001, 4000);
        }
        database.send(LAST, "");
        streamed = readWithOneSlotToSpare();
    }

    private static void write(int first, int last) {
        database.execute(
                "SET synchronous_commit = off",
                """
                DO $$BEGIN
                    FOR i IN %d .. %d LOOP
                        PERFORM walnotify.notify('c', rpad(i || '.' || j, 2800, 'é')) FROM generate_series(1, 5) AS j;
                        PERFORM walnotify.notify('d', i || '.' || j %% 3) FROM generate_series(1, 5) AS j;
                        BEGIN
                            PERFORM walnotify.notify('c', 'rolled back');
                            RAISE division_by_zero;
                        EXCEPTION WHEN division_by_zero THEN
                        END;
                        PERFORM walnotify.notify('u', i::text, ordered => false) WHERE i %% 10 = 0;
                        COMMIT;
                    END LOOP;
                END$$""".formatted(first, last),
                "SELECT pg_logical_emit_message(true, chr(129), 'foreign'), pg_logical_emit_message(true, 'walnotify', 'junk')",
                "SELECT pg_logical_emit_message(false, 'walnotify', repeat(chr(1), %d))"
                        .formatted(2_999_950 + last / 20),
                "CHECKPOINT");
    }

    /** The last free slot is left to others, so this takes no copy. */
    private static List<Seen> readWithOneSlotToSpare() {
        database.execute("SELECT pg_create_physical_replication_slot('filler' || i)"
                + " FROM generate_series(1, 11 - (SELECT count(*) FROM pg_replication_slots)) AS i");
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            List<Seen> all = reader.toTheEnd();
            assertThat(reader.sawCopy).isFalse();
            assertThat(all).hasSize(4000 * 8 + 400 + 4 * 2 + 2);
            return all;
        } finally {
            database.execute(
                    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name LIKE 'filler%'");
        }
    }

    @AfterAll
    static void stopServers() {
        standby.close();
        server.close();
    }

    @Test
    @Tag("postgres")
    void aCopyGivesWhatTheStreamDoesAndHandsOverToIt() {
        int logged = server.log().length();
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            reader.untilCopy();
            String copy = database.query("SELECT slot_name" + COPIES);
            reader.until(() -> reader.seen.size() > streamed.size() * 7 / 10);
            assertThat(database.query("SELECT slot_name" + COPIES)).isEqualTo(copy);
            assertThat(reader.toTheEnd()).isEqualTo(streamed);

            awaitNoCopy();
            database.send("live", "");
            reader.until(() -> reader.last().description().contains("live"));
            assertThat(reader.stream.status().reconnects()).isZero();
            assertThat(server.log().substring(logged)).doesNotContain("ERROR");
        }
    }

    @Test
    @Tag("postgres")
    void theSlotStaysHeldAndMovesOnlyToWhatIsConfirmed() {
        SlotName slot = SLOTS.remove();
        String state = "SELECT active || ' ' || confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '"
                + slot + "'";
        int stored = streamed.size() / 2;
        Position position = streamed.get(stored).position();
        try (Reader reader = new Reader(database, slot, null)) {
            reader.until(() -> reader.seen.size() > stored);
            reader.stream.confirm(position);
            Wait.withinLimit().until(() -> database.query(state).equals("true " + position.lsn()));
            assertThat(Lsn.parse(database.query("SELECT confirmed_flush_lsn" + COPIES)))
                    .isGreaterThan(position.lsn());

            reader.toTheEnd();
            awaitNoCopy();
            Wait.throughout(Duration.ofMillis(1500))
                    .until(() -> database.query(state).equals("true " + position.lsn()));
        }
        try (Reader resumed = new Reader(database, slot, position)) {
            assertThat(resumed.toTheEnd()).isEqualTo(streamed.subList(stored + 1, streamed.size()));
        }
    }

    @Test
    @Tag("postgres")
    void aStandbyServesACopyToo() {
        assumeTrue(server.major() >= 16, "decoding on a standby");
        Database replica = database.on(standby);
        try (Reader reader = new Reader(replica, replica.slot(), null)) {
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
            assertThat(reader.sawCopy).isTrue();
        }
    }

    @Test
    void theStreamReadsTheRestIfTheCopyIsLost() {
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            reader.untilCopy();
            assertThat(database.query("SELECT pg_terminate_backend(active_pid)" + COPIES))
                    .isEqualTo("t");
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        }
    }

    @Test
    void aSlotThatAnotherWalsenderHoldsIsNotCopied() {
        assertThatThrownBy(() -> SlotCopy.open(database.url(), new SlotName("reader0"), 1, threeQuarters))
                .hasMessageContaining("not the server that is being streamed");
    }

    @Test
    void aConsumerThatStaysAwayDoesNotKeepTheCopysSnapshot() {
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            reader.untilCopy();
            awaitNoCopy();
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        }
    }

    @Test
    void theServerCanRestartWhileTheCopyIsUnread() {
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            reader.untilCopy();
            server.restart();
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        }
    }

    @Test
    void aCopyGivesNothingThatASynchronizedStandbyLacks() {
        assumeTrue(server.major() >= 17, "failover slots");
        // The standby has only the start of a commit record, which a window that ends there would decode whole.
        Lsn commit = streamed.stream()
                .map(Seen::position)
                .filter(position ->
                        position.insideTransaction() && position.lsn().isAfter(threeQuarters))
                .findFirst()
                .orElseThrow()
                .lsn();
        database.execute("SELECT pg_replication_slot_advance('lagging', '" + commit + "'::pg_lsn + 8)");
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            // Not sooner: a walsender sends nothing at all until the standby has all the WAL that there is.
            reader.untilCopy();
            server.set("synchronized_standby_slots", "lagging");
            reader.until(() -> database.query("SELECT slot_name" + COPIES) == null);
            Wait.throughout(Duration.ofSeconds(2))
                    .until(() -> !reader.poll().isEmpty()
                            && commit.isAfter(reader.last().position().lsn()));

            server.set("synchronized_standby_slots", "");
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        } finally {
            server.set("synchronized_standby_slots", "");
        }
    }

    private static void awaitNoCopy() {
        Wait.withinLimit().until(() -> database.query("SELECT slot_name" + COPIES) == null);
    }

    /** A stream reads ahead by much less than a window, so a look after each poll misses no copy. */
    private static final class Reader implements AutoCloseable {
        final NotificationStream stream;
        final List<Seen> seen = new ArrayList<>();
        final Database decoded;
        boolean sawCopy;

        Reader(Database decoded, SlotName slot, Position resumeAfter) {
            awaitNoCopy();
            this.decoded = decoded;
            stream = NotificationStream.open(
                    StreamOptions.durable(DatabaseUrl.parse(decoded.uri(role)), slot, resumeAfter));
        }

        List<Seen> poll() throws InterruptedException {
            stream.poll(Duration.ofMillis(100)).stream()
                    .filter(event -> !(event instanceof Progress))
                    .map(Seen::of)
                    .forEach(seen::add);
            sawCopy = sawCopy || decoded.query("SELECT slot_name" + COPIES) != null;
            return seen;
        }

        void until(BooleanSupplier condition) {
            Wait.withinLimit().until(() -> !poll().isEmpty() && condition.getAsBoolean());
        }

        void untilCopy() {
            until(() -> sawCopy);
        }

        Seen last() {
            return seen.get(seen.size() - 1);
        }

        /** All of the backlog, without what other tests have sent since. */
        List<Seen> toTheEnd() {
            Predicate<Seen> beforeLast = one -> !one.description().contains(", " + LAST + ",");
            until(() -> !seen.stream().allMatch(beforeLast));
            return List.copyOf(
                    seen.subList(0, (int) seen.stream().takeWhile(beforeLast).count() + 1));
        }

        @Override
        public void close() {
            stream.close();
        }
    }
}
