package io.walnotify.bench.report;

import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;

/** Collects results, and shows each as it comes. */
public final class Report {
    private final PrintWriter progress;
    private final List<Row> rows = new ArrayList<>();
    private final List<String> figures = new ArrayList<>();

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
