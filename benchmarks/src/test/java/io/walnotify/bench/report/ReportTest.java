package io.walnotify.bench.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReportTest {
    @Test
    void aRowShowsMediansSpreadsAndTheirRatio() {
        Report report = new Report(new PrintWriter(new StringWriter()));
        Sample peer = new Sample(List.of(3000.0, 1000.0, 2000.0));
        Sample product = new Sample(List.of(12_345.0, 3000.0, 5000.0));
        report.add(new Row("a", "tps", "stock", peer, product, true));
        report.add(new Row("b", "ms", "stock", peer, product, true));

        assertThat(report.markdown())
                .contains(
                        "| a | tps | stock | 2,000 (1,000–3,000) | 5,000 (3,000–12,300) | 2.5 |",
                        "| b | ms | stock | 2,000 (1,000–3,000) | 5,000 (3,000–12,300) | 2.5 |");
        assertThat(report.svg()).contains(">2.5×<", ">0.4×<");
    }
}
