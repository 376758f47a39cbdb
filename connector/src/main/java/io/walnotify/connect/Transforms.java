package io.walnotify.connect;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.kafka.common.Configurable;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;
import org.jspecify.annotations.Nullable;

/** A connector's transforms, to try on samples. Only those that come with Kafka can be tried, since others may have side effects. */
final class Transforms {
    static final String STANDARD = "org.apache.kafka.connect.transforms.";

    private final Map<String, String> config;

    Transforms(Map<String, String> config) {
        this.config = config;
    }

    List<String> aliases() {
        return List.of(config.getOrDefault("transforms", "").strip().split("\\s*,\\s*", -1)).stream()
                .filter(alias -> !alias.isEmpty())
                .toList();
    }

    boolean canAllBeTried() {
        return aliases().stream().map(this::stage).allMatch(Objects::nonNull);
    }

    /** The sample after each transform that can be tried and does not fail on it. Empty if one drops it. */
    Optional<SourceRecord> apply(SourceRecord sample) {
        SourceRecord record = sample;
        for (String alias : aliases()) {
            UnaryOperator<@Nullable SourceRecord> stage = stage(alias);
            try {
                record = stage == null ? record : stage.apply(record);
            } catch (RuntimeException unfitSample) {
                continue;
            }
            if (record == null) {
                return Optional.empty();
            }
        }
        return Optional.of(record);
    }

    /** A transform together with its predicate, or null if it cannot be tried. */
    @Nullable
    UnaryOperator<@Nullable SourceRecord> stage(String alias) {
        String prefix = "transforms." + alias + ".";
        Transformation<SourceRecord> transform = plugin(prefix, Transformation.class);
        String condition = config.getOrDefault(prefix + "predicate", "").strip();
        if (transform == null || condition.isEmpty()) {
            return transform == null ? null : transform::apply;
        }
        Predicate<SourceRecord> predicate = plugin("predicates." + condition + ".", Predicate.class);
        boolean negate =
                Boolean.parseBoolean(config.getOrDefault(prefix + "negate", "").strip());
        return predicate == null ? null : record -> predicate.test(record) != negate ? transform.apply(record) : record;
    }

    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Connect's plugins take any kind of record.
    private <T> @Nullable T plugin(String prefix, Class<? extends Configurable> type) {
        String name = config.getOrDefault(prefix + "type", "").strip();
        if (!name.startsWith(STANDARD)) {
            return null;
        }
        try {
            Configurable plugin =
                    Class.forName(name).asSubclass(type).getConstructor().newInstance();
            plugin.configure(new AbstractConfig(new ConfigDef(), config, false).originalsWithPrefix(prefix));
            return (T) plugin;
        } catch (ReflectiveOperationException | KafkaException | ClassCastException | IllegalArgumentException e) {
            return null;
        }
    }
}
