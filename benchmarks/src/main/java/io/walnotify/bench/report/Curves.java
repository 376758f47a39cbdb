package io.walnotify.bench.report;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Draws rates against the number of writers, with both scales logarithmic. Curves come in threes that share a line style. */
final class Curves {
    private static final List<String> COLOURS = List.of("#999999", "#d9822b", "#336791");
    private static final int LEFT = 70;
    private static final int BOTTOM = 400;
    private static final int PER_DOUBLING = 62;
    private static final int PER_DECADE = 130;
    private static final int LOWEST_RATE = 100;

    private Curves() {}

    static String of(Map<String, Map<Integer, Sample>> curves) {
        StringBuilder svg = new StringBuilder(Chart.start(BOTTOM + 50, "Commits a second, by the number of writers"));
        for (int writers = 1; writers <= 256; writers *= 2) {
            svg.append(Chart.text(x(writers), BOTTOM + 20, "middle", Integer.toString(writers)));
        }
        for (int rate : new int[] {100, 300, 1000, 3000, 10_000, 30_000}) {
            svg.append("<path d=\"M%s %sH%s\" stroke=\"#ddd\"/>%n".formatted(LEFT, y(rate), x(256)));
            svg.append(Chart.text(LEFT - 8, y(rate) + 4, "end", Sample.figure(rate)));
        }
        int index = 0;
        for (var curve : curves.entrySet()) {
            String style = "fill=\"none\" stroke=\"%s\" stroke-width=\"2\" stroke-dasharray=\"%s\""
                    .formatted(COLOURS.get(index % COLOURS.size()), index < COLOURS.size() ? "none" : "6 4");
            String points = curve.getValue().entrySet().stream()
                    .map(point -> x(point.getKey()) + "," + y(point.getValue().median()))
                    .collect(Collectors.joining(" "));
            int legend = 90 + 24 * index++;
            svg.append("<polyline points=\"%s\" %s/>%n<path d=\"M%s %sh30\" %s/>%n"
                    .formatted(points, style, x(256) + 20, legend, style));
            svg.append(Chart.text(x(256) + 58, legend + 4, "start", curve.getKey()));
        }
        return svg.append("</svg>\n").toString();
    }

    private static long x(int writers) {
        return Math.round(LEFT + PER_DOUBLING * Math.log(writers) / Math.log(2));
    }

    private static int y(double rate) {
        return (int) Math.round(BOTTOM - PER_DECADE * Math.log10(Math.max(1, rate / LOWEST_RATE)));
    }
}
