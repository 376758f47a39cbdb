package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Stamp;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What the server module costs, and what it saves. */
final class Capturing {
    private static final String FUNCTION = Stage.withInsert(Stage.STOCK);
    private static final int ROWS = 5_000_000;

    private Capturing() {}

    static void writers(Stage stage, Report report) throws IOException {
        // A rule is the one way to run the statement with each INSERT in the same round trip.
        stage.execute(
                "CREATE TABLE ruled (LIKE events INCLUDING ALL)",
                "CREATE RULE sends AS ON INSERT TO ruled DO ALSO NOTIFY c, '" + "x".repeat(Stamp.LENGTH) + "'");
        String statement = Stage.INSERT.replace("events", "ruled");
        List<Sample> rates = stage.method.samples(List.of(
                trial(stage, "off", Writing.BARE),
                trial(stage, "wal", FUNCTION),
                trial(stage, "wal", statement),
                trial(stage, "off", Stage.withInsert(Stage.WAL)),
                trial(stage, "off", FUNCTION),
                trial(stage, "both", FUNCTION),
                trial(stage, "off", statement),
                trial(stage, "both", statement)));
        String bare = "bare `pg_logical_emit_message`";
        report.add(new Row("100 writers, `pg_notify` under `wal`", "tps", bare, rates.get(0), rates.get(1), false));
        report.add(new Row("100 writers, `NOTIFY` under `wal`", "tps", bare, rates.get(0), rates.get(2), false));
        report.add(new Row(
                "100 writers, the module's `walnotify.notify`", "tps", bare, rates.get(0), rates.get(3), false));
        report.add(new Row("100 writers, `pg_notify` under `wal`", "tps", "stock", rates.get(4), rates.get(1), false));
        report.add(new Row("100 writers, `pg_notify` under `both`", "tps", "stock", rates.get(4), rates.get(5), false));
        report.add(new Row("100 writers, `NOTIFY` under `both`", "tps", "stock", rates.get(6), rates.get(7), false));
    }

    private static Method.Trial<Double> trial(Stage stage, String capture, String sql) {
        return () -> {
            stage.primary.set("walnotify.capture", capture);
            return Writing.trial(stage, stage.endpoint, 100, sql).run();
        };
    }

    /** Each query is planned anew and calls a function, so it passes every hook, and no network hides what those take. */
    static void otherQueries(Stage stage, Report report) throws IOException {
        try (Postgres without = stage.sandbox.primary(stage.primary.major(), Map.of())) {
            List<Postgres> servers = List.of(without, stage.primary);
            servers.forEach(server -> server.execute(
                    Stage.DATABASE,
                    "CREATE TABLE accounts AS SELECT i AS id, 0 AS balance FROM generate_series(1, 1000) AS i",
                    "ALTER TABLE accounts ADD PRIMARY KEY (id)",
                    "VACUUM ANALYZE accounts",
                    "CREATE FUNCTION doubled(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1'"));
            int count = 2000;
            String loop = "DO $$BEGIN FOR i IN 1 .. " + count
                    + " LOOP EXECUTE 'SELECT doubled(balance) FROM accounts WHERE id = 7'; END LOOP; END$$";
            // A difference this small shows only in the medians of many short runs.
            Method often = new Method(stage.method.run(), 100 * stage.method.runs(), List.of());
            try (Connection one = without.connect(Stage.DATABASE);
                    Connection other = stage.primary.connect(Stage.DATABASE)) {
                List<Sample> rates = often.samples(Stream.of(one, other)
                        .<Method.Trial<Double>>map(session -> () -> Method.rate(() -> run(session, loop, count)))
                        .toList());
                report.add(new Row(
                        "Queries that do not notify, planned each time",
                        "queries/s",
                        "no module",
                        rates.get(0),
                        rates.get(1),
                        false));
            } catch (SQLException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private static long run(Connection session, String sql, long count) {
        try (Statement statement = session.createStatement()) {
            statement.execute(sql);
            return count;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    private record Load(double seconds, double waited, double spilled) {}

    static void bulkWrite(Stage stage, Report report) throws IOException {
        for (String plugin : List.of("pgoutput", "walnotify")) {
            stage.execute("SELECT pg_create_logical_replication_slot('bulk', '" + plugin + "')");
            List<Load> runs;
            try (Stage.Gateway gateway = stage.gatewayOnPrimary("--slot=bulk");
                    Listeners listener = new Listeners(gateway.endpoint(), new Listeners.Shape(1, 1, false, 0));
                    Writers writer = new Writers(stage.endpoint, 1, Stage.WAL, only -> "c")) {
                runs = stage.method.repeat(() -> load(stage, writer, listener));
            }
            Stage.await(() -> stage.primary.query(
                            Stage.DATABASE,
                            "SELECT pg_drop_replication_slot('bulk') FROM pg_replication_slots WHERE NOT active")
                    != null);
            String name = "A load of 5,000,000 rows, with " + plugin + ": ";
            report.add(name + "its own seconds", Sample.of(runs, Load::seconds));
            report.add(name + "seconds that the next notification waits", Sample.of(runs, Load::waited));
            report.add(name + "MB spilled", Sample.of(runs, Load::spilled));
        }
    }

    private static Load load(Stage stage, Writers writer, Listeners listener) throws IOException {
        stage.execute(
                "DROP TABLE IF EXISTS loaded",
                "CREATE TABLE loaded (i int)",
                "CHECKPOINT",
                "SELECT pg_stat_reset_replication_slot('bulk')");
        long start = System.nanoTime();
        stage.execute("INSERT INTO loaded SELECT generate_series(1, " + ROWS + ")");
        long loaded = System.nanoTime();
        writer.sendOne(loaded);
        listener.awaitAll(writer);
        double waited = (System.nanoTime() - loaded) / 1e9;
        String spilled = stage.primary.query(Stage.DATABASE, "SELECT spill_bytes >> 20 FROM pg_stat_replication_slots");
        return new Load((loaded - start) / 1e9, waited, Double.parseDouble(requireNonNull(spilled)));
    }
}
