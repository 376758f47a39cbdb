package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.NatsClients;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.LongSupplier;
import java.util.function.ToDoubleFunction;

/** Fan-out beside nats-server, which stores nothing and has no database before it. The gateway has its defaults. */
final class Broker {
    private static final Path PROGRAM = Checkout.root().resolve("integration-tests/target/debian/usr/sbin/nats-server");
    private static final String PEER = "nats-server";
    private static final int LISTENERS = 1000;

    /** Enough to keep the pace while a commit waits for a processor. */
    private static final int WRITERS = 32;

    @FunctionalInterface
    private interface Sending {
        void run() throws IOException;
    }

    /** {@code delivered} waits for what is under way, and counts all so far. */
    private record Side(String part, Receiver receiver, LongSupplier delivered) {}

    private record Run(double micros, double rate, double medianMillis) {}

    private Broker() {}

    static boolean isAvailable() {
        return Files.exists(PROGRAM);
    }

    static void run(Stage stage, Report report) throws IOException {
        Duration length = stage.method.run();
        try (Stage.Gateway gateway = stage.gatewayWithDefaults();
                NatsClients nats = new NatsClients(startServer(stage), LISTENERS);
                Listeners listeners =
                        new Listeners(gateway.endpoint(), new Listeners.Shape(WRITERS, LISTENERS, false, 0));
                Writers writers = new Writers(stage.endpoint, WRITERS, Stage.withInsert(Stage.WAL), any -> "c")) {
            Side peer = new Side(PEER, nats.receiver(), nats::awaitAll);
            Side product = new Side("Gateway", listeners.receiver(), () -> {
                listeners.awaitAll(writers);
                return writers.sent() * LISTENERS;
            });
            writers.pace(500, stage.method.warmUp().multipliedBy(4));
            for (int rate : new int[] {50, 2000}) {
                List<List<Run>> runs = stage.method.inTurn(List.of(
                        () -> measure(stage, peer, () -> nats.pace(rate, length)),
                        () -> measure(stage, product, () -> writers.pace(rate, length))));
                String name = String.format(Locale.ROOT, "1,000 listeners, %,d a second, ", rate);
                add(report, name + "processor time for a delivery", "µs", runs, Run::micros);
                add(report, name + "median latency", "ms", runs, Run::medianMillis);
            }
            List<List<Run>> runs = stage.method.inTurn(List.of(
                    () -> measure(stage, peer, () -> nats.flood(length)),
                    () -> measure(stage, product, () -> writers.flood(length))));
            add(report, "1,000 listeners, the highest rate", "deliveries/s", runs, Run::rate);
        }
    }

    private static int startServer(Stage stage) throws IOException {
        int port = stage.sandbox.freePort();
        Path settings = Files.writeString(
                stage.sandbox.directory().resolve("nats.conf"),
                "listen: 127.0.0.1:" + port + "\nping_interval: \"1h\"\n");
        Program server = stage.sandbox.launch(PEER, List.of(PROGRAM.toString(), "-c", settings.toString()), Map.of());
        Stage.await(() -> !server.isAlive() || server.stderr().contains("Server is ready"));
        stage.parts().put(PEER, server.pid());
        return port;
    }

    private static Run measure(Stage stage, Side side, Sending sending) throws IOException {
        long before = side.delivered().getAsLong();
        side.receiver().latencies();
        CpuMeter cpu = new CpuMeter(stage);
        long start = System.nanoTime();
        sending.run();
        long deliveries = side.delivered().getAsLong() - before;
        double rate = deliveries * 1e9 / (System.nanoTime() - start);
        return new Run(
                requireNonNull(cpu.microsPer(deliveries).get(side.part())),
                rate,
                side.receiver().latencies().getValueAtPercentile(50) / 1e6);
    }

    private static void add(
            Report report, String workload, String unit, List<List<Run>> runs, ToDoubleFunction<Run> figure) {
        report.add(new Row(
                workload,
                unit,
                PEER,
                Sample.of(runs.get(0), figure),
                Sample.of(runs.get(1), figure),
                !unit.equals("ms")));
    }
}
