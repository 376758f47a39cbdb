package io.walnotify.bench;

import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** From sending the statement to reading the notification, at a fixed rate. Only one contender reads at a time. */
final class Latency {
    static final int PER_SECOND = 500;

    private Latency() {}

    static void onStandby(Stage stage, Report report) throws IOException {
        List<Histogram> bare;
        try (BareDecoder decoder = new BareDecoder(stage);
                Writers writer = writer(stage)) {
            bare = measure(stage, writer, decoder.receiver);
        }
        try (Stage.Gateway gateway = stage.gatewayWithDefaults()) {
            for (String notify : List.of(Stage.WAL, Stage.STOCK)) {
                try (Listeners listener = new Listeners(gateway.endpoint(), new Listeners.Shape(1, 1, false, 0));
                        Writers writer = new Writers(stage.endpoint, 1, Stage.withInsert(notify), only -> "c")) {
                    add(
                            report,
                            Stage.functionOf(notify) + " to a listener on a standby",
                            "bare decoding",
                            bare,
                            measure(stage, writer, listener.receiver()),
                            notify.equals(Stage.WAL));
                }
            }
        }
    }

    static void toKafka(Stage stage, Report report) throws IOException {
        Connect connect = new Connect(stage, false);
        // Kafka's code is compiled only after many thousands of requests, and whoever came first would pay for that.
        for (Source source : List.of(Source.DEBEZIUM, Source.WALNOTIFY)) {
            once(stage, connect, source, stage.method.warmUp().multipliedBy(4));
        }
        List<List<Histogram>> runs =
                stage.method.inTurn(Stream.of(Source.WALNOTIFY, Source.DEBEZIUM, Source.DEBEZIUM_DEFAULTS)
                        .<Method.Trial<Histogram>>map(source -> () ->
                                once(stage, connect, source, stage.method.run().dividedBy(3)))
                        .toList());
        add(report, "Commit to Kafka consumer", Source.DEBEZIUM.label, runs.get(1), runs.get(0), true);
        add(report, "Commit to Kafka consumer", Source.DEBEZIUM_DEFAULTS.label, runs.get(2), runs.get(0), false);
    }

    private static Histogram once(Stage stage, Connect connect, Source source, Duration warmUp) throws IOException {
        try (Connect.Deployment deployment = connect.deploy(source, connect.newSlot());
                Writers writer = writer(stage)) {
            Receiver receiver = deployment.consume(new Ledger(1));
            warmUp(writer, receiver, warmUp, stage.method.run().dividedBy(2));
            return paced(writer, receiver, timed(stage));
        }
    }

    private static List<Histogram> measure(Stage stage, Writers writer, Receiver receiver) throws IOException {
        // Code that runs once for each batch is compiled only at this pace, after some 15,000 batches.
        warmUp(writer, receiver, stage.method.warmUp(), stage.method.warmUp().multipliedBy(6));
        return stage.method.repeat(() -> paced(writer, receiver, timed(stage)));
    }

    /** Longer than other runs, or a single stall would decide the 99th percentile. */
    private static Duration timed(Stage stage) {
        return stage.method.run().multipliedBy(3);
    }

    private static void warmUp(Writers writer, Receiver receiver, Duration flooding, Duration pacing)
            throws IOException {
        receiver.latencies();
        writer.flood(flooding);
        receiver.await(writer.sent());
        paced(writer, receiver, pacing);
    }

    static Histogram paced(Writers writer, Receiver receiver, Duration length) throws IOException {
        writer.pace(PER_SECOND, length);
        receiver.await(writer.sent());
        return receiver.latencies();
    }

    private static Writers writer(Stage stage) throws IOException {
        return new Writers(stage.endpoint, 1, Stage.withInsert(Stage.WAL), writer -> "c");
    }

    static void add(
            Report report,
            String workload,
            String peerName,
            List<Histogram> peer,
            List<Histogram> product,
            boolean charted) {
        report.add(new Row(
                workload + ", median", "ms", peerName, milliseconds(peer, 50), milliseconds(product, 50), charted));
        // One stall of the machine can decide this figure, so the chart leaves it out.
        report.add(
                new Row(workload + ", p99", "ms", peerName, milliseconds(peer, 99), milliseconds(product, 99), false));
    }

    private static Sample milliseconds(List<Histogram> runs, double percentile) {
        return new Sample(runs.stream()
                .map(run -> run.getValueAtPercentile(percentile) / 1e6)
                .toList());
    }
}
