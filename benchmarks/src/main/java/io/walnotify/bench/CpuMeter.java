package io.walnotify.bench;

import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The processor time that each part of the system takes from now on. Processes that start later are not counted. */
final class CpuMeter {
    private record Reading(String part, ProcessHandle process, Duration before) {}

    private final List<Reading> readings = new ArrayList<>();

    CpuMeter(Stage stage) {
        Set<Long> decoding = new HashSet<>();
        for (Postgres server : stage.servers()) {
            String pids = server.query(
                    Stage.DATABASE,
                    "SELECT string_agg(active_pid::text, ' ') FROM pg_replication_slots WHERE slot_type = 'logical'");
            Stream.ofNullable(pids)
                    .flatMap(Pattern.compile(" ")::splitAsStream)
                    .map(Long::valueOf)
                    .forEach(decoding::add);
        }
        stage.parts()
                .forEach((part, pid) -> ProcessHandle.of(pid).stream()
                        .flatMap(root -> Stream.concat(Stream.of(root), root.descendants()))
                        .forEach(process -> add(decoding.contains(process.pid()) ? "Decoding" : part, process)));
        add("Clients", ProcessHandle.current());
    }

    private void add(String part, ProcessHandle process) {
        process.info().totalCpuDuration().ifPresent(before -> readings.add(new Reading(part, process, before)));
    }

    /** Each part's microseconds so far, divided by a count. */
    Map<String, Double> microsPer(long count) {
        return readings.stream()
                .collect(Collectors.groupingBy(
                        Reading::part,
                        Collectors.summingDouble(reading -> reading.process()
                                        .info()
                                        .totalCpuDuration()
                                        .orElse(reading.before())
                                        .minus(reading.before())
                                        .toNanos()
                                / 1e3
                                / count)));
    }
}
