package io.walnotify.cli.run;

import io.walnotify.cli.metrics.Metrics;
import io.walnotify.connect.TaskMetricsMXBean;
import io.walnotify.replay.StreamStatus;
import java.lang.management.ManagementFactory;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import java.util.function.Supplier;
import javax.management.JMX;

/** Exports the hosted task's MXBean. Every figure is zero while there is no task. */
final class TaskFigures {
    private final TaskMetricsMXBean task;

    TaskFigures(String connector) {
        task = JMX.newMXBeanProxy(
                ManagementFactory.getPlatformMBeanServer(),
                TaskMetricsMXBean.nameOf(connector),
                TaskMetricsMXBean.class);
    }

    Metrics metrics() {
        StreamStatus none = new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO);
        return new Metrics()
                .stream(() -> read(this::status, none))
                        .notifications(() -> read(task::getNotifications, 0L))
                        .rejections(() -> read(task::getRejections, 0L))
                        .gauge(
                                "walnotify_unacknowledged_records",
                                "Records on their way to Kafka.",
                                () -> read(task::getUnacknowledgedRecords, 0));
    }

    private StreamStatus status() {
        return new StreamStatus(
                task.isConnected(),
                task.getReconnects(),
                task.getLagBytes(),
                duration(task.getLagSeconds()),
                duration(task.getStallSeconds()));
    }

    private static Duration duration(double seconds) {
        return Duration.ofMillis(Math.round(seconds * 1000));
    }

    private static <T> T read(Supplier<T> figure, T otherwise) {
        try {
            return figure.get();
        } catch (UndeclaredThrowableException notRegistered) {
            return otherwise;
        }
    }
}
