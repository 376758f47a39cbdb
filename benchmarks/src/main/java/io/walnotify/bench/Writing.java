package io.walnotify.bench;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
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
        report.add(new Row(UNREAD, TPS, "stock", many.get(0), many.get(1), true));
        report.add(new Row(UNREAD, TPS, "no notification", many.get(2), many.get(1), true));
        report.add(new Row("100 writers, `ordered => false`", TPS, "stock", many.get(0), many.get(3), false));
        report.add(new Row(UNREAD, TPS, "bare `pg_logical_emit_message`", many.get(4), many.get(1), false));
        List<Sample> lone = compare(stage, 1, Stage.STOCK, Stage.WAL);
        report.add(new Row("1 writer that only notifies", TPS, "stock", lone.get(0), lone.get(1), false));
    }

    static void on19(Stage stage, Report report) throws IOException {
        List<Sample> rates = compare(stage, 100, STOCK, WAL);
        report.add(new Row(UNREAD, TPS, "stock 19", rates.get(0), rates.get(1), false));
    }

    /** A run's time ends when the consumer has the last record. */
    static void withConnector(Stage stage, Report report) throws IOException {
        Sample stock = compare(stage, 100, STOCK).get(0);
        Connect connect = new Connect(stage, true);
        try (Connect.Deployment deployment = connect.deploy(Source.WALNOTIFY, connect.newSlot());
                Writers writers = new Writers(stage.endpoint, 100, WAL, writer -> "c")) {
            Ledger ledger = new Ledger(writers.count());
            Receiver receiver = deployment.consume(ledger);
            writers.flood(stage.method.warmUp().multipliedBy(2));
            receiver.await(writers.sent());
            Sample wal = stage.method.sample(() -> Method.rate(() -> {
                long commits = writers.flood(stage.method.run());
                receiver.await(writers.sent());
                return commits;
            }));
            IntStream.range(0, writers.count()).forEach(writer -> ledger.requireAll(writer, writers.sent(writer)));
            report.add(new Row(
                    "100 writers, through the connector to a consumer",
                    TPS,
                    "stock, nobody reading",
                    stock,
                    wal,
                    false));
        }
    }

    static void queries(Stage stage, Report report) throws IOException {
        String query = "SELECT length($1), $2";
        Endpoint standby = stage.endpoint.at(stage.standby().port());
        try (Stage.Gateway gateway = stage.gateway()) {
            for (int clients : new int[] {16, 1}) {
                List<Sample> rates = stage.method.samples(List.of(
                        trial(stage, standby, clients, query), trial(stage, gateway.endpoint(), clients, query)));
                report.add(new Row(
                        "Plain queries, " + clients + " at a time",
                        TPS,
                        "no gateway",
                        rates.get(0),
                        rates.get(1),
                        false));
            }
        }
    }

    /** The rate of writers that nobody reads, beside whatever servers are running. */
    static Sample unread(Stage stage, int writers, String notify) throws IOException {
        return compare(stage, writers, Stage.withInsert(notify)).get(0);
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
