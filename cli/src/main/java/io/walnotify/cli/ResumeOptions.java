package io.walnotify.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.SlotName;
import io.walnotify.hub.Hear;
import io.walnotify.hub.kafka.KafkaLog;
import io.walnotify.hub.keeper.SubscriptionLimits;
import io.walnotify.hub.wiring.HistoryOptions;
import io.walnotify.hub.wiring.NotificationLogReader;
import io.walnotify.tools.settings.SettingsFile;
import io.walnotify.tools.worker.KafkaErrors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

/** The gateway's options for listeners that resume. */
final class ResumeOptions {
    private static final String DEFAULT_TOPIC = "walnotify-log";
    private static final Duration IN_MEMORY_WITH_KAFKA = Duration.ofMinutes(5);

    @Spec(Spec.Target.MIXEE)
    CommandSpec spec;

    @Option(
            names = "--slot",
            paramLabel = "NAME",
            description =
                    "Read through this durable slot, which is made if need be. Listeners then stay connected when the feed breaks. "
                            + "Each gateway needs its own.")
    @Nullable
    SlotName slot;

    @Option(
            names = "--history",
            paramLabel = "DURATION",
            converter = Converters.TimeSpan.class,
            description =
                    "Keep the notifications of this long, such as 5min, for listeners that resume. The slot trails by as much. "
                            + "Default: none, or 5min with --kafka, which reads older ones from the topic.")
    @Nullable
    Duration history;

    @Option(
            names = "--history-size",
            paramLabel = "SIZE",
            converter = Converters.HeapSize.class,
            description = "The most heap that they may take. Default: a quarter of the heap.")
    @Nullable
    Long historySize;

    @Option(
            names = "--kafka",
            paramLabel = "BOOTSTRAP",
            description = "Read the connector's log topic from these brokers, and use no slot.")
    @Nullable
    String kafka;

    @Option(
            names = "--kafka-topic",
            paramLabel = "[DATABASE=]NAME",
            split = ",",
            description = "The log topic of --db's database, or of another. It may be repeated. Default: "
                    + DEFAULT_TOPIC + " for that of --db.")
    List<String> topics = new ArrayList<>();

    @Option(
            names = "--kafka-config",
            paramLabel = "FILE",
            description = "A Kafka consumer's properties, as for TLS and SASL.")
    @Nullable
    Path kafkaConfig;

    @Option(
            names = "--max-subscriptions",
            paramLabel = "N",
            defaultValue = "100000",
            converter = Converters.Count.class,
            description = "How many named subscriptions a role may have in a database. Default: ${DEFAULT-VALUE}.")
    int maxSubscriptions;

    @Option(
            names = "--subscription-expiry",
            paramLabel = "DURATION",
            defaultValue = "7d",
            converter = Converters.TimeSpan.class,
            description = "How long the places of an unused subscription are kept. Default: ${DEFAULT-VALUE}.")
    Duration subscriptionExpiry;

    boolean needsWal() {
        return slot != null || kafka != null;
    }

    /** For the database of {@code --db}. */
    HistoryOptions read(@Nullable Hear hear, String own) {
        require(kafka == null || slot == null, "A gateway reads either --slot or --kafka. Give only one.");
        require(
                kafka != null || (topics.isEmpty() && kafkaConfig == null),
                "--kafka-topic and --kafka-config need --kafka");
        require(historySize == null || history != null || kafka != null, "--history-size needs --history");
        require(
                hear != Hear.STOCK || !needsWal(),
                "--slot and --kafka are about the WAL, which --hear stock does not read. Use --hear both.");
        return new HistoryOptions(
                requireNonNullElse(history, kafka == null ? Duration.ZERO : IN_MEMORY_WITH_KAFKA),
                historySize == null ? OptionalLong.empty() : OptionalLong.of(historySize),
                slot,
                kafka == null ? null : log(topicsByDatabase(own).getOrDefault(own, DEFAULT_TOPIC)),
                new SubscriptionLimits(maxSubscriptions, subscriptionExpiry));
    }

    /** The logs of the other databases. */
    Map<String, NotificationLogReader> logsBeside(String own) {
        return topicsByDatabase(own).entrySet().stream()
                .filter(topic -> !topic.getKey().equals(own))
                .collect(Collectors.toMap(Map.Entry::getKey, topic -> log(topic.getValue())));
    }

    /** A topic's name has no equals sign, and a database's may. */
    private Map<String, String> topicsByDatabase(String own) {
        Map<String, String> byDatabase = new HashMap<>();
        for (String topic : topics) {
            int equals = topic.lastIndexOf('=');
            String database = equals < 0 ? own : topic.substring(0, equals).strip();
            require(
                    byDatabase.put(database, topic.substring(equals + 1).strip()) == null,
                    "--kafka-topic is given twice for database " + Printable.quote(database));
        }
        return byDatabase;
    }

    private KafkaLog log(String name) {
        require(
                name.matches("[A-Za-z0-9._-]{1,249}"),
                "--kafka-topic must have 1 to 249 letters, digits, dots, underscores and hyphens");
        Map<String, String> settings = new HashMap<>(kafkaConfig == null ? Map.of() : SettingsFile.read(kafkaConfig));
        settings.put("bootstrap.servers", requireNonNull(kafka));
        return KafkaLog.of(settings, name, KafkaErrors::rootCause);
    }

    private void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new ParameterException(spec.commandLine(), otherwise);
        }
    }
}
