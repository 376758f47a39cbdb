package io.walnotify.bench.report;

import java.util.List;

/** Draws how many times better than its peer each result is, as bars on a logarithmic scale. */
final class Chart {
    private static final int WIDTH = 1000;
    private static final int ROW = 26;
    private static final int TOP = 60;

    /** Where a ratio of one stands, and the pixels for each doubling. */
    private static final int ORIGIN = 640;

    private static final int DOUBLING = 48;

    private Chart() {}

    static String of(List<Row> rows) {
        int bottom = TOP + ROW * rows.size();
        StringBuilder svg = new StringBuilder(start(bottom + 12, "Times better than the peer"));
        for (double times = 0.5; times <= 64; times *= 2) {
            svg.append("<path d=\"M%s %sV%s\" stroke=\"%s\"/>%n"
                    .formatted(x(times), TOP - 6, bottom, times == 1 ? "#666" : "#ddd"));
            svg.append(text(x(times), TOP - 12, "middle", Sample.figure(times) + "×"));
        }
        for (int i = 0; i < rows.size(); i++) {
            bar(rows.get(i), TOP + ROW * i, svg);
        }
        return svg.append("</svg>\n").toString();
    }

    static String start(int height, String title) {
        return """
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %s %s" font-family="sans-serif" font-size="12">
                <rect width="100%%" height="100%%" fill="white"/>
                <text x="12" y="24" font-size="15">%s</text>
                """.formatted(WIDTH, height, title);
    }

    private static void bar(Row row, int y, StringBuilder svg) {
        double times = row.advantage();
        svg.append(text(x(0.5) - 12, y + 16, "end", row.workload() + ", against " + row.peerName()));
        svg.append("<path d=\"M%s %sH%s\" stroke=\"%s\" stroke-width=\"16\"/>%n"
                .formatted(ORIGIN, y + 12, x(times), times >= 1 ? "#336791" : "#d9822b"));
        svg.append(text(x(Math.max(1, times)) + 6, y + 16, "start", Sample.figure(times) + "×"));
    }

    private static long x(double times) {
        return Math.round(ORIGIN + DOUBLING * Math.log(Math.min(90, Math.max(0.4, times))) / Math.log(2));
    }

    static String text(long x, int y, String anchor, String text) {
        return "<text x=\"%s\" y=\"%s\" text-anchor=\"%s\">%s</text>%n"
                .formatted(
                        x,
                        y,
                        anchor,
                        text.replace("`", "").replace("&", "&amp;").replace("<", "&lt;"));
    }
}
