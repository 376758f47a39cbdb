package io.walnotify.tools.worker;

import io.walnotify.connect.TaskMetricsMXBean;
import io.walnotify.replay.StreamStatus;
import java.lang.management.ManagementFactory;
import java.lang.reflect.UndeclaredThrowableException;
import java.time.Duration;
import javax.management.JMX;

/** The figures of the connector's task at one moment. All are zero while no task is running. */
public record TaskStatus(
        StreamStatus stream, Duration decodingDelay, long notifications, long rejections, int unacknowledgedRecords) {
    private static final TaskStatus NO_TASK =
            new TaskStatus(new StreamStatus(false, 0, 0, Duration.ZERO, Duration.ZERO), Duration.ZERO, 0, 0, 0);

    /** The engine does not expose the task that it runs, so the figures come from the task's MXBean. */
    static TaskStatus read(String connector) {
        TaskMetricsMXBean task = JMX.newMXBeanProxy(
                ManagementFactory.getPlatformMBeanServer(),
                TaskMetricsMXBean.nameOf(connector),
                TaskMetricsMXBean.class);
        try {
            return new TaskStatus(
                    new StreamStatus(
                            task.isConnected(),
                            task.getReconnects(),
                            task.getLagBytes(),
                            duration(task.getLagSeconds()),
                            duration(task.getStallSeconds())),
                    duration(task.getDecodingDelaySeconds()),
                    task.getNotifications(),
                    task.getRejections(),
                    task.getUnacknowledgedRecords());
        } catch (UndeclaredThrowableException notRegistered) {
            return NO_TASK;
        }
    }

    private static Duration duration(double seconds) {
        return Duration.ofMillis(Math.round(seconds * 1000));
    }
}
