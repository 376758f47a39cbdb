package io.walnotify.connect;

import io.walnotify.Printable;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.Problem;
import io.walnotify.connect.host.ValueConverter;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Finds a converter of Kafka's own that cannot write what the transforms leave of the connector's records. If a transform cannot be
 * tried, what reaches the converters is unknown, and nothing is refused.
 */
final class ConverterCheck {
    /** The converters that take one type, by the shortest name that Connect accepts for them. */
    private static final Map<String, Class<?>> ONLY_TYPE = Map.of(
            "ByteArray", byte[].class,
            "Boolean", Boolean.class,
            "Short", Short.class,
            "Integer", Integer.class,
            "Long", Long.class,
            "Float", Float.class,
            "Double", Double.class);

    private final HostSettings host;

    private ConverterCheck(HostSettings host) {
        this.host = host;
    }

    static Optional<Problem> run(Settings settings, HostSettings host) {
        Transforms transforms = new Transforms(host.connector());
        if (!transforms.canAllBeTried()) {
            return Optional.empty();
        }
        Records records = settings.records("");
        ConverterCheck check = new ConverterCheck(host);
        // What transforms make of parsed JSON depends on its fields, which no sample has.
        boolean predictable = transforms.aliases().isEmpty()
                || !settings.text(Settings.VALUE_FORMAT).equals("json");
        return Stream.of(
                        predictable
                                ? records.sampleNotification(
                                        settings.topicNames().of("channel"))
                                : null,
                        records.heartbeat(Records.SAMPLE_POSITION),
                        records.sampleRejection(Records.SAMPLE_POSITION))
                .filter(Objects::nonNull)
                .flatMap(sample -> transforms.apply(sample).stream())
                .flatMap(record -> check.problem(record).stream())
                .findFirst();
    }

    private Optional<Problem> problem(SourceRecord record) {
        Optional<Problem> problem = problem("key", record.key()).or(() -> problem("value", record.value()));
        for (Header header : record.headers()) {
            problem = problem.or(() -> problem("header", header.value()));
        }
        return problem;
    }

    private Optional<Problem> problem(String part, @Nullable Object content) {
        String setting = part + ".converter";
        String converter = host.inherited(setting);
        String name = ValueConverter.alias(converter);
        boolean structured = content instanceof Struct || content instanceof Map || content instanceof List;
        String fault;
        if (name.equals("String") && (structured || content instanceof byte[])) {
            fault = "would write each " + part + " as Java prints it, such as "
                    + (structured ? "Struct{id=…}" : "[B@1b6d3586") + ", which no consumer can parse";
        } else if (content != null
                && !ONLY_TYPE.getOrDefault(name, Object.class).isInstance(content)) {
            fault = "would fail the task, since it cannot write a " + part + " of the type "
                    + content.getClass().getSimpleName();
        } else {
            return Optional.empty();
        }
        return Optional.of(new Problem(
                setting,
                Printable.quote(converter) + " " + fault + ". Set " + setting + " to org.apache.kafka.connect."
                        + (structured
                                ? "json.JsonConverter."
                                : content instanceof byte[]
                                        ? "converters.ByteArrayConverter."
                                        : "storage.StringConverter.")));
    }
}
