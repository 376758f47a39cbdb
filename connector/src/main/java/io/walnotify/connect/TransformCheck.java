package io.walnotify.connect;

import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.connect.host.Problem;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogParts;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * Tries a connector's transforms on a heartbeat and on a rejected record. Both have a string as their value, so a
 * transform that is meant for envelopes would fail the task on them, and one that drops heartbeats would stop the slot.
 * A record of the log topic, if there is one, has to come through unchanged.
 *
 * <p>Only the transforms and predicates that come with Kafka are tried, since others may have side effects. The trial
 * ends at the first other one, and at one that is misconfigured, which the worker reports itself.
 */
final class TransformCheck {
    private static final String HEADER_CONVERTER = "header.converter";

    private final Map<String, String> config;
    private final Transforms transforms;
    private SourceRecord heartbeat;
    private @Nullable SourceRecord rejection;
    private final @Nullable SourceRecord log;

    private TransformCheck(Map<String, String> config, Settings settings) {
        Records records = settings.records("");
        Position position = Records.SAMPLE_POSITION;
        this.config = config;
        transforms = new Transforms(config);
        heartbeat = records.heartbeat(position);
        rejection = records.sampleRejection(position);
        log = settings.hasLogTopic()
                ? records.log(new LogBatch("", Instant.now(), position, List.of()), position)
                        .get(0)
                : null;
    }

    static Optional<Problem> run(Map<String, String> config) {
        TransformCheck check = new TransformCheck(config, new Settings(config));
        return check.tryOwnRecords().or(check::tryLogRecord).or(check::checkHeaderConverter);
    }

    private Optional<Problem> tryOwnRecords() {
        for (String alias : transforms.aliases()) {
            UnaryOperator<@Nullable SourceRecord> stage = transforms.stage(alias);
            if (stage == null) {
                break;
            }
            try {
                SourceRecord transformed = stage.apply(heartbeat);
                if (transformed == null) {
                    // A host other than Connect stores the offset of a dropped record too.
                    return config.containsKey(WalNotifySourceConnector.HOST_VALUE_CONVERTER)
                            ? Optional.empty()
                            : Optional.of(problem(
                                    alias,
                                    "drops the connector's heartbeats, without which its slot retains WAL. "
                                            + "To publish only some channels, use " + Settings.INCLUDE + " or "
                                            + Settings.EXCLUDE));
                }
                rejection = rejection == null ? null : stage.apply(rejection);
                heartbeat = transformed;
            } catch (RuntimeException e) {
                return Optional.of(problem(
                        alias,
                        "fails on the connector's heartbeats or rejected records, whose key and value are strings or bytes: "
                                + Printable.escape(String.valueOf(e.getMessage()))));
            }
        }
        return Optional.empty();
    }

    private Optional<Problem> tryLogRecord() {
        for (String alias : transforms.aliases()) {
            UnaryOperator<@Nullable SourceRecord> stage = transforms.stage(alias);
            if (log != null && stage != null && !leavesIntact(stage, log)) {
                return Optional.of(problem(
                        alias, "drops, moves or damages the records of " + log.topic() + ", on which gateways depend"));
            }
        }
        return Optional.empty();
    }

    private static boolean leavesIntact(UnaryOperator<@Nullable SourceRecord> stage, SourceRecord sample) {
        try {
            SourceRecord result = stage.apply(sample.newRecord(
                    sample.topic(), sample.kafkaPartition(), null, null, null, null, sample.timestamp()));
            return result != null
                    && result.topic().equals(sample.topic())
                    && Objects.equals(result.kafkaPartition(), sample.kafkaPartition())
                    && Objects.equals(
                            result.headers().lastWithName(LogParts.HEADER),
                            sample.headers().lastWithName(LogParts.HEADER));
        } catch (RuntimeException e) {
            return false;
        }
    }

    private Optional<Problem> checkHeaderConverter() {
        String converter = config.getOrDefault(HEADER_CONVERTER, "").strip();
        return log == null
                        || converter.matches(
                                "|(org\\.apache\\.kafka\\.connect\\.storage\\.)?(SimpleHeader|String)(Converter)?")
                ? Optional.empty()
                : Optional.of(new Problem(
                        HEADER_CONVERTER,
                        "With " + Settings.LOG_TOPIC + ", " + HEADER_CONVERTER
                                + " must be the SimpleHeaderConverter or the "
                                + "StringConverter. Gateways could not read what " + Printable.quote(converter)
                                + " writes."));
    }

    /** The predicate matches the topics as the transforms before this one have named them. */
    private Problem problem(String alias, String fault) {
        String own = Stream.of(heartbeat, rejection, log)
                .filter(Objects::nonNull)
                .map(record -> record.topic().replace(".", "[.]"))
                .distinct()
                .collect(Collectors.joining("|"));
        String name = alias + "Exempt";
        String others = config.getOrDefault("predicates", "").strip();
        String remedy =
                config.getOrDefault("transforms." + alias + ".predicate", "").isBlank()
                        ? """
                  To apply it only to notifications, add these settings: "predicates": "%1$s%2$s", \
                  "predicates.%2$s.type": "%3$spredicates.TopicNameMatches", "predicates.%2$s.pattern": "%4$s", \
                  "transforms.%5$s.predicate": "%2$s", "transforms.%5$s.negate": "true"\
                  """.formatted(others.isEmpty() ? "" : others + ",", name, Transforms.STANDARD, own, alias)
                        : "Change its predicate so that it leaves alone the topics that match " + own;
        return new Problem(
                "transforms." + alias + ".predicate",
                "Transform " + Printable.quote(alias) + " " + fault + ". " + Printable.escape(remedy));
    }
}
