package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Rejection;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Guarantees 1 to 3. */
@Tag("postgres")
class TransactionsIT {
    @AutoClose
    private final Database database = Database.installed();

    @AutoClose
    private final Receiver receiver = Receiver.of(database);

    @AutoClose
    private final Client one = database.connect();

    @AutoClose
    private final Client two = database.connect();

    @Test
    void interleavedTransactionsArriveInCommitOrder() {
        one.execute("BEGIN").send("a", "1a");
        two.execute("BEGIN").send("b", "2a");
        one.send("b", "1b");
        two.send("a", "2b").execute("COMMIT", "BEGIN").send("a", "rolled back");
        one.execute("COMMIT");
        two.execute("ROLLBACK");
        assertThat(receiver.payloads(database)).containsExactly("2a", "2b", "1a", "1b");
    }

    @Test
    void rolledBackSavepointsDeliverNothing() {
        one.execute("BEGIN").send("c", "first").execute("SAVEPOINT a").send("c", "undone");
        one.execute("SAVEPOINT b").send("c", "again").execute("RELEASE b", "ROLLBACK TO a");
        one.execute("SAVEPOINT c")
                .send("c", "again")
                .execute("RELEASE c")
                .send("c", "last")
                .execute("COMMIT");
        assertThat(receiver.payloads(database)).containsExactly("first", "again", "last");
    }

    @Test
    void aRolledBackSavepointStaysUnheardInATransactionThatSpillsToDisk() {
        database.execute("ALTER DATABASE " + database.name() + " SET logical_decoding_work_mem = '64kB'");
        try (Receiver spilling = Receiver.of(database)) {
            one.execute(
                    "BEGIN",
                    "SAVEPOINT a",
                    "SELECT walnotify.notify('c', i || repeat('x', 500)) FROM generate_series(1, 2000) i");
            one.execute("ROLLBACK TO a").send("c", "kept").execute("COMMIT");
            assertThat(spilling.payloads(database)).containsExactly("kept");
        }
    }

    @Test
    void exceptionBlocksUndoTheirNotifications() {
        one.execute("""
                DO $$ BEGIN
                    PERFORM walnotify.notify('c', 'before');
                    BEGIN
                        PERFORM walnotify.notify('c', 'undone');
                        PERFORM 1 / 0;
                    EXCEPTION WHEN division_by_zero THEN
                        PERFORM walnotify.notify('c', 'handler');
                    END;
                END $$""");
        assertThat(receiver.payloads(database)).containsExactly("before", "handler");
    }

    @Test
    void aPreparedTransactionTakesItsPlaceWhenItCommits() {
        one.execute("BEGIN").send("c", "prepared").execute("PREPARE TRANSACTION 'kept'");
        one.execute("BEGIN").send("c", "abandoned").execute("PREPARE TRANSACTION 'dropped'");
        two.send("c", "meanwhile").execute("ROLLBACK PREPARED 'dropped'", "COMMIT PREPARED 'kept'");
        assertThat(receiver.payloads(database)).containsExactly("meanwhile", "prepared");
    }

    @Test
    void equalNotificationsFoldIntoTheFirstWithinATransactionOnly() {
        one.execute("BEGIN").send("c", "x").send("c", "y").send("c", "x").send("d", "x");
        one.execute("SELECT walnotify.notify('c', 'x', key => 'k')", "COMMIT").send("c", "x");
        assertThat(receiver.notifications(database))
                .extracting("channel", "payload", "key")
                .containsExactly(
                        tuple("c", "x", null),
                        tuple("c", "y", null),
                        tuple("d", "x", null),
                        tuple("c", "x", "k"),
                        tuple("c", "x", null));
    }

    @Test
    void aNotificationWithAKeyIsNeverFolded() {
        one.execute("SELECT walnotify.notify('c', state, key => 'lamp') FROM unnest('{on,off,on}'::text[]) state");
        assertThat(receiver.notifications(database)).extracting("payload").containsExactly("on", "off", "on");
    }

    @Test
    void tableWritesAndDdlBetweenNotificationsChangeNothing() {
        one.execute("CREATE TABLE t (i int PRIMARY KEY)", "BEGIN").send("c", "1");
        one.execute("INSERT INTO t SELECT generate_series(1, 5000)", "ALTER TABLE t ADD j int")
                .send("c", "2");
        one.execute("UPDATE t SET j = i", "DELETE FROM t WHERE i > 9", "TRUNCATE t")
                .send("c", "3")
                .execute("COMMIT");
        assertThat(receiver.payloads(database)).containsExactly("1", "2", "3");
    }

    @Test
    void anotherDatabaseStaysUnheard() {
        Database.installed()
                .execute(
                        "SELECT walnotify.notify('c', 'theirs')",
                        "SELECT walnotify.notify('c', 'theirs', ordered => false)");
        one.send("c", "ours");
        assertThat(receiver.payloads(database)).containsExactly("ours");
    }

    @Test
    void otherPrefixesAreIgnoredAndMalformedRecordsReported() {
        one.execute(
                "SELECT pg_logical_emit_message(true, p, 'x') FROM unnest(ARRAY['', 'wal', 'walnotify2', 'Walnotify']) p",
                "SELECT pg_logical_emit_message(true, 'walnotify', '\\x0300'::bytea)",
                "SELECT pg_logical_emit_message(false, 'walnotify', '\\x0100000000016300ff00'::bytea)",
                "SELECT pg_logical_emit_message(true, 'walnotify', ''::bytea)");
        one.send("c", "after");

        List<Event> events = receiver.events(database);
        assertThat(Receiver.only(Rejection.class, events))
                .extracting(Rejection::reason)
                .containsExactly(
                        "unknown format version 3", "the payload is not UTF-8", "the record ends inside its header");
        assertThat(Receiver.only(Notification.class, events))
                .extracting(Notification::payload)
                .containsExactly("after");
    }
}
