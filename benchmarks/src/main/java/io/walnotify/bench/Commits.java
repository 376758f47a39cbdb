package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Measured;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Writers whose notifications are all delivered, at each cost of a commit. Every contender has the same standby beside it. */
final class Commits {
    /** What a commit waits for. */
    enum Cost {
        LOCAL("local disk"),
        SYNCHRONOUS("synchronous standby");

        final String label;

        Cost(String label) {
            this.label = label;
        }
    }

    private static final int HEADLINE = 100;
    private static final List<Integer> WRITERS = List.of(1, 4, 16, HEADLINE, 256);

    private Commits() {}

    /** Stock's listener is on the primary, and walnotify's on a gateway in front of the standby. */
    static void run(Stage stage, Report report, Cost cost) throws IOException {
        if (cost == Cost.SYNCHRONOUS) {
            stage.startSynchronousStandby();
        }
        stage.standby();
        Map<Integer, Sample> silent = new TreeMap<>();
        Map<Integer, Measured> stock = new TreeMap<>();
        for (int writers : WRITERS) {
            silent.put(writers, Writing.rate(stage, writers, Stage.INSERT));
            report.addPoint("No notification, " + cost.label, writers, requireNonNull(silent.get(writers)));
            stock.put(writers, FanOut.measure(stage, stage.endpoint, oneListener(writers), Stage.STOCK));
            report.addPoint(
                    "Stock, delivered, " + cost.label,
                    writers,
                    requireNonNull(stock.get(writers)).rate());
        }
        try (Stage.Gateway gateway = stage.gatewayWithDefaults()) {
            FanOut.warmUp(stage, gateway, Stage.WAL);
            for (int writers : WRITERS) {
                Measured wal = FanOut.measure(stage, gateway.endpoint(), oneListener(writers), Stage.WAL);
                report.addPoint("walnotify, delivered, " + cost.label, writers, wal.rate());
                String name = writers + (writers == 1 ? " writer, " : " writers, ") + cost.label + ", to a listener";
                if (writers == 1 || writers == HEADLINE) {
                    report.add(new Row(
                            name,
                            "tps",
                            "stock",
                            requireNonNull(stock.get(writers)).rate(),
                            wal.rate(),
                            writers == HEADLINE));
                }
                if (writers == HEADLINE) {
                    report.add(new Row(
                            name, "tps", "no notification", requireNonNull(silent.get(writers)), wal.rate(), false));
                    report.addCosts(name + ", stock", requireNonNull(stock.get(writers)));
                    report.addCosts(name, wal);
                }
            }
        }
        toKafka(stage, report, cost, requireNonNull(silent.get(HEADLINE)));
    }

    /** The headline workload, on servers that have the module. */
    static void withModule(Stage stage, Report report) throws IOException {
        stage.startSynchronousStandby();
        Sample silent = Writing.rate(stage, HEADLINE, Stage.INSERT);
        try (Stage.Gateway gateway = stage.gatewayWithDefaults()) {
            FanOut.warmUp(stage, gateway, Stage.WAL);
            Measured wal = FanOut.measure(stage, gateway.endpoint(), oneListener(HEADLINE), Stage.WAL);
            String name = "100 writers, synchronous standby, to a listener, with the module";
            report.add(new Row(name, "tps", "no notification", silent, wal.rate(), false));
            report.addCosts(name, wal);
        }
    }

    private static Listeners.Shape oneListener(int writers) {
        return new Listeners.Shape(writers, 1, false, 0);
    }

    /** Exactly once. A run's time ends when the consumer has the last record. */
    private static void toKafka(Stage stage, Report report, Cost cost, Sample silent) throws IOException {
        Sample stock = Writing.unread(stage, HEADLINE, Stage.STOCK);
        Connect connect = new Connect(stage, true);
        try (Connect.Deployment deployment = connect.deploy(Source.WALNOTIFY, connect.newSlot());
                Writers writers = new Writers(stage.endpoint, HEADLINE, Stage.withInsert(Stage.WAL), writer -> "c")) {
            Ledger ledger = new Ledger(writers.count());
            Receiver receiver = deployment.consume(ledger);
            // Under load there are only 20 Kafka transactions a second, which would leave the code for
            // them interpreted for many minutes. At this pace each commit is one.
            writers.pace(400, stage.method.warmUp().multipliedBy(12));
            writers.flood(stage.method.warmUp().multipliedBy(4));
            receiver.await(writers.sent());
            long before = writers.sent();
            CpuMeter cpu = new CpuMeter(stage);
            Sample rate = stage.method.sample(() -> Method.rate(() -> {
                long commits = writers.flood(stage.method.run());
                receiver.await(writers.sent());
                return commits;
            }));
            IntStream.range(0, writers.count()).forEach(writer -> ledger.requireAll(writer, writers.sent(writer)));
            String name = "100 writers, " + cost.label + ", to a Kafka consumer";
            report.add(new Row(name, "tps", "stock, nobody reading", stock, rate, true));
            report.add(new Row(name, "tps", "no notification", silent, rate, false));
            report.addCosts(name, new Measured(rate, cpu.microsPer(writers.sent() - before)));
        }
    }
}
