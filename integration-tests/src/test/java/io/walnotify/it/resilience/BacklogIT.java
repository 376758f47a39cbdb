package io.walnotify.it.resilience;

import static org.assertj.core.api.Assertions.assertThat;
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

/** A backlog that is several times what a stream reads ahead. Each test reads the same WAL from a slot of its own. */
class BacklogIT {
    private static final String LAST = "last";
    private static final Deque<SlotName> SLOTS = new ArrayDeque<>();

    private static Postgres server;
    private static Postgres standby;
    private static Database database;
    private static String role;
    private static Lsn threeQuarters;

    /** What an undisturbed stream gives. */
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
        server = Shared.SANDBOX.primary(Map.of("max_prepared_transactions", "1"));
        standby = Shared.SANDBOX.standbyOf(server);
        database = Database.empty(server, "WIN1252").install();
        role = database.newRole("REPLICATION");
        if (server.major() >= 16) {
            Database replica = database.on(standby);
            new Receiver(StreamOptions.durable(replica.url(), replica.slot(), null)
                            .withPrimary(database.url()))
                    .close();
        }
        for (int i = 0; i < 6; i++) {
            SLOTS.add(new SlotName("reader" + i));
            new Receiver(StreamOptions.durable(database.url(), SLOTS.getLast(), null)).close();
        }
        database.execute("SELECT pg_create_physical_replication_slot('lagging', true)");

        try (Client spanning = database.connect()) {
            write(1, 500);
            spanning.execute("BEGIN").send("c", "open across many commits");
            write(501, 1000);
            spanning.execute("PREPARE TRANSACTION 'p'");
            write(1001, 1500);
            spanning.execute("COMMIT PREPARED 'p'");
            threeQuarters = Lsn.parse(database.query("SELECT pg_current_wal_flush_lsn()"));
            write(1501, 2000);
        }
        database.send(LAST, "");
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            streamed = reader.toTheEnd();
        }
        assertThat(streamed).hasSize(2000 * 8 + 200 + 4 * 2 + 2);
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
                        .formatted(2_999_950 + last / 10),
                "CHECKPOINT");
    }

    @AfterAll
    static void stopServers() {
        standby.close();
        server.close();
    }

    @Test
    @Tag("postgres")
    void aBacklogArrivesWholeAndLiveNotificationsFollowIt() {
        int logged = server.log().length();
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            assertThat(reader.toTheEnd()).isEqualTo(streamed);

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
        int stored = streamed.size() / 2;
        Position position = streamed.get(stored).position();
        String isHeldThere = "SELECT active AND confirmed_flush_lsn = '" + position.lsn()
                + "' FROM pg_replication_slots WHERE slot_name = '" + slot + "'";
        try (Reader reader = new Reader(database, slot, null)) {
            reader.until(() -> reader.seen.size() > stored);
            reader.stream.confirm(position);
            Wait.withinLimit().until(() -> database.query(isHeldThere).equals("t"));

            reader.toTheEnd();
            Wait.throughout(Duration.ofMillis(1500))
                    .until(() -> database.query(isHeldThere).equals("t"));
        }
        try (Reader resumed = new Reader(database, slot, position)) {
            assertThat(resumed.toTheEnd()).isEqualTo(streamed.subList(stored + 1, streamed.size()));
        }
    }

    @Test
    @Tag("postgres")
    void aStandbyGivesTheSameBacklog() {
        assumeTrue(server.major() >= 16, "decoding on a standby");
        Database replica = database.on(standby);
        try (Reader reader = new Reader(replica, replica.slot(), null)) {
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        }
    }

    @Test
    void theRestIsReadAfterTheWalsenderIsTerminated() {
        SlotName slot = SLOTS.remove();
        try (Reader reader = new Reader(database, slot, null)) {
            reader.untilPartlyRead();
            assertThat(database.query(
                            "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '"
                                    + slot + "'"))
                    .isEqualTo("t");
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
            assertThat(reader.stream.status().reconnects()).isPositive();
        }
    }

    @Test
    void theServerCanRestartWhileTheBacklogIsUnread() {
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            reader.untilPartlyRead();
            server.restart();
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        }
    }

    @Test
    void nothingArrivesThatASynchronizedStandbyLacks() {
        assumeTrue(server.major() >= 17, "failover slots");
        // The standby has only the start of this commit record.
        Lsn commit = streamed.stream()
                .map(Seen::position)
                .filter(position ->
                        position.insideTransaction() && position.lsn().isAfter(threeQuarters))
                .findFirst()
                .orElseThrow()
                .lsn();
        database.execute("SELECT pg_replication_slot_advance('lagging', '" + commit + "'::pg_lsn + 8)");
        try (Reader reader = new Reader(database, SLOTS.remove(), null)) {
            // A walsender that starts under the setting sends nothing until the standby has all of the WAL.
            reader.untilPartlyRead();
            server.set("synchronized_standby_slots", "lagging");
            Wait.throughout(Duration.ofSeconds(2))
                    .until(() -> !reader.poll().isEmpty()
                            && commit.isAfter(reader.last().position().lsn()));

            server.set("synchronized_standby_slots", "");
            assertThat(reader.toTheEnd()).isEqualTo(streamed);
        } finally {
            server.set("synchronized_standby_slots", "");
        }
    }

    private static final class Reader implements AutoCloseable {
        final NotificationStream stream;
        final List<Seen> seen = new ArrayList<>();

        Reader(Database decoded, SlotName slot, Position resumeAfter) {
            stream = NotificationStream.open(
                    StreamOptions.durable(DatabaseUrl.parse(decoded.uri(role)), slot, resumeAfter));
        }

        List<Seen> poll() throws InterruptedException {
            stream.poll(Duration.ofMillis(100)).stream()
                    .filter(event -> !(event instanceof Progress))
                    .map(Seen::of)
                    .forEach(seen::add);
            return seen;
        }

        void until(BooleanSupplier condition) {
            Wait.withinLimit().until(() -> !poll().isEmpty() && condition.getAsBoolean());
        }

        void untilPartlyRead() {
            until(() -> true);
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
