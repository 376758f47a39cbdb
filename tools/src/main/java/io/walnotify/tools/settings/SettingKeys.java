package io.walnotify.tools.settings;

import io.walnotify.Printable;
import io.walnotify.connect.WalNotifySourceConnector;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;

/** The keys that the settings may have. Connect ignores any other, so that a mistyped filter publishes everything. */
final class SettingKeys {
    static final String PRODUCER = "producer.override.";
    static final String ADMIN = "admin.override.";
    static final ConfigDef CONNECTOR = new WalNotifySourceConnector().config();

    private static final List<String> EMBEDDED_WORKER = List.of(
            "name",
            "connector.class",
            "tasks.max",
            "key.converter",
            "value.converter",
            "header.converter",
            "key.converter.schemas.enable",
            "value.converter.schemas.enable",
            "transforms",
            "predicates",
            "topic.creation.groups",
            "topic.creation.default.partitions",
            "topic.creation.default.replication.factor",
            "offset.storage.topic",
            "offset.storage.replication.factor",
            "offset.flush.interval.ms");

    /** A connector's JSON may have these. Only a Connect worker acts on them. */
    private static final List<String> CONNECT_WORKER = List.of(
            "exactly.once.support",
            "transaction.boundary",
            "transaction.boundary.interval.ms",
            "offsets.storage.topic",
            "config.action.reload",
            "tasks.max.enforce",
            "connector.plugin.version",
            "errors.tolerance",
            "errors.log.enable",
            "errors.log.include.messages",
            "errors.retry.timeout",
            "errors.retry.delay.max.ms");

    /** Plug-ins define keys under these, so an unknown one is refused only if it is very near a known one. */
    private static final Pattern PLUGIN_KEY = Pattern.compile(
            "(sasl|ssl|(producer|admin|consumer)\\.override|topic\\.creation|(key|value|header)\\.converter|transforms|predicates)\\..+");

    private static final int MAX_TYPO_DISTANCE = 2;
    private static final Set<String> KNOWN = Stream.of(
                    CONNECTOR.names().stream(),
                    EMBEDDED_WORKER.stream(),
                    CONNECT_WORKER.stream(),
                    AdminClientConfig.configNames().stream(),
                    AdminClientConfig.configNames().stream().map(ADMIN::concat),
                    ProducerConfig.configNames().stream().map(PRODUCER::concat))
            .flatMap(Function.identity())
            .collect(Collectors.toCollection(TreeSet::new));

    private SettingKeys() {}

    static void requireKnown(Set<String> keys) {
        String errors = keys.stream()
                .filter(key -> !KNOWN.contains(key))
                .sorted()
                .flatMap(key -> error(key).stream())
                .collect(Collectors.joining(" "));
        if (!errors.isEmpty()) {
            throw SettingsErrors.because(errors);
        }
    }

    /** Whether every Kafka client is given this setting. */
    static boolean isForKafka(String key) {
        return AdminClientConfig.configNames().contains(key) || key.startsWith("sasl.") || key.startsWith("ssl.");
    }

    /** Whether the value is known to hold no secret. */
    static boolean isPrintable(String key) {
        String bare = key.replaceFirst("^(producer|admin)\\.override\\.", "");
        return KNOWN.contains(key)
                && Stream.of(CONNECTOR, ProducerConfig.configDef())
                        .map(definition -> definition.configKeys().get(bare))
                        .noneMatch(setting -> setting != null && setting.type == ConfigDef.Type.PASSWORD);
    }

    private static Optional<String> error(String key) {
        // A producer's own key, as it is written in a producer's or a worker's file.
        String overridden = PRODUCER + key.replaceFirst("^producer\\.", "");
        String nearest = KNOWN.contains(overridden)
                ? overridden
                : Collections.min(KNOWN, Comparator.comparingInt(known -> distance(key, known)));
        return PLUGIN_KEY.matcher(key).matches() && distance(key, nearest) > MAX_TYPO_DISTANCE
                ? Optional.empty()
                : Optional.of("There is no setting " + Printable.quote(key) + "; the nearest is "
                        + Printable.quote(nearest) + ".");
    }

    private static int distance(String typed, String known) {
        return LevenshteinDistance.getDefaultInstance().apply(typed.toLowerCase(Locale.ROOT), known);
    }
}
