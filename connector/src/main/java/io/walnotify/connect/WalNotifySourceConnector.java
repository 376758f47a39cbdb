package io.walnotify.connect;

import static java.util.Objects.requireNonNullElse;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.Config;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.source.ConnectorTransactionBoundaries;
import org.apache.kafka.connect.source.ExactlyOnceSupport;
import org.apache.kafka.connect.source.SourceConnector;
import org.jspecify.annotations.Nullable;

/** Publishes a database's notifications to a Kafka topic per channel. Commit order is one sequence, so it runs one task. */
public final class WalNotifySourceConnector extends SourceConnector {
    /**
     * A host that converts records itself names its value converter under this key, since debezium-embedded overwrites
     * {@code value.converter}. Which records are too large depends on it.
     */
    public static final String HOST_VALUE_CONVERTER = "host.value.converter";

    static final String VERSION =
            requireNonNullElse(WalNotifySourceConnector.class.getPackage().getImplementationVersion(), "unpackaged");

    private Map<String, String> properties = Map.of();

    @Override
    public String version() {
        return VERSION;
    }

    @Override
    public ConfigDef config() {
        return SettingDefinitions.all();
    }

    @Override
    public Config validate(Map<String, String> config) {
        return ConfigValidator.validate(config);
    }

    @Override
    public void start(Map<String, String> config) {
        properties = new HashMap<>(config);
    }

    @Override
    public Class<? extends Task> taskClass() {
        return WalNotifySourceTask.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int maxTasks) {
        return List.of(properties);
    }

    @Override
    public ExactlyOnceSupport exactlyOnceSupport(Map<String, String> config) {
        return ExactlyOnceSupport.SUPPORTED;
    }

    @Override
    public ConnectorTransactionBoundaries canDefineTransactionBoundaries(Map<String, String> config) {
        return ConnectorTransactionBoundaries.SUPPORTED;
    }

    /** Checks the form only. Whether the server can go on from an offset is checked when the task takes the slot. */
    @Override
    public boolean alterOffsets(Map<String, String> config, Map<Map<String, ?>, @Nullable Map<String, ?>> offsets) {
        offsets.forEach((partition, offset) -> {
            if (offset != null) {
                Offsets.requirePartition(partition);
                Offsets.resumeAfter(offset);
                Offsets.topics(offset);
            }
        });
        return true;
    }

    @Override
    public void stop() {}
}
