package io.walnotify.connect;

import javax.management.MalformedObjectNameException;
import javax.management.ObjectName;

/**
 * A running task's figures, counted from its start. They are plain JMX, since Connect's own metrics for plugins need a
 * 4.1 worker. docs/metrics.md says what each means.
 */
public interface TaskMetricsMXBean {
    /** {@code io.walnotify:type=source-task,connector=NAME}, with the name in quotes unless it is a plain one. */
    static ObjectName nameOf(String connector) {
        try {
            return new ObjectName("io.walnotify:type=source-task,connector="
                    + (connector.matches("[\\w.-]+") ? connector : ObjectName.quote(connector)));
        } catch (MalformedObjectNameException e) {
            throw new IllegalStateException("A quoted value is always well formed", e);
        }
    }

    boolean isConnected();

    long getReconnects();

    long getNotifications();

    long getRejections();

    long getLagBytes();

    double getLagSeconds();

    double getStallSeconds();

    double getDecodingDelaySeconds();

    long getStartTimeSeconds();

    int getUnacknowledgedRecords();
}
