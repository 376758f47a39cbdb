package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Listeners.Match;
import io.walnotify.bench.load.Listeners.Shape;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.ToDoubleFunction;

/** What a gateway takes for ten times as many of each thing. Every size is measured once, on a gateway of its own. */
final class Tenfold {
    private static final int NOTIFICATIONS = 100;

    /** Sets up so many of a thing. The first listeners that it returns are then notified. */
    @FunctionalInterface
    private interface SetUp {
        List<Listeners> of(int count, Endpoint gateway) throws IOException;
    }

    private record Run(double seconds, double megabytes, double millisForNotification) {}

    private final Stage stage;
    private final Report report;

    private Tenfold(Stage stage, Report report) {
        this.stage = stage;
        this.report = report;
    }

    static void run(Stage stage, Report report) throws IOException {
        Tenfold suite = new Tenfold(stage, report);
        suite.compare(
                "listeners",
                1000,
                (count, at) -> List.of(new Listeners(at, new Shape(1, count, false, 0))),
                "--listen-only");
        suite.compare(
                "channels",
                100_000,
                (count, at) -> List.of(new Listeners(at, new Shape(1, 100, false, count / 100 - 1))),
                "--listen-only");
        suite.compare(
                "subscriptions",
                1000,
                (count, at) -> List.of(new Listeners(at, new Shape(1, count, false, 0, Match.SUBSCRIBED))),
                "--listen-only",
                "--slot=tenfold",
                "--history=1min");
        for (int i = 1; i < 200; i++) {
            stage.execute("CREATE DATABASE tenant" + i);
        }
        suite.compare("databases", 20, Tenfold::inDatabases, "--listen-only", "--hear=both");
        stage.execute("CREATE ROLE tenant LOGIN PASSWORD '" + Postgres.PASSWORD + "'");
        suite.compare("rules", 10_000, suite::underRules, "--listen-only");
    }

    private static List<Listeners> inDatabases(int count, Endpoint gateway) throws IOException {
        List<Listeners> all = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            all.add(new Listeners(i == 0 ? gateway : gateway.in("tenant" + i), new Shape(1, 10, false, 0)));
        }
        return all;
    }

    /** The second run adds to the rules of the first. */
    private List<Listeners> underRules(int count, Endpoint gateway) throws IOException {
        stage.execute(
                "SELECT walnotify.protect_channels('c*'), walnotify.grant_listen('c*', 'tenant')",
                "SELECT count(walnotify.protect_channels('c' || i || '_*')), count(walnotify.grant_listen('c' || i || '_*', 'tenant')) FROM generate_series(2, "
                        + count / 2 + ") AS i");
        Endpoint tenant = Endpoint.of(stage.primary, Stage.DATABASE, "tenant").at(gateway.port());
        stage.standby();
        return List.of(new Listeners(tenant, new Shape(1, 100, false, 0)));
    }

    private void compare(String things, int usual, SetUp setUp, String... options) throws IOException {
        Run small = measure(usual, setUp, options);
        Run large = measure(10 * usual, setUp, options);
        String name = String.format(Locale.ROOT, "%,d %s, ", 10 * usual, things);
        add(name + "setting up", "s", small, large, Run::seconds);
        add(name + "heap", "MB", small, large, Run::megabytes);
        add(name + "processor time for a notification", "ms", small, large, Run::millisForNotification);
    }

    private void add(String workload, String unit, Run small, Run large, ToDoubleFunction<Run> figure) {
        report.add(new Row(
                workload,
                unit,
                "a tenth as many",
                Sample.of(List.of(small), figure),
                Sample.of(List.of(large), figure),
                false));
    }

    private Run measure(int count, SetUp setUp, String... options) throws IOException {
        try (Stage.Gateway gateway = stage.gatewayWith("-Xmx3g", options);
                Writers writer = new Writers(stage.endpoint, 1, Stage.withInsert(Stage.WAL), any -> "c")) {
            long heapBefore = stage.heapInUse(gateway);
            long start = System.nanoTime();
            List<Listeners> all = setUp.of(count, gateway.endpoint());
            double seconds = (System.nanoTime() - start) / 1e9;
            double megabytes = (stage.heapInUse(gateway) - heapBefore) / 1e6;
            notifyOneByOne(writer, all.get(0));
            CpuMeter cpu = new CpuMeter(stage);
            notifyOneByOne(writer, all.get(0));
            double millis = requireNonNull(cpu.microsPer(NOTIFICATIONS).get("Gateway")) / 1000;
            for (Listeners each : all) {
                each.close();
            }
            return new Run(seconds, megabytes, millis);
        }
    }

    private static void notifyOneByOne(Writers writer, Listeners listeners) throws IOException {
        for (int i = 0; i < NOTIFICATIONS; i++) {
            writer.sendOne(System.nanoTime());
            listeners.awaitAll(writer);
        }
    }
}
