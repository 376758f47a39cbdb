package io.walnotify.bench.report;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Collects results, and shows each as it comes. */
public final class Report {
    private static final List<String> PARTS =
            List.of("Primary", "Standby", "Decoding", "Gateway", "Worker", "Broker", "Clients");

    private final PrintWriter progress;
    private final List<Row> rows = new ArrayList<>();
    private final List<String> figures = new ArrayList<>();
    private final List<String> costs = new ArrayList<>();
    private final Map<String, Map<Integer, Sample>> curves = new LinkedHashMap<>();

    public Report(PrintWriter progress) {
        this.progress = progress;
    }

    public void add(Row row) {
        rows.add(row);
        progress.println(line(row));
    }

    /** Adds a figure that has no peer. */
    public void add(String what, Sample sample) {
        figures.add("| " + what + " | " + sample + " |");
        progress.println(figures.get(figures.size() - 1));
    }

    /** Adds the processor time that each part took for each notification. */
    public void addCosts(String workload, Measured measured) {
        costs.add(PARTS.stream()
                .map(part -> Optional.ofNullable(measured.cpu().get(part))
                        .map(Sample::figure)
                        .orElse(""))
                .collect(Collectors.joining(" | ", "| " + workload + " | ", " |")));
        progress.println(costs.get(costs.size() - 1));
    }

    /** Adds a point to a curve of the rate against the number of writers. */
    public void addPoint(String curve, int writers, Sample rate) {
        curves.computeIfAbsent(curve, first -> new TreeMap<>()).put(writers, rate);
        progress.println(curve + ", " + writers + " writers: " + rate);
    }

    /** A chart of those curves, if there are any. */
    public Optional<String> curvesSvg() {
        return curves.isEmpty() ? Optional.empty() : Optional.of(Curves.of(curves));
    }

    public String markdown() {
        List<String> lines = new ArrayList<>();
        if (!rows.isEmpty()) {
            lines.addAll(List.of(
                    "| Workload | Unit | Peer | Its result | walnotify | Ratio |", "|---|---|---|--:|--:|--:|"));
            rows.forEach(row -> lines.add(line(row)));
            lines.add("");
        }
        if (!figures.isEmpty()) {
            lines.addAll(List.of("| Measure | walnotify |", "|---|--:|"));
            lines.addAll(figures);
            lines.add("");
        }
        if (!costs.isEmpty()) {
            lines.addAll(List.of(
                    "| µs of processor time for each notification | " + String.join(" | ", PARTS) + " |",
                    "|---|" + "--:|".repeat(PARTS.size())));
            lines.addAll(costs);
        }
        return String.join("\n", lines).strip() + '\n';
    }

    /** A chart of the main comparisons. */
    public String svg() {
        return Chart.of(rows.stream().filter(Row::charted).toList());
    }

    private static String line(Row row) {
        return "| %s | %s | %s | %s | %s | %s |"
                .formatted(
                        row.workload(),
                        row.unit(),
                        row.peerName(),
                        row.peer(),
                        row.product(),
                        Sample.figure(row.ratio()));
    }
}
