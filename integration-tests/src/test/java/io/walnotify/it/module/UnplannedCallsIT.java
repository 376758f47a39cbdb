package io.walnotify.it.module;

import static io.walnotify.it.module.CaptureServer.PRIMARY;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;
import org.postgresql.fastpath.FastpathArg;

/** Calls of {@code pg_notify} that the planner's hook does not see. */
@Tag("clients")
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(CaptureServer.LOCK)
class UnplannedCallsIT {
    private static final String PLACES = """
            CREATE TABLE t (i int);
            INSERT INTO t VALUES (1);
            CREATE TRIGGER w BEFORE UPDATE ON t FOR EACH ROW WHEN (pg_notify('c', 'when') IS NULL) EXECUTE FUNCTION suppress_redundant_updates_trigger();
            CREATE TABLE copied (i int, d text DEFAULT pg_notify('c', 'copy')::text);
            CREATE TABLE checked (p text CHECK (pg_notify('c', p)::text = ''));
            CREATE DOMAIN announced AS text CHECK (pg_notify('c', VALUE)::text = '');
            CREATE PROCEDURE p(text) LANGUAGE sql AS '';
            CREATE FUNCTION defaulted(a text DEFAULT pg_notify('c', 'argument')::text) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN a; END';
            CREATE VIEW v AS SELECT pg_notify('c', 'inlined view')::text AS x;
            CREATE FUNCTION from_view() RETURNS SETOF text LANGUAGE sql STABLE AS 'SELECT x FROM v';
            CREATE OPERATOR ### (LEFTARG = text, RIGHTARG = text, FUNCTION = pg_notify);
            CREATE FUNCTION renamed(text, text) RETURNS void LANGUAGE internal AS 'pg_notify';
            CREATE FUNCTION restricted() RETURNS int LANGUAGE plpgsql PARALLEL RESTRICTED AS $$BEGIN PERFORM pg_notify('c', 'parallel'); RETURN 1; END$$""";

    @ParameterizedTest
    @ValueSource(strings = {"wal", "both"})
    void eachIsCapturedOnceWithoutAWarning(String mode) {
        Database database = Database.capturing(PRIMARY, mode);
        database.execute(PLACES);
        Map<String, String> calls = new LinkedHashMap<>();
        calls.put("copy", "COPY copied (i) FROM PROGRAM 'echo 1'");
        calls.put("copy where", "COPY t FROM PROGRAM 'echo 1' WHERE pg_notify('c', 'copy where') IS NULL");
        calls.put("when", "UPDATE t SET i = 2");
        calls.put("check", "INSERT INTO checked VALUES ('check')");
        calls.put("domain", "SELECT 'domain'::announced");
        calls.put("call", "CALL p(pg_notify('c', 'call')::text)");
        calls.put("execute", "PREPARE q (text) AS SELECT $1; EXECUTE q (pg_notify('c', 'execute')::text)");
        calls.put("argument", "SELECT defaulted()");
        calls.put("inlined view", "SELECT * FROM from_view()");
        calls.put("add column", "ALTER TABLE t ADD a text DEFAULT pg_notify('c', 'add column')::text");
        calls.put("using", "ALTER TABLE copied ALTER i TYPE text USING pg_notify('c', 'using')::text");
        calls.put("validated", "ALTER TABLE t ADD CHECK (pg_notify('c', 'validated')::text = '')");
        calls.put("operator", "SELECT 'c' ### 'operator'");
        calls.put("renamed", "SELECT renamed('c', 'renamed')");
        calls.put(
                "parallel",
                "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0; "
                        + "SELECT restricted() FROM t WHERE i > 0");
        try (Receiver receiver = Receiver.of(database);
                Client listener = database.connect().execute("LISTEN c");
                // A server that has a JIT compiler calls built-in functions in another way.
                Client writer = database.connect().execute("SET jit_above_cost = 0")) {
            List<String> warnings = calls.values().stream()
                    .flatMap(sql -> writer.warningsOf(sql).stream())
                    .toList();
            writer.execute(
                    "BEGIN", "INSERT INTO checked VALUES ('undone')", "ROLLBACK", "UPDATE t SET i = 3 WHERE i < 0");

            assertThat(receiver.payloads(database)).containsExactlyElementsOf(calls.keySet());
            assertThat(warnings).isEmpty();
            assertThat(listener.execute("SELECT").heard())
                    .extracting(PGNotification::getParameter)
                    .isEqualTo(mode.equals("both") ? List.copyOf(calls.keySet()) : List.of());
        }
    }

    @Test
    @SuppressWarnings("deprecation")
    void soIsTheProtocolsFunctionCall() throws SQLException {
        Database database = Database.capturing(PRIMARY, "wal");
        try (Receiver receiver = Receiver.of(database);
                Client writer = database.connect()) {
            var fastpath = writer.connection().unwrap(PGConnection.class).getFastpathAPI();
            fastpath.fastpath(
                    Integer.parseInt(writer.query("SELECT 'pg_notify'::regproc::oid")),
                    new FastpathArg[] {new FastpathArg("c"), new FastpathArg("fast path")});

            assertThat(receiver.payloads(database)).containsExactly("fast path");
        }
    }

    @Test
    void withCaptureOffTheyAreStock() {
        Database database = Database.capturing(PRIMARY, "off");
        database.execute(PLACES);
        try (Receiver receiver = Receiver.of(database);
                Client listener = database.connect().execute("LISTEN c")) {
            database.execute("INSERT INTO checked VALUES ('stock')");

            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("stock");
            assertThat(receiver.payloads(database)).isEmpty();
        }
    }
}
