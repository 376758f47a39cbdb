package io.walnotify.sandbox;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The properties of a worker that is alone in its cluster and quick to recover. */
final class WorkerSettings {
    private static final String STRINGS = "org.apache.kafka.connect.storage.StringConverter";

    private WorkerSettings() {}

    static Map<String, String> of(String group, String url, Kafka kafka, Path plugins, ConnectWorker.Options options) {
        var settings = new HashMap<String, String>();
        settings.put("bootstrap.servers", kafka.bootstrapServers());
        settings.put("listeners", url);
        settings.put("plugin.path", plugins.toString());
        settings.put("plugin.discovery", "service_load");
        settings.put("key.converter", STRINGS);
        settings.put("value.converter", STRINGS);
        settings.put("exactly.once.source.support", options.exactlyOnce() ? "enabled" : "disabled");
        settings.put("offset.flush.interval.ms", "1000");

        settings.put("group.id", group);
        for (String store : new String[] {"config", "offset", "status"}) {
            settings.put(store + ".storage.topic", group + "-" + store);
            settings.put(store + ".storage.replication.factor", "1");
        }
        settings.put("offset.storage.partitions", "1");
        settings.put("status.storage.partitions", "1");

        // A killed worker holds its tasks until its session expires, which is about as long as a start takes.
        settings.put("session.timeout.ms", "6000");
        settings.put("heartbeat.interval.ms", "1000");
        settings.put("scheduled.rebalance.max.delay.ms", "0");

        settings.putAll(options.settings());
        return settings;
    }
}
