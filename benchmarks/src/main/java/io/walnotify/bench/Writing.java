package io.walnotify.bench;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.PgBouncer;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** What notifying costs the writers, and what the gateway costs a query. */
final class Writing {
    private static final String TPS = "tps";
    private static final String UNREAD = "100 writers, nobody reading";
    private static final String STOCK = Stage.withInsert(Stage.STOCK);
    private static final String WAL = Stage.withInsert(Stage.WAL);
    private static final String UNORDERED = Stage.withInsert("SELECT walnotify.notify($1, $2, ordered => false)");

    /** The least that a notification through the WAL can cost. */
    static final String BARE = Stage.withInsert("SELECT pg_logical_emit_message(true, $1, $2)");

    private Writing() {}

    static void run(Stage stage, Report report) throws IOException {
        List<Sample> many = compare(stage, 100, STOCK, WAL, Stage.INSERT, UNORDERED, BARE);
        report.add(new Row(UNREAD, TPS, "stock", many.get(0), many.get(1), false));
        report.add(new Row(UNREAD, TPS, "no notification", many.get(2), many.get(1), false));
        report.add(new Row("100 writers, `ordered => false`", TPS, "stock", many.get(0), many.get(3), false));
        report.add(new Row(UNREAD, TPS, "bare `pg_logical_emit_message`", many.get(4), many.get(1), false));
        List<Sample> lone = compare(stage, 1, Stage.STOCK, Stage.WAL);
        report.add(new Row("1 writer that only notifies", TPS, "stock", lone.get(0), lone.get(1), false));
    }

    /** The peer is PgBouncer in session mode too, where {@code .ci/run} has unpacked that. */
    static void queries(Stage stage, Report report) throws IOException {
        String query = "SELECT length($1), $2";
        try (Stage.Gateway gateway = stage.gateway();
                PgBouncer pooler = PgBouncer.isAvailable()
                        ? PgBouncer.start(stage.sandbox, stage.standby(), Stage.DATABASE, "trust", "session", 64)
                        : null) {
            List<Endpoint> contenders = Stream.concat(
                            Stream.of(gateway.endpoint().port(), stage.standby().port()),
                            Stream.ofNullable(pooler).map(PgBouncer::port))
                    .map(stage.endpoint::at)
                    .toList();
            // The JIT compiler starts over on the query's path at each branch that new logins take first.
            for (int round = 0; round < 8; round++) {
                trial(stage, gateway.endpoint(), 16, query).run();
            }
            for (int clients : new int[] {16, 1}) {
                List<Sample> rates = stage.method.samples(contenders.stream()
                        .map(server -> trial(stage, server, clients, query))
                        .toList());
                for (int peer = 1; peer < rates.size(); peer++) {
                    report.add(new Row(
                            "Plain queries, " + clients + " at a time",
                            TPS,
                            peer == 1 ? "no gateway" : "PgBouncer",
                            rates.get(peer),
                            rates.get(0),
                            false));
                }
            }
        }
    }

    /** The rate of writers that nobody reads, beside whatever servers are running. */
    static Sample unread(Stage stage, int writers, String notify) throws IOException {
        return rate(stage, writers, Stage.withInsert(notify));
    }

    static Sample rate(Stage stage, int count, String sql) throws IOException {
        try (Writers writers = new Writers(stage.endpoint, count, sql, writer -> "c")) {
            writers.flood(stage.method.run());
            return stage.method.sample(() -> Method.rate(() -> writers.flood(stage.method.run())));
        }
    }

    private static List<Sample> compare(Stage stage, int writers, String... statements) throws IOException {
        return stage.method.samples(Stream.of(statements)
                .map(sql -> trial(stage, stage.endpoint, writers, sql))
                .toList());
    }

    static Method.Trial<Double> trial(Stage stage, Endpoint server, int count, String sql) {
        return () -> {
            try (Writers writers = new Writers(server, count, sql, writer -> "c")) {
                // New backends fill their caches.
                writers.flood(stage.method.run().dividedBy(4));
                return Method.rate(() -> writers.flood(stage.method.run()));
            }
        };
    }
}
