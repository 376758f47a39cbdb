package io.walnotify.it.module;

import static io.walnotify.it.module.CaptureServer.PRIMARY;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Progress;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.schema.ServerModule;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** {@code walnotify.capture}: where it applies, and that it answers as stock does. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class CaptureIT {
    private static final String PLACES = """
            CREATE TABLE t (p text);
            CREATE FUNCTION fired() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_notify('c', NEW.p); RETURN NEW; END$$;
            CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fired();
            CREATE TABLE ruled (i int);
            CREATE RULE r AS ON INSERT TO ruled DO ALSO NOTIFY c, 'rule';
            CREATE TABLE defaulted (i int, d text DEFAULT pg_notify('c', 'default')::text);
            CREATE VIEW v AS SELECT pg_notify('c', 'view')::text;
            CREATE FUNCTION inlined(p text) RETURNS void LANGUAGE sql AS $$SELECT PG_NOTIFY('c', p)$$;
            CREATE FUNCTION nested() RETURNS void LANGUAGE sql AS $$SELECT inlined('nested')$$;
            CREATE FUNCTION stored() RETURNS text RETURN pg_notify('c', 'stored body')::text;
            CREATE FUNCTION definer() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = '' AS $$SELECT pg_catalog.pg_notify('c', 'definer')$$;
            CREATE FUNCTION statement() RETURNS void LANGUAGE sql AS $$NOTIFY c, 'in a function'$$""";

    @ParameterizedTest
    @ValueSource(strings = {"wal", "both"})
    void theStatementAndTheFunctionAreCapturedWhereverTheyRun(String mode) {
        Database database = Database.capturing(PRIMARY, mode);
        try (Receiver receiver = Receiver.of(database);
                Client listener = database.connect().execute("LISTEN c");
                Client writer = database.connect()) {
            database.execute(PLACES);
            Map<String, String> calls = new LinkedHashMap<>();
            calls.put("statement", "NOTIFY c, 'statement'");
            calls.put("", "SELECT * FROM pg_notify('c', NULL)");
            calls.put("trigger", "INSERT INTO t VALUES ('trigger')");
            calls.put("rule", "INSERT INTO ruled VALUES (1)");
            calls.put("default", "INSERT INTO defaulted (i) VALUES (1)");
            calls.put("view", "TABLE v");
            calls.put("subquery", "WITH w AS (SELECT (SELECT pg_notify('c', 'subquery')::text)) TABLE w");
            calls.put("inlined", "SELECT inlined('inlined')");
            calls.put("nested", "SELECT nested()");
            calls.put("stored body", "SELECT stored()");
            calls.put("definer", "SELECT definer()");
            calls.put("in a function", "SELECT statement()");
            calls.put("assigned", "DO $$DECLARE x text; BEGIN x := pg_notify('c', 'assigned'); END$$");
            calls.put("dynamic", "DO $$BEGIN EXECUTE $q$NOTIFY c, 'dynamic'$q$; END$$");
            calls.put("read only", "BEGIN READ ONLY; NOTIFY c, 'read only'; COMMIT");
            calls.values()
                    .forEach(sql -> assertThat(writer.warningsOf(sql)).as(sql).isEmpty());

            List<Notification> captured = receiver.notifications(database);
            assertThat(captured).extracting(Notification::payload).containsExactlyElementsOf(calls.keySet());
            assertThat(captured).extracting("pid", "relayed").containsOnly(tuple(writer.pid(), mode.equals("both")));
            assertThat(listener.execute("SELECT").heard())
                    .extracting(PGNotification::getParameter)
                    .isEqualTo(mode.equals("both") ? List.copyOf(calls.keySet()) : List.of());
        }
    }

    @Test
    void statementsThatWerePreparedEarlierFollowTheInstallationAndTheSetting() {
        Database database = Database.installed(PRIMARY);
        try (Receiver receiver = Receiver.of(database);
                Client writer = database.connect()
                        .execute(
                                "SET plan_cache_mode = force_generic_plan",
                                "PREPARE p (text) AS SELECT pg_notify('c', $1)",
                                "EXECUTE p ('before')")) {
            ServerModule.install(database.url());
            writer.execute(
                    "EXECUTE p ('off')",
                    "SET walnotify.capture = wal",
                    "EXECUTE p ('wal')",
                    "RESET walnotify.capture",
                    "EXECUTE p ('off again')");
            String role = database.newRole("");
            database.execute("ALTER ROLE " + role + " SET walnotify.capture = 'both'");
            try (Client ordinary = new Client(PRIMARY.connect(database.name(), role, role))) {
                assertThat(ordinary.execute("NOTIFY c, 'by role'", "SET walnotify.since = '30s'")
                                .refusalOf("SET walnotify.capture = off")
                                .state())
                        .isEqualTo("42501");
            }

            assertThat(receiver.payloads(database)).containsExactly("wal", "by role");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"wal", "both"})
    void answersFoldingAndSavepointsAreStocks(String mode) {
        Database stock = Database.empty(PRIMARY, "UTF8");
        Database database = Database.capturing(PRIMARY, mode);
        String role = database.newRole("");
        List<String> script = new ArrayList<>(List.of(
                "NOTIFY c",
                "SELECT pg_notify('c', repeat('x', 7999))",
                "SELECT pg_notify('c', repeat('x', 8000))",
                "NOTIFY c, '" + "x".repeat(8000) + "'",
                "SELECT pg_notify('', '')",
                "SELECT pg_notify(NULL, '')",
                "SELECT pg_notify(repeat('x', 64), '')",
                "BEGIN; NOTIFY c, 'prepared'; PREPARE TRANSACTION 'p'",
                "BEGIN; SAVEPOINT s; NOTIFY c, 'undone'; ROLLBACK TO s; PREPARE TRANSACTION 'p'",
                "REVOKE EXECUTE ON FUNCTION pg_notify FROM PUBLIC; SET ROLE " + role,
                "SELECT pg_notify('c', 'denied')",
                "RESET ROLE"));
        Random random = new Random(1);
        for (int transaction = 0; transaction < 50; transaction++) {
            script.add("BEGIN; SAVEPOINT s");
            random.ints(40, 0, 12)
                    .mapToObj(step -> step < 2
                            ? "SAVEPOINT s"
                            : step == 2
                                    ? "ROLLBACK TO s"
                                    : step == 3
                                            ? "RELEASE s; SAVEPOINT s"
                                            : step < 8
                                                    ? "NOTIFY c, '" + random.nextInt(12) + "'"
                                                    : "SELECT pg_notify('c', '" + random.nextInt(12) + "')")
                    .forEach(script::add);
            script.add(transaction % 7 == 0 ? "ROLLBACK" : "COMMIT");
        }
        try (Receiver receiver = Receiver.of(database);
                Client listener = stock.connect().execute("LISTEN c");
                WireClient expected = WireClient.login(PRIMARY.port(), stock.name());
                WireClient actual = WireClient.login(PRIMARY.port(), database.name())) {
            script.forEach(sql -> assertThat(answer(actual, sql)).as(sql).isEqualTo(answer(expected, sql)));
            List<String> captured = receiver.payloads(database);

            assertThat(captured)
                    .hasSizeGreaterThan(200)
                    .isEqualTo(listener.awaitHeard(captured.size()).stream()
                            .map(PGNotification::getParameter)
                            .toList());
        }
    }

    @Test
    void itWritesTheGoldenRecords() throws IOException {
        Database database = Database.capturing(PRIMARY, "wal");
        try (Client writer =
                database.connect().execute("SELECT pg_create_logical_replication_slot('golden', 'pgoutput', true)")) {
            writer.execute(
                    "NOTIFY orders, 'größe 🐘'",
                    "SET walnotify.capture = 'both'",
                    "NOTIFY orders, 'p'",
                    "SELECT walnotify.notify('orders', 'größe 🐘')");
            String messages = writer.query(
                    "SELECT string_agg(encode(substr(data, 25), 'hex'), ' ') FROM pg_logical_slot_get_binary_changes('golden', NULL, NULL, "
                            + "'proto_version', '1', 'publication_names', 'walnotify', 'messages', 'true') WHERE get_byte(data, 0) = ascii('M')");

            assertThat(messages.replace("%08x".formatted(writer.pid()), "00001092")
                            .split(" "))
                    .containsExactly(golden("plain"), golden("do-not-fold"), golden("plain"));
        }
    }

    @Test
    void onlyWalTakesNoCommitLock() {
        try (Postgres server = Shared.primaryWithModule(Map.of());
                Client stuck = Database.capturing(server, "off").connect();
                Client writer = new Client(server.connect(stuck.query("SELECT current_database()")))) {
            server.set("synchronous_standby_names", "absent");
            Wait.withinLimit().until(() -> "absent".equals(stuck.query("SHOW synchronous_standby_names")));
            var waiting = CompletableFuture.runAsync(() -> {
                while (!""
                        .equals(stuck.execute("SELECT pg_notify('c', ''), walnotify.notify('c')")
                                .query("SHOW synchronous_standby_names"))) {
                    // A commit waits only once the checkpointer has seen the setting too.
                }
            });
            Wait.withinLimit()
                    .until(() -> writer.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'") != null);

            writer.execute(
                    "SET synchronous_commit = local; SET lock_timeout = '1s'; SET walnotify.capture = wal",
                    "NOTIFY c",
                    "SELECT pg_notify('c', '')");
            assertThat(writer.execute("SET walnotify.capture = 'both'")
                            .refusalOf("NOTIFY c")
                            .state())
                    .isEqualTo("55P03");
            server.set("synchronous_standby_names", "");
            waiting.join();
        }
    }

    @ParameterizedTest
    @CsvSource({"SQL_ASCII, \\351", "WIN1252, \\201"})
    void aByteWithNoUtf8FormGoesToTheStockQueueAndLeavesAGapMarker(String encoding, String octal) {
        Database database = Database.empty(PRIMARY, encoding).install().capture("wal");
        try (Receiver receiver = Receiver.of(database);
                WireClient listener = WireClient.login(PRIMARY.port(), database.name());
                Client writer = database.connect()) {
            listener.query("LISTEN c");
            assertThat(writer.warningsOf("NOTIFY c, E'" + octal + "'"))
                    .singleElement()
                    .asString()
                    .contains("cannot capture", "no UTF-8 form");
            writer.execute("NOTIFY c, 'é€'");

            assertThat(listener.next()).startsWith("A c");
            assertThat(receiver.events(database).stream().filter(event -> !(event instanceof Progress)))
                    .satisfiesExactly(
                            gap -> assertThat(((Gap) gap).channel()).isEqualTo("c"),
                            sent -> assertThat(((Notification) sent).payload()).isEqualTo("é€"));
        }
    }

    @Test
    void withoutTheInstallationOrDecodingItStaysStockAndSaysSo() {
        Database bare = Database.installed(PRIMARY);
        bare.execute(
                "CREATE SCHEMA walnotify_module",
                "CREATE FUNCTION walnotify_module.pg_notify(text, text) RETURNS void LANGUAGE sql AS ''");
        assertStaysStock(bare, "walnotify install --module");
        try (Postgres replica = Shared.primaryWithModule(Map.of("wal_level", "replica"))) {
            assertStaysStock(Database.capturing(replica, "off"), "wal_level = logical");
        }
    }

    private static void assertStaysStock(Database database, String remedy) {
        for (String sql : List.of("NOTIFY c, 'stock'", "SELECT pg_notify('c', 'stock')")) {
            try (Client listener = database.connect().execute("LISTEN c");
                    Client writer = database.connect().execute("SET walnotify.capture = wal")) {
                assertThat(writer.warningsOf(sql)).singleElement().asString().contains("has no effect", remedy);
                assertThat(listener.awaitHeard(1)).hasSize(1);
            }
        }
    }

    @Test
    void theHookBeforeItSeesTheStatement() {
        Database database = Database.capturing(PRIMARY, "wal");
        database.execute(
                "CREATE EXTENSION pg_stat_statements", "NOTIFY counted", "SELECT pg_notify('planned', '') AS counted");

        assertThat(
                        database.query(
                                "SELECT count(*) FROM pg_stat_statements WHERE query ~ '^(NOTIFY|SELECT pg_notify.* AS) counted'"))
                .isEqualTo("2");
    }

    /** Every byte, except that an error is its SQLSTATE and message. It leaves no transaction prepared. */
    private static List<String> answer(WireClient session, String sql) {
        session.send(Wire.query(sql));
        List<String> replies = new ArrayList<>();
        for (Message reply = session.read(); reply.type() != 'Z'; reply = session.read()) {
            replies.add(reply.type()
                    + (reply.type() == 'E'
                            ? Backend.field(reply, 'C') + Backend.field(reply, 'M')
                            : reply.read().rest(ISO_8859_1)));
        }
        if (sql.contains("PREPARE")) {
            session.query("COMMIT PREPARED 'p'");
        }
        return replies;
    }

    private static String golden(String name) throws IOException {
        return Files.readString(
                        Checkout.root().resolve("replay/src/test/resources/golden/notify-data-1-" + name + ".hex"))
                .replaceAll("#.*|\\s", "");
    }
}
