package io.walnotify.connect;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.replay.StreamStatus;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.kafka.connect.source.SourceRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TaskMetricsTest {
    private final MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    private Instant now = Instant.ofEpochSecond(100);

    @Test
    void lagIsTheAgeOfTheOldestBatchThatKafkaHasNotAcknowledged() {
        TaskMetrics metrics = metrics("lag", 0);
        metrics.sent(List.of(committedAt(90), committedAt(91)));
        metrics.sent(List.of(committedAt(95)));
        now = now.plusMillis(500);

        List<Double> lags = new ArrayList<>();
        for (int left = 3; left > 0; left--) {
            assertThat(metrics.getUnacknowledgedRecords()).isEqualTo(left);
            metrics.acknowledged(committedAt(90));
            lags.add(metrics.getLagSeconds());
        }
        assertThat(lags).containsExactly(10.5, 5.5, 2.0);
    }

    @Test
    void aWaitForATopicsLimitsIsLagToo() {
        TaskMetrics metrics = metrics("held", 0);
        metrics.holding(now.minusSeconds(30));
        assertThat(metrics.getLagSeconds()).isEqualTo(30);
        metrics.holding(null);
        assertThat(metrics.getLagSeconds()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"plain", "a,b=c:*?\"\n"})
    void aTaskThatStopsLateLeavesItsSuccessorRegistered(String connector) throws JMException {
        ObjectName name = TaskMetricsMXBean.nameOf(connector);
        TaskMetrics old = metrics(connector, 1);
        TaskMetrics successor = metrics(connector, 2);
        old.register();
        successor.register();

        old.unregister();
        assertThat(server.getAttribute(name, "Reconnects")).isEqualTo(2L);
        successor.unregister();
        assertThat(server.isRegistered(name)).isFalse();
    }

    private TaskMetrics metrics(String connector, long reconnects) {
        return new TaskMetrics(
                connector,
                () -> new StreamStatus(true, reconnects, 0, Duration.ofSeconds(2), Duration.ZERO),
                () -> Duration.ZERO,
                () -> now);
    }

    private static SourceRecord committedAt(long second) {
        return new SourceRecord(Map.of(), Map.of(), "topic", null, null, null, null, "", second * 1000);
    }
}
