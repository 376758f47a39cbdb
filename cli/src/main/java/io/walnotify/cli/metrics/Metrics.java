package io.walnotify.cli.metrics;

import io.prometheus.metrics.model.registry.Collector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.DoubleSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/**
 * A command's figures, and the conditions of its health. Each is read when it is asked for, on the endpoint's threads.
 * docs/metrics.md lists them all.
 */
public final class Metrics {
    private record Condition(BooleanSupplier isMet, String problem) {}

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final List<Condition> conditions = new CopyOnWriteArrayList<>();
    private volatile Function<String, List<String>> databaseProblems = any -> healthProblems();

    /** An alert needs the start time in order to see a count that was made before the first scrape. */
    public Metrics() {
        long start = Instant.now().getEpochSecond();
        gauge("walnotify_start_time_seconds", "When the command started, and its counters with it.", () ->
                (double) start);
    }

    /** The connection to PostgreSQL, without which the command is unhealthy. */
    public Metrics connection(BooleanSupplier connected, LongSupplier reconnects) {
        return healthyWhile(connected, "not connected to PostgreSQL")
                .gauge(
                        "walnotify_connected",
                        "1 while connected to PostgreSQL, else 0.",
                        () -> connected.getAsBoolean() ? 1 : 0)
                .counter("walnotify_reconnects_total", "Connections to PostgreSQL that were lost.", reconnects);
    }

    /** The connection and the lag of a command that reads the WAL. */
    public Metrics stream(Supplier<StreamStatus> status, Supplier<Duration> decodingDelay) {
        return connection(() -> status.get().connected(), () -> status.get().reconnects())
                .gauge(
                        "walnotify_decoding_delay_seconds",
                        "How long the server has been decoding a bulk write, while later commits wait.",
                        () -> decodingDelay.get().toMillis() / 1e3)
                .gauge(
                        "walnotify_lag_bytes",
                        "WAL that has yet to be read.",
                        () -> status.get().lagBytes())
                .gauge(
                        "walnotify_lag_seconds",
                        "The age of the oldest commit that has yet to be delivered.",
                        () -> status.get().lag().toMillis() / 1e3)
                .gauge(
                        "walnotify_stall_seconds",
                        "How long the next commit has waited to be visible on some server.",
                        () -> status.get().stall().toMillis() / 1e3);
    }

    public Metrics notifications(LongSupplier count) {
        return counter("walnotify_notifications_total", "Notifications passed on.", count);
    }

    public Metrics rejections(LongSupplier count) {
        return counter("walnotify_rejections_total", "Records that could not be passed on as notifications.", count);
    }

    /** While the condition does not hold, /health fails and says {@code problem}. */
    public Metrics healthyWhile(BooleanSupplier condition, String problem) {
        conditions.add(new Condition(condition, problem));
        return this;
    }

    public Metrics gauge(String name, String help, DoubleSupplier value) {
        return register(() -> GaugeSnapshot.builder()
                .name(name)
                .help(help)
                .dataPoint(GaugeDataPointSnapshot.builder()
                        .value(value.getAsDouble())
                        .build())
                .build());
    }

    /** A count that never falls. Its name ends with {@code _total}. */
    public Metrics counter(String name, String help, LongSupplier value) {
        return register(() -> family(name, help)
                .dataPoint(count(Labels.EMPTY, value.getAsLong()))
                .build());
    }

    /** A counter for each constant, which is the label's value in lower case. */
    public <E extends Enum<E>> Metrics counters(
            String name, String help, String label, Class<E> type, ToLongFunction<E> value) {
        Map<String, E> constants = EnumSet.allOf(type).stream()
                .collect(Collectors.toMap(constant -> constant.name().toLowerCase(Locale.ROOT), constant -> constant));
        return counters(name, help, label, () -> constants, value);
    }

    /** A gauge for each key of a map, which is the label's value. */
    public <T> Metrics gauges(
            String name, String help, String label, Supplier<Map<String, T>> subjects, ToDoubleFunction<T> value) {
        return register(() -> {
            GaugeSnapshot.Builder family = GaugeSnapshot.builder().name(name).help(help);
            subjects.get()
                    .forEach((key, subject) -> family.dataPoint(GaugeDataPointSnapshot.builder()
                            .labels(Labels.of(label, key))
                            .value(value.applyAsDouble(subject))
                            .build()));
            return family.build();
        });
    }

    /** The same for a counter. */
    public <T> Metrics counters(
            String name, String help, String label, Supplier<Map<String, T>> subjects, ToLongFunction<T> value) {
        return register(() -> {
            CounterSnapshot.Builder family = family(name, help);
            subjects.get()
                    .forEach((key, subject) ->
                            family.dataPoint(count(Labels.of(label, key), value.applyAsLong(subject))));
            return family.build();
        });
    }

    /** {@code problems} gives the answer to {@code /health?database=NAME}. */
    public Metrics healthOfDatabases(Function<String, List<String>> problems) {
        databaseProblems = problems;
        return this;
    }

    List<String> healthProblems(String database) {
        return databaseProblems.apply(database);
    }

    PrometheusRegistry registry() {
        return registry;
    }

    /** Empty while the command is healthy. */
    List<String> healthProblems() {
        return conditions.stream()
                .filter(condition -> !condition.isMet().getAsBoolean())
                .map(Condition::problem)
                .toList();
    }

    private Metrics register(Collector collector) {
        registry.register(collector);
        return this;
    }

    /** The exporter adds the suffix. */
    private static CounterSnapshot.Builder family(String name, String help) {
        return CounterSnapshot.builder().name(name.replaceFirst("_total$", "")).help(help);
    }

    private static CounterDataPointSnapshot count(Labels labels, long value) {
        return CounterDataPointSnapshot.builder()
                .labels(labels)
                .value((double) value)
                .build();
    }
}
