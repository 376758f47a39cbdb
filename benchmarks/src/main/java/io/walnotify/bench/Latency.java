package io.walnotify.bench;

import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.util.List;
import org.HdrHistogram.Histogram;

/** From sending the statement to reading the notification, at a fixed rate. */
final class Latency {
    private static final int PER_SECOND = 500;

    private record Percentiles(Sample median, Sample p99) {}

    private Latency() {}

    static void onStandby(Stage stage, Report report) throws IOException {
        Percentiles bare;
        try (BareDecoder decoder = new BareDecoder(stage);
                Writers writer = writer(stage)) {
            bare = measure(stage, writer, decoder.receiver);
        }
        try (Stage.Gateway gateway = stage.gateway();
                Listeners listener = new Listeners(gateway.endpoint(), new Listeners.Shape(1, 1, false, 0));
                Writers writer = writer(stage)) {
            add(
                    report,
                    "Commit to listener on a standby",
                    "bare decoding",
                    bare,
                    measure(stage, writer, listener.receiver()),
                    1.5,
                    3);
        }
    }

    static void toKafka(Stage stage, Report report) throws IOException {
        Connect connect = new Connect(stage, false);
        Percentiles tuned = toKafka(stage, connect, Source.DEBEZIUM);
        Percentiles product = toKafka(stage, connect, Source.WALNOTIFY);
        add(report, "Commit to Kafka consumer", Source.DEBEZIUM.label, tuned, product, 0.7, 0.7);
        add(
                report,
                "Commit to Kafka consumer",
                Source.DEBEZIUM_DEFAULTS.label,
                toKafka(stage, connect, Source.DEBEZIUM_DEFAULTS),
                product,
                0,
                0);
    }

    private static Percentiles toKafka(Stage stage, Connect connect, Source source) throws IOException {
        try (Connect.Deployment deployment = connect.deploy(source, connect.newSlot());
                Writers writer = writer(stage)) {
            Receiver receiver = deployment.consume(new Ledger(1));
            // Kafka's code is compiled only after many thousands of requests, and whoever came first would pay for
            // that.
            writer.flood(stage.method.warmUp().multipliedBy(source == Source.DEBEZIUM_DEFAULTS ? 0 : 4));
            return measure(stage, writer, receiver);
        }
    }

    private static Writers writer(Stage stage) throws IOException {
        return new Writers(stage.endpoint, 1, Stage.withInsert(Stage.WAL), writer -> "c");
    }

    private static Percentiles measure(Stage stage, Writers writer, Receiver receiver) throws IOException {
        receiver.latencies();
        writer.flood(stage.method.warmUp());
        receiver.await(writer.sent());
        Method.Trial<Histogram> run = () -> {
            writer.pace(PER_SECOND, stage.method.run());
            receiver.await(writer.sent());
            return receiver.latencies();
        };
        run.run();
        run.run();
        List<Histogram> runs = stage.method.repeat(run);
        return new Percentiles(milliseconds(runs, 50), milliseconds(runs, 99));
    }

    private static Sample milliseconds(List<Histogram> runs, double percentile) {
        return new Sample(runs.stream()
                .map(run -> run.getValueAtPercentile(percentile) / 1e6)
                .toList());
    }

    private static void add(
            Report report,
            String workload,
            String peerName,
            Percentiles peer,
            Percentiles product,
            double median,
            double p99) {
        report.add(new Row(workload + ", median", "ms", peerName, peer.median(), product.median(), median));
        report.add(new Row(workload + ", p99", "ms", peerName, peer.p99(), product.p99(), p99));
    }
}
