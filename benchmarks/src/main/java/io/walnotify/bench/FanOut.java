package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Listeners.Shape;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Measured;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Deliveries a second: to stock listeners on the primary, and to listeners of a gateway on the standby. */
final class FanOut {
    private record Workload(String name, Shape shape, boolean main) {}

    private static final List<Workload> WORKLOADS = List.of(
            new Workload("100 writers, 100 listeners, one channel", new Shape(100, 100, false, 0), true),
            new Workload("100 writers, 100 listeners, a channel each", new Shape(100, 100, true, 0), true),
            new Workload(
                    "4 writers, 50 listeners with 10,000 idle channels each", new Shape(4, 50, false, 10_000), true),
            new Workload("4 writers, 1,000 listeners, one channel", new Shape(4, 1000, false, 0), true),
            new Workload("1 writer, 1 listener", new Shape(1, 1, false, 0), false),
            new Workload("100 writers, 1 listener", new Shape(100, 1, false, 0), false),
            new Workload("1 writer, 100 listeners", new Shape(1, 100, false, 0), false));

    private FanOut() {}

    /** The peer has the same standby beside it. */
    static void run(Stage stage, Report report) throws IOException {
        boolean reference = stage.primary.major() < 19;
        Map<Workload, Sample> stock = ofStock(stage, WORKLOADS);

        try (Stage.Gateway gateway = stage.gateway()) {
            warmUp(stage, gateway, Stage.WAL);
            for (Workload workload : WORKLOADS) {
                Measured wal = measure(stage, gateway.endpoint(), workload.shape(), Stage.WAL);
                report.add(new Row(
                        workload.name(),
                        "deliveries/s",
                        peer(stage),
                        requireNonNull(stock.get(workload)),
                        wal.rate(),
                        reference && workload.main()));
                if (reference && workload.main()) {
                    report.addCosts(workload.name(), wal);
                }
            }
        }
    }

    private static String peer(Stage stage) {
        return stage.primary.major() < 19 ? "stock" : "stock 19";
    }

    private static Map<Workload, Sample> ofStock(Stage stage, List<Workload> workloads) throws IOException {
        stage.standby();
        Map<Workload, Sample> stock = new HashMap<>();
        for (Workload workload : workloads) {
            stock.put(workload, deliveries(stage, stage.endpoint, workload.shape(), Stage.STOCK));
        }
        return stock;
    }

    /** A gateway with its defaults hears both the queue and the WAL. {@code statements} are the ways in which writers notify. */
    static void withDefaults(Stage stage, Report report, String... statements) throws IOException {
        List<Workload> workloads = WORKLOADS.stream()
                .filter(workload -> workload.main() && workload.shape().idleChannels() == 0)
                .toList();
        Map<Workload, Sample> stock = ofStock(stage, workloads);
        // This bounds the deliveries of the workloads with 100 unchanged writers.
        report.add("100 stock writers, nobody listening: tps", Writing.unread(stage, 100, Stage.STOCK));
        try (Stage.Gateway gateway = stage.gatewayWithDefaults()) {
            for (String notify : statements) {
                warmUp(stage, gateway, notify);
                for (Workload workload : workloads) {
                    Measured heard = measure(stage, gateway.endpoint(), workload.shape(), notify);
                    String name = Stage.functionOf(notify) + ": " + workload.name();
                    report.add(new Row(
                            name,
                            "deliveries/s",
                            peer(stage),
                            requireNonNull(stock.get(workload)),
                            heard.rate(),
                            false));
                    report.addCosts(name, heard);
                }
            }
        }
    }

    /** For the JIT compiler, which competes with the writers for the processors and gets on faster beside few. */
    static void warmUp(Stage stage, Stage.Gateway gateway, String notify) throws IOException {
        deliveries(stage, gateway.endpoint(), new Shape(4, 4, true, 0), notify);
        deliveries(stage, gateway.endpoint(), new Shape(4, 20, false, 0), notify);
    }

    static Sample deliveries(Stage stage, Endpoint listenAt, Shape shape, String notify) throws IOException {
        return measure(stage, listenAt, shape, notify).rate();
    }

    /** A run's time ends with its last delivery. */
    static Measured measure(Stage stage, Endpoint listenAt, Shape shape, String notify) throws IOException {
        try (Listeners listeners = new Listeners(listenAt, shape);
                Writers writers =
                        new Writers(stage.endpoint, shape.writers(), Stage.withInsert(notify), shape::channelOf)) {
            Method.Trial<Long> run = () -> {
                long commits = writers.flood(stage.method.run());
                listeners.awaitAll(writers);
                return commits * shape.audience();
            };
            run.run();
            long before = writers.sent();
            CpuMeter cpu = new CpuMeter(stage);
            return new Measured(stage.method.sample(() -> Method.rate(run)), cpu.microsPer(writers.sent() - before));
        }
    }
}
