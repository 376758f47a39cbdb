package io.walnotify.bench;

import static java.util.Objects.requireNonNull;

import io.walnotify.bench.load.Endpoint;
import io.walnotify.bench.load.Listeners;
import io.walnotify.bench.load.Listeners.Shape;
import io.walnotify.bench.load.Writers;
import io.walnotify.bench.report.Report;
import io.walnotify.bench.report.Row;
import io.walnotify.bench.report.Sample;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** What many databases, patterns and rules cost a gateway. */
final class Tenants {
    private static final int DATABASES = 200;
    private static final Shape IN_EACH = new Shape(1, 10, false, 0);

    /** Twice the time in which the gateway looks at every database. */
    private static final Duration IDLE = Duration.ofSeconds(20);

    private Tenants() {}

    static void databases(Stage stage, Report report) throws IOException {
        List<String> names =
                IntStream.range(0, DATABASES).mapToObj(i -> "tenant" + i).toList();
        names.forEach(name -> stage.execute("CREATE DATABASE " + name));
        String subject = DATABASES + " databases with ten listeners each, in a 256 MB heap: ";
        List<Listeners> all = new ArrayList<>();
        try (Stage.Gateway gateway = stage.startGateway(
                stage.primary, "-Xmx256m -XX:+ExitOnOutOfMemoryError", "--hear=both", "--listen-only")) {
            for (String name : names) {
                all.add(new Listeners(gateway.endpoint().in(name), IN_EACH));
            }
            for (int i = 0; i < DATABASES; i++) {
                try (Writers writer =
                        new Writers(stage.endpoint.in(names.get(i)), 1, Stage.STOCK, IN_EACH::channelOf)) {
                    while (writer.sent() < 2000) {
                        writer.flood(Duration.ofMillis(20));
                    }
                    all.get(i).awaitAll(writer);
                }
            }
            idle(stage);
            List<Map<String, Double>> percents = stage.method.repeat(() -> idle(stage));
            for (String part : List.of("Gateway", "Primary")) {
                report.add(
                        subject + "percent of a core that the idle " + part.toLowerCase(Locale.ROOT) + " takes",
                        Sample.of(percents, each -> each.getOrDefault(part, 0.0)));
            }
            report.add(
                    subject + "server connections to them",
                    stage.method.sample(
                            () -> Double.valueOf(
                                    requireNonNull(
                                            stage.primary.query(
                                                    Stage.DATABASE,
                                                    "SELECT count(*) FROM pg_stat_activity WHERE datname LIKE 'tenant%' AND usename IS NOT NULL")))));
            for (Listeners listeners : all) {
                listeners.close();
            }
        }
    }

    /** Each part's percent of a core. */
    private static Map<String, Double> idle(Stage stage) {
        CpuMeter cpu = new CpuMeter(stage);
        LockSupport.parkNanos(IDLE.toNanos());
        return cpu.microsPer(IDLE.toNanos() / 100_000);
    }

    static void patternsAndRules(Stage stage, Report report) throws IOException {
        stage.execute("CREATE ROLE tenant LOGIN PASSWORD '" + Postgres.PASSWORD + "'");
        try (Stage.Gateway gateway = stage.gateway()) {
            Endpoint tenant = Endpoint.of(stage.primary, Stage.DATABASE, "tenant")
                    .at(gateway.endpoint().port());
            FanOut.warmUp(stage, gateway, Stage.WAL);
            Map<String, Sample> open = new LinkedHashMap<>();
            Map<String, Shape> shapes = new LinkedHashMap<>();
            for (boolean channelEach : List.of(false, true)) {
                String name = "100 writers, 100 listeners, " + (channelEach ? "a channel each" : "one channel");
                Shape exact = new Shape(100, 100, channelEach, 999);
                Shape prefixes = new Shape(100, 100, channelEach, 999, Listeners.Match.PREFIX);
                Sample byName = FanOut.deliveries(stage, tenant, exact, Stage.WAL);
                open.put(name, FanOut.deliveries(stage, tenant, prefixes, Stage.WAL));
                shapes.put(name, prefixes);
                report.add(new Row(
                        name + ", 100,000 prefix patterns",
                        "deliveries/s",
                        "exact names",
                        byName,
                        requireNonNull(open.get(name)),
                        false));
            }
            stage.execute(
                    "SELECT walnotify.protect_channels('c*'), walnotify.grant_listen('c*', 'tenant')",
                    "SELECT count(walnotify.protect_channels('c' || i || '_*')), count(walnotify.grant_listen('c' || i || '_*', 'tenant')) FROM generate_series(1, 4999) AS i");
            for (Map.Entry<String, Shape> each : shapes.entrySet()) {
                Sample ruled = FanOut.deliveries(stage, tenant, each.getValue(), Stage.WAL);
                report.add(new Row(
                        each.getKey() + ", the same under 10,000 rules",
                        "deliveries/s",
                        "no rules",
                        requireNonNull(open.get(each.getKey())),
                        ruled,
                        false));
            }
        }
    }
}
