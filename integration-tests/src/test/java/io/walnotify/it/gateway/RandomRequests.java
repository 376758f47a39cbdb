package io.walnotify.it.gateway;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Seeded random SQL and protocol messages that a primary and a standby would answer alike, but for LISTEN. */
final class RandomRequests {
    /** The channels that are notified. LATIN1 can hold them all. */
    static final List<String> CHANNELS =
            List.of("a", "b", "B", "é", "a;\"b' --", "x".repeat(63), "x".repeat(62), "listen", "a$b$");

    /** The channel that the requests themselves notify. They never listen to it, since a standby hears it a little late. */
    static final String OWN_CHANNEL = "own";

    private static final List<String> NOTIFICATIONS = List.of(
            "NOTIFY own",
            "notify /* , */ OWN , '1'",
            "NOTIFY \"own\", 'it''s'",
            "NOTIFY U&\"\\006fwn\", E'é\\n'",
            "NOTIFY own, $$; NOTIFY own$$",
            "SELECT pg_notify('own', '1')",
            "SELECT PG_CATALOG . \"pg_notify\" ( 'own', NULL ), pg_listening_channels()",
            "SELECT * FROM pg_notify('own', 'é')",
            "WITH n AS (SELECT pg_notify('own', (i / 2)::text) FROM generate_series(1, 4) AS i) TABLE n",
            "SELECT pg_notify('own', i::text), 1 / (3 - i) FROM generate_series(1, 3) AS i",
            "SELECT pg_notify('own', repeat('é', 3999) || 'x')",
            "SELECT pg_notify('own', repeat('é', 4000))",
            "SELECT pg_notify(repeat('x', 64), '')",
            "SELECT pg_notify(NULL, 'x')",
            "SELECT pg_notify('own', 'x'), missing",
            "NOTIFY \"\"",
            "NOTIFY own, 1");

    private static final List<String> NAMES = List.of(
            "a",
            "a",
            "A",
            "\"a\"",
            "b",
            "B",
            "\"B\"",
            "é",
            "É",
            "\"a;\"\"b' --\"",
            "listen",
            "a$b$",
            "x".repeat(63),
            "X".repeat(70),
            "x".repeat(62) + "é",
            "\"" + "x".repeat(64) + "\"",
            "U&\"\\0061\"",
            "u&\"\\+0000e9\"",
            "U&\"!0042\" UESCAPE '!'",
            "U&\"#0062\" uescape E'#'",
            "U&\"*0061**\" UESCAPE $$*$$",
            "U&\"\\D83D\\DE00\"",
            "\"*\"");
    private static final List<String> SPACES =
            List.of(" ", " ", " ", "\n\t", "/* ; LISTEN b; /* ' */ \" */", " -- ; ' LISTEN b\n", "--\r");
    private static final List<String> LITERALS = List.of(
            "'; LISTEN b; --'",
            "'it''s; UNLISTEN *'",
            "E'\\'; LISTEN b; '",
            "e'\\\\'",
            "'\\'",
            "'\\'; LISTEN b; --'",
            "$$; LISTEN b; '$$",
            "$q$ $$; LISTEN b; $Q$ $q$",
            "$é1$;$é1$",
            "U&'\\0061; LISTEN b'",
            "N'; LISTEN b'",
            "B'01'",
            "x'1f'",
            "E'a' -- ;\n '\\'; LISTEN b'",
            "'a'\n'; b'",
            "1 AS \"; LISTEN b\"",
            "1 AS a$$",
            "1 AS listen",
            "1.5e3",
            "2*/* ; */3",
            "1+--;\n1",
            "'pg_listening_channels()'",
            "CASE WHEN true THEN 'é' END",
            "1 AS end",
            "generate_series(1, 3)");
    private static final List<String> READS = List.of(
            "SELECT pg_listening_channels()",
            "select * from PG_CATALOG . pg_listening_channels ( /* ) */ )",
            "WITH c AS (SELECT \"pg_listening_channels\"()) SELECT count(*) FROM c, pg_listening_channels() AS d",
            "(SELECT pg_listening_channels.* FROM pg_listening_channels())",
            "VALUES (ARRAY(SELECT pg_listening_channels()))");
    private static final List<String> FAULTS = List.of(
            "SELECT 1/0",
            "SELECT 1/0",
            "SELECT 'é', missing",
            "SELECT pg_listening_channels(), missing",
            "LISTEN *",
            "LISTEN",
            "LISTEN a b",
            "LISTEN a.b",
            "LISTEN 'a'",
            "LISTEN select",
            "LISTEN \"\"",
            "UNLISTEN",
            "LISTEN U&\"\\00\"",
            "LISTEN \"a",
            "SELECT (1",
            "/* open",
            "DISCARD ALL",
            "DO $$BEGIN LISTEN *; END$$");
    private static final List<String> ENDS =
            List.of("COMMIT", "COMMIT", "END WORK", "commit and chain", "ROLLBACK", "ABORT", "ROLLBACK AND CHAIN");
    private static final List<String> SAVEPOINTS = List.of("s", "s", "S", "\"S\"", "savepoint");
    private static final List<String> SETTINGS = List.of(
            "client_encoding = LATIN1", "client_encoding = UTF8",
            "standard_conforming_strings = off", "standard_conforming_strings = on");
    private static final List<String> STATEMENTS = List.of("", "s1", "s2");
    private static final List<String> PORTALS = List.of("", "", "p");

    private final Random random;

    private final boolean notifies;

    RandomRequests(Random random, boolean notifies) {
        this.notifies = notifies;
        this.random = random;
    }

    /** Messages to send in one write. A Close never comes first or right after a Sync or a Query. */
    List<Message> pipeline() {
        List<Message> messages = new ArrayList<>();
        for (int parts = 1 + random.nextInt(3); parts > 0; parts--) {
            switch (random.nextInt(24)) {
                // The server reports a setting only with ReadyForQuery, so one that changes is followed by that.
                case 0 -> messages.add(Wire.query("ROLLBACK; SET " + pick(SETTINGS)));
                case 1 ->
                    messages.addAll(List.of(
                            Wire.parse("", "DISCARD ALL"),
                            Wire.bind("", ""),
                            Wire.execute(""),
                            Wire.close('S', ""),
                            Wire.SYNC));
                case 2 -> messages.add(Wire.query(pick(List.of("DISCARD ALL", "DEALLOCATE ALL", "DEALLOCATE s1"))));
                case 3, 4 -> messages.add(Wire.query("ROLLBACK"));
                case 5, 6 -> messages.add(Wire.query("BEGIN; SAVEPOINT s; " + subscription()));
                case 7, 8, 9, 10, 11, 12, 13, 14 -> extended(messages);
                default ->
                    messages.add(Wire.query(IntStream.rangeClosed(0, random.nextInt(4))
                            .mapToObj(i -> statement())
                            .collect(
                                    Collectors.joining(pick(List.of(";", "; ;", ";\n")), "", pick(List.of("", ";"))))));
            }
        }
        return messages;
    }

    private void extended(List<Message> messages) {
        for (int runs = 1 + random.nextInt(4); runs > 0; runs--) {
            String statement = random.nextBoolean() ? "" : pick(STATEMENTS);
            String portal = pick(PORTALS);
            String sql = random.nextInt(30) == 0 ? subscription() + ";" + subscription() : statement();
            if (statement.equals("s2")) {
                // EXECUTE runs this one, and the server itself does not survive some other statements there.
                sql = subscription();
            }
            if (statement.isEmpty() || random.nextBoolean()) {
                messages.add(Wire.parse(statement, sql.replace("DISCARD ALL", "DISCARD PLANS")));
            }
            sometimes(messages, 8, Wire.describe('S', statement));
            messages.add(Wire.bind(portal, statement));
            sometimes(messages, 8, Wire.close('S', pick(STATEMENTS)));
            sometimes(messages, 4, Wire.describe('P', portal));
            sometimes(messages, 8, Wire.FLUSH);
            if (random.nextInt(10) > 0) {
                messages.add(Wire.execute(portal, random.nextInt(2)));
            }
            sometimes(messages, 12, Wire.execute(pick(PORTALS)));
            if (!portal.isEmpty() && random.nextInt(4) > 0) {
                messages.add(Wire.close('P', portal));
            }
        }
        // A Query before the Sync only where it is skipped: otherwise PostgreSQL 18 loses track of its own transaction.
        if (random.nextInt(12) == 0) {
            messages.addAll(List.of(Wire.parse("", "LISTEN *"), Wire.query(subscription())));
        }
        messages.add(Wire.SYNC);
    }

    private String statement() {
        if (notifies && random.nextInt(4) == 0) {
            return pick(NOTIFICATIONS);
        }
        String sql = switch (random.nextInt(24)) {
            case 0 -> pick(List.of("BEGIN", "START TRANSACTION READ ONLY"));
            case 1, 2, 3 -> pick(ENDS);
            case 4 -> "SAVEPOINT " + pick(SAVEPOINTS);
            case 5 -> pick(List.of("RELEASE ", "RELEASE SAVEPOINT ")) + pick(SAVEPOINTS);
            case 6, 7 -> pick(List.of("ROLLBACK TO ", "ROLLBACK WORK TO SAVEPOINT ")) + pick(SAVEPOINTS);
            case 8, 9, 10 -> "SELECT " + pick(LITERALS);
            case 11, 12, 13 -> pick(READS);
            case 14 -> pick(FAULTS);
            case 15 -> pick(List.of("", "EXECUTE s2"));
            case 16 ->
                pick(List.of("DO $do$%s$do$", "do language plpgsql $_$%s;$_$", "DO $x$%s$x$ LANGUAGE 'plpgsql'"))
                        .formatted("BEGIN " + subscription() + ";" + subscription() + "; END");
            default -> subscription();
        };
        return random.nextInt(4) == 0 ? pick(SPACES) + sql + pick(SPACES) : sql;
    }

    private String subscription() {
        return random.nextInt(20) == 0
                ? "UNLISTEN" + pick(List.of("*", " *"))
                : pick(List.of("LISTEN", "listen", "Listen", "UNLISTEN")) + pick(SPACES) + pick(NAMES);
    }

    private void sometimes(List<Message> messages, int oneIn, Message message) {
        if (random.nextInt(oneIn) == 0) {
            messages.add(message);
        }
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
