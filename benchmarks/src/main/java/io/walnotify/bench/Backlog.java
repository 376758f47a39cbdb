package io.walnotify.bench;

import io.walnotify.bench.load.Ledger;
import io.walnotify.bench.load.Receiver;
import io.walnotify.bench.load.Stamp;
import io.walnotify.bench.report.Measured;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.schema.ServerModule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/** How fast a backlog reaches a consumer, exactly once, from the moment when the slot is taken. Each run reads the same WAL,
 * and ends with a notification that is sent at its start, so it lasts until the connector has caught up. */
final class Backlog {
    /** The heap in use after a collection, in the worker's GC log. */
    private static final Pattern AFTER_COLLECTION = Pattern.compile("Pause Young.*->(\\d+)M\\(");

    private static final List<Source> SOURCES = List.of(Source.WALNOTIFY, Source.DEBEZIUM, Source.DEBEZIUM_DEFAULTS);

    private final Stage stage;
    private final Connect connect;

    /** How many notifications the present backlog has, with those that earlier runs have added. */
    private int written;

    private Backlog(Stage stage, Connect connect) {
        this.stage = stage;
        this.connect = connect;
    }

    static void run(Stage stage, Report report) throws IOException {
        Backlog backlog = new Backlog(stage, new Connect(stage, true));
        backlog.compare("Backlog to Kafka, 1 per transaction", 300_000, 1, report);
        backlog.compare("Backlog to Kafka, 1,000 per transaction", 600_000, 1000, report);
    }

    static void growth(Stage stage, Report report) throws IOException {
        Path log = stage.sandbox.directory().resolve("gc.log");
        Backlog backlog = new Backlog(
                stage, new Connect(stage, true, "-Xms256m", "-Xmx256m", "-XX:+UseG1GC", "-Xlog:gc:file=" + log));
        backlog.grow(100_000, log, report);
        backlog.grow(1_000_000, log, report);
    }

    private record Growth(double seconds, double heap) {}

    private void grow(int size, Path gcLog, Report report) throws IOException {
        String slot = write(size, 1);
        List<Growth> runs = stage.method
                .inTurn(List.<Method.Trial<Growth>>of(() -> measureGrowth(slot, size, gcLog)))
                .get(0);
        String name = String.format(Locale.ROOT, "Backlog of %,d transactions in a 256 MB heap: ", size);
        report.add(name + "seconds", Sample.of(runs, Growth::seconds));
        report.add(name + "most MB in use after a collection", Sample.of(runs, Growth::heap));
    }

    private Growth measureGrowth(String slot, int size, Path gcLog) throws IOException {
        int logged = Files.readString(gcLog).length();
        Ledger ledger = new Ledger(1);
        double seconds;
        try (Connect.Deployment deployment = connect.deploy(Source.WALNOTIFY, connect.copyOf(slot, "pgoutput"))) {
            long start = System.nanoTime();
            deployment.consume(ledger).await(size);
            seconds = (System.nanoTime() - start) / 1e9;
        }
        ledger.requireAll(0, size);
        double heap = AFTER_COLLECTION
                .matcher(Files.readString(gcLog).substring(logged))
                .results()
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .max()
                .orElseThrow();
        return new Growth(seconds, heap);
    }

    private void compare(String workload, int size, int perTransaction, Report report) throws IOException {
        String slot = write(size, perTransaction);
        // On two cores, one round is too short for the JIT compilers of the worker and the broker.
        drain(Source.WALNOTIFY, "pgoutput", slot);
        drain(Source.DEBEZIUM, "pgoutput", slot);
        List<Method.Trial<Measured>> contenders = new ArrayList<>(SOURCES.stream()
                .<Method.Trial<Measured>>map(source -> () -> drain(source, "pgoutput", slot))
                .toList());
        if (Sandbox.hasModule(stage.primary.major())) {
            contenders.add(() -> drain(Source.WALNOTIFY, ServerModule.PLUGIN, slot));
        }
        List<List<Measured>> runs = stage.method.inTurn(contenders);
        List<Sample> rates = runs.stream()
                .map(each -> Sample.of(each, run -> run.rate().median()))
                .toList();
        report.add(new Row(workload, "records/s", Source.DEBEZIUM.label, rates.get(1), rates.get(0), true));
        report.add(new Row(workload, "records/s", Source.DEBEZIUM_DEFAULTS.label, rates.get(2), rates.get(0), false));
        int last = stage.method.runs() - 1;
        report.addCosts(workload + ", " + Source.DEBEZIUM.label, runs.get(1).get(last));
        report.addCosts(workload, runs.get(0).get(last));
        if (runs.size() > SOURCES.size()) {
            report.add(new Row(
                    workload + ", the module's plugin",
                    "records/s",
                    Source.DEBEZIUM.label,
                    rates.get(1),
                    rates.get(3),
                    true));
            report.addCosts(workload + ", the module's plugin", runs.get(3).get(last));
        }
    }

    /** Returns a slot that stands before the backlog. */
    private String write(int size, int perTransaction) {
        String slot = connect.newSlot();
        written = size;
        stage.execute(
                "SET synchronous_commit = off",
                """
                DO $$BEGIN
                    FOR i IN 0 .. %s - 1 LOOP
                        INSERT INTO events (channel, payload) VALUES ('c', %s);
                        PERFORM walnotify.notify('c', %2$s);
                        IF (i + 1) %% %3$s = 0 THEN COMMIT; END IF;
                    END LOOP;
                END$$""".formatted(size, Stamp.SQL, perTransaction),
                "VACUUM ANALYZE events",
                "CHECKPOINT");
        return slot;
    }

    private Measured drain(Source source, String plugin, String slot) throws IOException {
        Ledger ledger = new Ledger(1);
        Measured measured;
        try (Connect.Deployment deployment = connect.deploy(source, connect.copyOf(slot, plugin))) {
            long start = System.nanoTime();
            Receiver receiver = deployment.consume(ledger);
            CpuMeter cpu = new CpuMeter(stage);
            stage.execute(
                    "SELECT walnotify.notify('c', " + Stamp.SQL + ") FROM (VALUES (" + written++ + ")) AS last (i)");
            receiver.await(written);
            measured = new Measured(
                    new Sample(List.of(written * 1e9 / (System.nanoTime() - start))), cpu.microsPer(written));
        }
        ledger.requireAll(0, written);
        return measured;
    }
}
