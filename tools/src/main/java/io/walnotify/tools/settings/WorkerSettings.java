package io.walnotify.tools.settings;

import io.walnotify.Printable;
import io.walnotify.connect.ConnectorSettings;
import io.walnotify.connect.WalNotifySourceConnector;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.ValueConverter;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.converters.ByteArrayConverter;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;
import org.apache.kafka.connect.storage.StringConverter;
import org.jspecify.annotations.Nullable;

/** The embedded worker's settings, checked as far as they can be without a server, and split among the parts that take them. */
public final class WorkerSettings {
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{(\\w+):([^}]*)}");
    private static final String CONNECTOR = WalNotifySourceConnector.class.getName();
    private static final String OFFSETS_TOPIC = "offset.storage.topic";
    private static final ConfigDef OFFSETS = new ConfigDef()
            .define("offset.storage.replication.factor", ConfigDef.Type.SHORT, ConfigDef.Importance.LOW, "")
            .define(
                    "offset.flush.interval.ms",
                    ConfigDef.Type.INT,
                    ConfigDef.NO_DEFAULT_VALUE,
                    ConfigDef.Range.atLeast(0),
                    ConfigDef.Importance.LOW,
                    "");

    private final Map<String, String> written;
    private final Map<String, String> values = new HashMap<>();

    private WorkerSettings(Map<String, String> written, Map<String, String> environment) {
        SettingKeys.requireKnown(written.keySet());
        this.written = written;
        written.forEach((key, value) -> values.put(key, resolve(key, value, environment)));
        addDefaults();
        for (String key : List.of("name", "bootstrap.servers", OFFSETS_TOPIC)) {
            if (get(key).isBlank()) {
                throw SettingsErrors.because(key + " is empty. Give it a value, or leave it out.");
            }
        }
        if (!CONNECTOR.endsWith(get("connector.class"))) {
            throw SettingsErrors.because("connector.class must be " + CONNECTOR + ", or be left out.");
        }
        try {
            SettingKeys.CONNECTOR.parse(values);
            OFFSETS.parse(values);
            AdminClientConfig.configDef().parse(admin());
            ProducerConfig.configDef().parse(producer());
        } catch (ConfigException e) {
            throw SettingsErrors.because(Printable.escape(String.valueOf(e.getMessage())), e);
        }
        Map<String, String> connector = connector();
        connector.putAll(transforms());
        connector.put("header.converter", get("header.converter"));
        ConnectorSettings.error(connector).ifPresent(error -> {
            throw SettingsErrors.because(error);
        });
    }

    public static WorkerSettings read(Path file, Map<String, String> overrides, Map<String, String> environment) {
        Map<String, String> written = new TreeMap<>(SettingsFile.read(file));
        written.putAll(overrides);
        return new WorkerSettings(written, environment);
    }

    /** Just the settings for topics and channels, so that the variable for a password need not be set. */
    public static Map<String, String> readTopicSettings(
            @Nullable Path file, Map<String, String> overrides, Map<String, String> environment) {
        SettingKeys.requireKnown(overrides.keySet());
        Map<String, String> settings = new HashMap<>(file == null ? Map.of() : SettingsFile.read(file));
        settings.putAll(overrides);
        settings.keySet().removeIf(key -> !key.startsWith("topic.") && !key.startsWith("channel."));
        settings.replaceAll((key, value) -> resolve(key, value, environment));
        return settings;
    }

    /** What was set, as lines for a person. What comes from the environment is not filled in. */
    public List<String> describe() {
        return written.entrySet().stream()
                .map(setting -> Printable.escape(setting.getKey() + "="
                        + (SettingKeys.isPrintable(setting.getKey()) ? setting.getValue() : "[hidden]")))
                .toList();
    }

    private void addDefaults() {
        values.putIfAbsent("name", "walnotify");
        values.putIfAbsent("connector.class", CONNECTOR);
        values.putIfAbsent("bootstrap.servers", "localhost:9092");
        values.putIfAbsent("key.converter", StringConverter.class.getName());
        addValueConverter();
        values.putIfAbsent("header.converter", SimpleHeaderConverter.class.getName());
        values.putIfAbsent(OFFSETS_TOPIC, values.getOrDefault("topic.prefix", "walnotify") + "-offsets");
        values.putIfAbsent("offset.storage.replication.factor", "-1");
        values.putIfAbsent("offset.flush.interval.ms", "1000");
    }

    /** Without a converter, each format gets the one that writes it plainly. */
    private void addValueConverter() {
        String format = get("value.format");
        Class<?> fitting = switch (format) {
            case "envelope", "json" -> JsonConverter.class;
            case "bytes" -> ByteArrayConverter.class;
            default -> StringConverter.class;
        };
        if (values.putIfAbsent(ValueConverter.KEY, fitting.getName()) == null && format.equals("json")) {
            values.putIfAbsent(ValueConverter.SCHEMAS, "false");
        }
        if (format.equals("json") && get(ValueConverter.KEY).equals(JsonConverter.class.getName())) {
            values.putIfAbsent(ValueConverter.DECIMALS, "NUMERIC");
        }
    }

    /** Kafka's own resolver leaves the reference to an unset variable in place, to be tried as the password. */
    private static String resolve(String key, String value, Map<String, String> environment) {
        return REFERENCE.matcher(value).replaceAll(reference -> {
            if (!reference.group(1).equals("env")) {
                throw SettingsErrors.because(Printable.escape(key) + " uses the provider " + reference.group(1)
                        + ", and run has only ${env:NAME}.");
            }
            String found = environment.get(reference.group(2));
            if (found == null) {
                throw SettingsErrors.because(Printable.escape(key) + " needs the environment variable "
                        + Printable.quote(reference.group(2)) + ", which is not set.");
            }
            return Matcher.quoteReplacement(found);
        });
    }

    /** Empty if it is not set. */
    public String get(String key) {
        return values.getOrDefault(key, "");
    }

    /** The settings under a prefix, without it. */
    public Map<String, String> under(String prefix) {
        Map<String, String> found = select(key -> key.startsWith(prefix));
        return new HashMap<>(
                found.keySet().stream().collect(Collectors.toMap(key -> key.substring(prefix.length()), this::get)));
    }

    public String offsetsTopic() {
        return get(OFFSETS_TOPIC);
    }

    /** With those of the host's own settings that decide which records Kafka takes. */
    public Map<String, String> connector() {
        Map<String, String> connector = select(
                key -> key.equals("name") || SettingKeys.CONNECTOR.names().contains(key));
        Map<String, String> host = select(key -> key.matches("(key|value|header)\\.converter"));
        host.putAll(select(Set.of(ValueConverter.SCHEMAS, ValueConverter.DECIMALS, OFFSETS_TOPIC)::contains));
        host.putAll(transforms());
        host.putAll(topicCreation());
        producer().forEach((key, value) -> host.put(SettingKeys.PRODUCER + key, value.toString()));
        host.forEach((key, value) -> connector.put(HostSettings.PREFIX + key, value));
        return connector;
    }

    /** What is accepted, but is unlikely to do what was meant. */
    public List<String> warnings() {
        return ConnectorSettings.warnings(connector());
    }

    /** The engine gives one map to the connector, and to the clients of its offset store. */
    public Properties engine() {
        Properties engine = new Properties();
        engine.putAll(select(key -> SettingKeys.isForKafka(key) || key.startsWith("offset.")));
        engine.putAll(connector());
        engine.setProperty("connector.class", CONNECTOR);
        engine.setProperty("offset.storage", "org.apache.kafka.connect.storage.KafkaOffsetBackingStore");
        engine.setProperty("offset.storage.partitions", "1");
        engine.setProperty("record.processing.threads", "1");
        return engine;
    }

    public Map<String, String> transforms() {
        return select(key -> key.startsWith("transforms") || key.startsWith("predicates"));
    }

    public Map<String, String> topicCreation() {
        return select(key -> key.startsWith("topic.creation."));
    }

    public Map<String, Object> admin() {
        Map<String, Object> admin = new HashMap<>(select(SettingKeys::isForKafka));
        admin.putAll(under(SettingKeys.ADMIN));
        return admin;
    }

    /** As in Connect, a record is retried for as long as it takes, and no later one overtakes it. */
    public Map<String, Object> producer() {
        Map<String, Object> producer = new HashMap<>(select(SettingKeys::isForKafka));
        producer.put(ProducerConfig.MAX_BLOCK_MS_CONFIG, Long.MAX_VALUE);
        producer.put(ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, Integer.MAX_VALUE);
        producer.put(ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, 1);
        producer.put(ProducerConfig.BATCH_SIZE_CONFIG, 512 << 10);
        producer.putAll(under(SettingKeys.PRODUCER));
        producer.remove(ProducerConfig.TRANSACTIONAL_ID_CONFIG);
        producer.put(ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
        producer.put(ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
        return producer;
    }

    private Map<String, String> select(Predicate<String> keys) {
        Map<String, String> selected = new HashMap<>(values);
        selected.keySet().removeIf(keys.negate());
        return selected;
    }
}
