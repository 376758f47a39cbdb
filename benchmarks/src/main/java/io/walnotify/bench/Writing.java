package io.walnotify.bench;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.util.stream.IntStream;

/** What notifying costs the writers. */
final class Writing {
    private static final String TPS = "tps";

    private Writing() {}

    static void run(Stage stage, Report report) throws IOException {
        Sample plain = tps(stage, stage.endpoint, 100, Stage.INSERT);
        Sample wal = tps(stage, stage.endpoint, 100, Stage.withInsert(Stage.WAL));
        Sample stock = tps(stage, stage.endpoint, 100, Stage.withInsert(Stage.STOCK));
        report.add(new Row("100 writers, nobody reading", TPS, "stock", stock, wal, 3.5));
        report.add(new Row("100 writers, nobody reading", TPS, "no notification", plain, wal, 0.8));
        report.add(new Row(
                "100 writers, `ordered => false`",
                TPS,
                "stock",
                stock,
                tps(stage, stage.endpoint, 100, Stage.withInsert("SELECT walnotify.notify($1, $2, ordered => false)")),
                0));
        report.add(new Row(
                "1 writer that only notifies",
                TPS,
                "stock",
                tps(stage, stage.endpoint, 1, Stage.STOCK),
                tps(stage, stage.endpoint, 1, Stage.WAL),
                0));
    }

    static void on19(Stage stage, Report report) throws IOException {
        Sample stock = tps(stage, stage.endpoint, 100, Stage.withInsert(Stage.STOCK));
        report.add(new Row(
                "100 writers, nobody reading",
                TPS,
                "stock 19",
                stock,
                tps(stage, stage.endpoint, 100, Stage.withInsert(Stage.WAL)),
                0));
    }

    static void withConnector(Stage stage, Report report) throws IOException {
        Sample stock = tps(stage, stage.endpoint, 100, Stage.withInsert(Stage.STOCK));
        Connect connect = new Connect(stage, true);
        try (Connect.Deployment deployment = connect.deploy(Source.WALNOTIFY, connect.newSlot());
                Writers writers = new Writers(stage.endpoint, 100, Stage.withInsert(Stage.WAL), writer -> "c")) {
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
                    "100 writers, through the connector to a consumer", TPS, "stock, nobody reading", stock, wal, 0));
        }
    }

    static void queries(Stage stage, Report report) throws IOException {
        String query = "SELECT length($1), $2";
        try (Stage.Gateway gateway = stage.gateway()) {
            for (int clients : new int[] {16, 1}) {
                report.add(new Row(
                        "Plain queries, " + clients + " at a time, through the gateway",
                        TPS,
                        "direct",
                        tps(stage, stage.endpoint.at(stage.standby().port()), clients, query),
                        tps(stage, gateway.endpoint(), clients, query),
                        0));
            }
        }
    }

    private static Sample tps(Stage stage, Endpoint server, int count, String sql) throws IOException {
        try (Writers writers = new Writers(server, count, sql, writer -> "c")) {
            writers.flood(stage.method.run());
            return stage.method.sample(() -> Method.rate(() -> writers.flood(stage.method.run())));
        }
    }
}
