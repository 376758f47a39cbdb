package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.Notification;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
public class NotifyFunctionIT {
    @AutoClose
    private final Database database = newDatabase();

    @AutoClose
    private final Receiver receiver = Receiver.of(database);

    @AutoClose
    private final Client writer = database.connect();

    @Test
    protected void everyFieldArrives() {
        Instant before = Instant.now().truncatedTo(ChronoUnit.MICROS);
        writer.execute("BEGIN", """
                SELECT walnotify.notify('c', 'päy', key => 'k€y', headers => '{"a": "x", "b": 1, "c": null, "d": [true], "": ""}')""");
        long xid = Long.parseLong(writer.query("SELECT pg_current_xact_id()"));
        writer.execute("COMMIT");

        Notification received = receiver.nextNotification();
        assertThat(received)
                .extracting("channel", "payload", "key", "pid", "xid", "ordered")
                .containsExactly("c", "päy", "k€y", writer.pid(), xid, true);
        assertThat(received.headers())
                .containsOnly(entry("a", "x"), entry("b", "1"), entry("c", null), entry("d", "[true]"), entry("", ""));
        assertThat(received.time()).isBetween(before, Instant.now());
    }

    @Test
    protected void aNullArgumentNeverSwallowsTheNotification() {
        writer.execute(
                "SELECT walnotify.notify('a')",
                "SELECT walnotify.notify('b', NULL, NULL, NULL, NULL)",
                "SELECT walnotify.notify('c', NULL, '', 'null')",
                "SELECT walnotify.notify('d', NULL, NULL, '{}')");
        assertThat(receiver.notifications(database))
                .extracting("channel", "payload", "key", "headers", "ordered")
                .containsExactly(
                        tuple("a", "", null, Map.of(), true),
                        tuple("b", "", null, Map.of(), true),
                        tuple("c", "", "", Map.of(), true),
                        tuple("d", "", null, Map.of(), true));
    }

    @Test
    protected void badChannelsGetTheErrorsOfPgNotify() {
        for (String channel : Arrays.asList(null, "", "x".repeat(64), "é".repeat(32))) {
            Client.Refused stock = writer.refusalOf("SELECT pg_notify(?::text, '')", channel);
            Client.Refused ours = writer.refusalOf("SELECT walnotify.notify(?::text)", channel);
            assertThat(ours.state()).isEqualTo(stock.state()).isEqualTo("22023");
            assertThat(ours).hasMessageStartingWith(stock.getMessage());
        }
    }

    @Test
    protected void aStandbyGivesTheErrorOfPgNotify() {
        try (Client standby = database.on(standby()).connect()) {
            assertThat(standby.refusalOf("SELECT walnotify.notify('c')").state())
                    .isEqualTo(standby.refusalOf("SELECT pg_notify('c', '')").state())
                    .isEqualTo("25006");
        }
    }

    @Test
    protected void oddChannelsArriveAsSent() {
        List<String> channels =
                List.of("Mixed Case", "a.b:c", "'; DROP TABLE t; --", "\"", "日本語😀", "\n\u001b[2J", "x".repeat(63));
        channels.forEach(channel -> writer.send(channel, ""));
        assertThat(receiver.notifications(database))
                .extracting(Notification::channel)
                .isEqualTo(channels);
    }

    @Test
    protected void payloadKeyAndHeadersShareAMillionBytes() {
        String sql = "SELECT walnotify.notify('c', repeat('é', ?), ?::text, ?::jsonb)";
        writer.query(sql, 500_000, null, null);
        writer.query(sql, 499_997, "ab", "{\"h\": \"xy\", \"n\": null}");

        assertThat(writer.refusalOf("SELECT walnotify.notify('c', repeat('x', 1000001))")
                        .state())
                .isEqualTo("22023");
        assertThat(writer.refusalOf(sql, 500_000, "k", null).state()).isEqualTo("22023");
        assertThat(writer.refusalOf(sql, 499_997, "ab", "{\"h\": \"xyz\", \"n\": null}"))
                .hasMessageContaining("1000001 bytes");
        assertThat(receiver.payloads(database)).extracting(String::length).containsExactly(500_000, 499_997);
    }

    @Test
    protected void badHeadersAreRefused() {
        String sql = "SELECT walnotify.notify('c', headers => ?::jsonb)";
        assertThat(writer.refusalOf(sql, "{\"walnotify.id\": \"1\"}"))
                .hasMessageContaining("\"walnotify.id\" is reserved");
        assertThat(writer.refusalOf(sql, "[1]")).hasMessageContaining("must be a JSON object");
    }

    @Test
    protected void anyRoleMayCallItEvenReadOnly() {
        writer.execute("SET ROLE " + database.newRole(""), "BEGIN READ ONLY")
                .send("c", "p")
                .execute("COMMIT");
        assertThat(receiver.payloads(database)).containsExactly("p");
    }

    @Test
    protected void theCallersSearchPathCannotChangeIt() {
        writer.execute(
                "CREATE SCHEMA mine",
                "CREATE FUNCTION mine.convert_to(text, name) RETURNS bytea RETURN NULL::bytea",
                "CREATE FUNCTION mine.nothing(bytea, bytea) RETURNS bytea RETURN NULL::bytea",
                "CREATE OPERATOR mine.|| (leftarg = bytea, rightarg = bytea, function = mine.nothing)",
                "SET search_path = mine, pg_catalog",
                "SELECT walnotify.notify('c', 'plain')",
                "SELECT walnotify.notify('c', 'keyed', 'k')");
        assertThat(receiver.payloads(database)).containsExactly("plain", "keyed");
    }

    @Test
    protected void anUnorderedNotificationSurvivesARollbackAndIsNotFolded() {
        String unordered = "SELECT walnotify.notify('c', 'now', ordered => false)";
        writer.execute("BEGIN").send("c", "never").execute(unordered, unordered, "ROLLBACK");
        List<Notification> received = receiver.notifications(database);
        assertThat(received).extracting("payload", "ordered").containsExactly(tuple("now", false), tuple("now", false));
        assertThat(received).extracting(Notification::id).doesNotHaveDuplicates();
    }

    @Test
    protected void anUnorderedNotificationDoesNotWaitForTheCommit() {
        writer.execute("BEGIN", "SELECT walnotify.notify('c', 'early', ordered => false)");
        if (database.server().major() < 17) {
            // These servers cannot be asked to flush, so it leaves with the next commit of anyone's.
            database.execute("CREATE TABLE t ()");
        }
        assertThat(receiver.nextNotification().payload()).isEqualTo("early");
    }

    protected Database newDatabase() {
        return Database.installed();
    }

    protected Postgres standby() {
        return Shared.standby();
    }
}
