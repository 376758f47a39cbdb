package io.walnotify.connect;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.replay.StreamOptions;
import java.net.URL;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Range;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/** Defines the connector's settings, and builds from them the parts that a task needs. docs/settings.md is made from this. */
final class Settings {
    static final String URL = "database.url";
    static final String USER = "database.user";
    static final String PASSWORD = "database.password";
    static final String PRIMARY_URL = "database.primary.url";
    static final String SLOT = "slot.name";
    static final String ADOPT = "slot.adopt";
    static final String WAIT_FOR = "replay.wait.for";
    static final String INCLUDE = "channel.include";
    static final String EXCLUDE = "channel.exclude";
    static final String TOPIC_PREFIX = "topic.prefix";
    static final String TOPIC_ROUTES = "topic.routes";
    static final String TOPIC_MAX_COUNT = "topic.max.count";
    static final String COMPACTED_UNKEYED = "topic.compacted.unkeyed";
    static final String LOG_TOPIC = "log.topic.enabled";
    static final String VALUE_FORMAT = "value.format";
    static final String RECORD_MAX_BYTES = "record.max.bytes";
    static final String BUSY_LINGER = "busy.linger.ms";

    private static final String STRING_CONVERTER = "org.apache.kafka.connect.storage.StringConverter";

    private final Map<String, Object> values;
    private final String name;
    private final boolean rawPayload;

    Settings(Map<String, String> config) {
        values = definition().parse(config);
        name = config.getOrDefault("name", "walnotify");
        rawPayload = STRING_CONVERTER.equals(
                config.getOrDefault(WalNotifySourceConnector.HOST_VALUE_CONVERTER, config.get("value.converter")));
    }

    static ConfigDef definition() {
        return DebeziumKeys.define(withTopicSettings(databaseSettings()));
    }

    /** URLs have the type PASSWORD because they can hold one. */
    private static ConfigDef databaseSettings() {
        return new ConfigDef()
                .define(
                        URL,
                        ConfigDef.Type.PASSWORD,
                        null,
                        optional(DatabaseUrl::parse),
                        Importance.HIGH,
                        "The database, as `postgresql://…` or `jdbc:postgresql://…`: a primary, a standby of version 16 or "
                                + "later, or several hosts, of which the primary is used. It is required, unless `database.hostname` is set.")
                .define(
                        USER,
                        ConfigDef.Type.STRING,
                        null,
                        Importance.HIGH,
                        "Overrides the URL's user. The role needs REPLICATION.")
                .define(PASSWORD, ConfigDef.Type.PASSWORD, null, Importance.HIGH, "Overrides the URL's password.")
                .define(
                        PRIMARY_URL,
                        ConfigDef.Type.PASSWORD,
                        null,
                        optional(DatabaseUrl::parse),
                        Importance.MEDIUM,
                        "The primary, if `database.url` is a standby. It lets a new slot start sooner, and is decoded "
                                + "instead if the standby cannot be. The login and database default to those of `database.url`.")
                .define(
                        SLOT,
                        ConfigDef.Type.STRING,
                        "walnotify",
                        required(SlotName::new),
                        Importance.MEDIUM,
                        "The replication slot, made at the first start. Each connector needs its own.")
                .define(
                        ADOPT,
                        ConfigDef.Type.BOOLEAN,
                        false,
                        Importance.LOW,
                        "Whether to take [a slot that exists already](operations.md#whose-slot-it-is), though the connector cannot show that it "
                                + "is its own. Whatever else reads that slot loses what it has yet to read.")
                .define(
                        WAIT_FOR,
                        ConfigDef.Type.PASSWORD,
                        null,
                        optional(Settings::urls),
                        Importance.MEDIUM,
                        "URLs of standbys, separated by commas, that must have replayed a commit before it is published. "
                                + "The login, which needs REPLICATION, and the database default to those of `database.url`.");
    }

    private static ConfigDef withTopicSettings(ConfigDef definition) {
        return definition
                .define(
                        INCLUDE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Settings::pattern),
                        Importance.MEDIUM,
                        "A regular expression. Only channels whose whole name matches are published. Example: `orders|jobs`.")
                .define(
                        EXCLUDE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Settings::pattern),
                        Importance.MEDIUM,
                        "A regular expression. Channels whose whole name matches are not published, even if included.")
                .define(
                        TOPIC_PREFIX,
                        ConfigDef.Type.STRING,
                        "walnotify",
                        required(Settings::prefix),
                        Importance.MEDIUM,
                        "What every topic's name starts with.")
                .define(
                        TOPIC_ROUTES,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Route::parse),
                        Importance.MEDIUM,
                        "Routes of the form `pattern=name`, separated by commas. A channel whose whole name matches a "
                                + "pattern goes to `<prefix>.<name>`; the first match wins. Example: `user_[0-9]+=users`.")
                .define(
                        TOPIC_MAX_COUNT,
                        ConfigDef.Type.INT,
                        1000,
                        Range.atLeast(1),
                        Importance.LOW,
                        "How many topics the connector [may ever write to](operations.md#many-channels), with the routes' topics first. A "
                                + "notification that needs one more is rejected.")
                .define(
                        COMPACTED_UNKEYED,
                        ConfigDef.Type.STRING,
                        "reject",
                        ConfigDef.ValidString.in("reject", "publish"),
                        Importance.LOW,
                        "What becomes of a notification without a key if its topic is [compacted](operations.md#compacted-topics). "
                                + "With `publish`, Kafka keeps only the last one of each channel.")
                .define(
                        LOG_TOPIC,
                        ConfigDef.Type.BOOLEAN,
                        false,
                        Importance.MEDIUM,
                        "Whether to write every notification to `<prefix>-log` too, from which [gateways can be fed](resuming.md#gateways-on-kafka). "
                                + "`channel.include` and `channel.exclude` do not apply to that topic.")
                .define(
                        VALUE_FORMAT,
                        ConfigDef.Type.STRING,
                        "payload",
                        ConfigDef.ValidString.in("payload", "envelope"),
                        Importance.MEDIUM,
                        "`payload` for the payload as a string, or `envelope` for a Struct with every field.")
                .define(
                        RECORD_MAX_BYTES,
                        ConfigDef.Type.INT,
                        1_040_000,
                        Range.atLeast(16_384),
                        Importance.LOW,
                        "A record that may be larger once converted is rejected, as is one over the producer's "
                                + "`max.request.size` or [its topic's `max.message.bytes`](operations.md#topics-settings). Text counts as escaped for JSON, "
                                + "except a payload when this connector's `value.converter` is the StringConverter.")
                .define(
                        BUSY_LINGER,
                        ConfigDef.Type.INT,
                        0,
                        Range.between(0, 50),
                        Importance.LOW,
                        "While more than 1,000 transactions a second notify, the database is read only once in this time. That adds as much "
                                + "latency at most, and saves the database and Kafka work, above all with exactly-once delivery.");
    }

    DatabaseUrl database() {
        if (!isSet(URL) && !isSet(DebeziumKeys.HOSTNAME)) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.URL, "Missing required configuration \"" + URL + "\".");
        }
        DebeziumKeys debezium = new DebeziumKeys(this::text);
        DatabaseUrl url = debezium.addParameters(isSet(URL) ? DatabaseUrl.parse(text(URL)) : debezium.address());
        url = isSet(USER) ? url.with("user", text(USER)) : url;
        return isSet(PASSWORD) ? url.with("password", text(PASSWORD)) : url;
    }

    @Nullable
    DatabaseUrl primary() {
        return isSet(PRIMARY_URL) ? DatabaseUrl.parse(text(PRIMARY_URL)).withDefaultsFrom(database()) : null;
    }

    SlotName slot() {
        return new SlotName(text(SLOT));
    }

    /** The stream that goes on from a stored offset. It takes only a slot that is this connector's, or is to be adopted. */
    StreamOptions stream(@Nullable Map<String, ?> offset) {
        StreamOptions options = StreamOptions.durable(database(), slot(), Offsets.resumeAfter(offset))
                .withPrimary(primary())
                .gathering(Duration.ofMillis(number(BUSY_LINGER)))
                .waitingFor(isSet(WAIT_FOR) ? urls(text(WAIT_FOR)) : List.of());
        return Offsets.isOf(slot(), offset) || Boolean.TRUE.equals(values.get(ADOPT))
                ? options
                : options.ownedBy(text(TOPIC_PREFIX) + ' ' + name);
    }

    Predicate<String> channels() {
        Predicate<String> included = isSet(INCLUDE) ? pattern(text(INCLUDE)).asMatchPredicate() : channel -> true;
        return isSet(EXCLUDE)
                ? included.and(pattern(text(EXCLUDE)).asMatchPredicate().negate())
                : included;
    }

    TopicNames topicNames() {
        return new TopicNames(text(TOPIC_PREFIX), Route.parse(text(TOPIC_ROUTES)));
    }

    /** For samples, which meet none of Kafka's limits. */
    Records records(String claimedTopics) {
        return records(claimedTopics, Limits.NONE);
    }

    /** {@code claimedTopics} comes from the stored offset. */
    Records records(String claimedTopics, Limits limits) {
        ValueFormat format = ValueFormat.valueOf(text(VALUE_FORMAT).toUpperCase(Locale.ROOT));
        Topics topics = new Topics(topicNames(), number(TOPIC_MAX_COUNT), claimedTopics);
        Admission.Unkeyed unkeyed =
                Admission.Unkeyed.valueOf(text(COMPACTED_UNKEYED).toUpperCase(Locale.ROOT));
        Admission admission = new Admission(number(RECORD_MAX_BYTES), unkeyed, limits);
        return new Records(slot(), topics, format, new RecordSize(format, rawPayload), admission);
    }

    boolean hasLogTopic() {
        return Boolean.TRUE.equals(values.get(LOG_TOPIC));
    }

    /** Null unless the log topic is written. */
    @Nullable
    LogBuffer logBuffer() {
        return hasLogTopic() ? new LogBuffer(database().database(), InstantSource.system()) : null;
    }

    boolean isSet(String name) {
        return !text(name).isEmpty();
    }

    String text(String name) {
        return textOf(values.get(name));
    }

    private int number(String name) {
        return (Integer) requireNonNull(values.get(name));
    }

    private static String textOf(@Nullable Object value) {
        return value instanceof Password secret ? secret.value() : Objects.toString(value, "");
    }

    /** A comma separates URLs only before a scheme, since one URL may list several hosts. */
    private static List<DatabaseUrl> urls(String text) {
        return Pattern.compile("[,\\s]+(?=(jdbc:)?postgres(ql)?://)")
                .splitAsStream(text)
                .map(DatabaseUrl::parse)
                .toList();
    }

    private static Pattern pattern(String text) {
        return Pattern.compile(text, Pattern.DOTALL);
    }

    private static void prefix(String text) {
        if (!text.matches("[A-Za-z0-9._-]{1,180}")) {
            throw new IllegalArgumentException("Use 1 to 180 letters, digits, dots, underscores and hyphens.");
        }
    }

    private static ConfigDef.Validator optional(Consumer<String> parser) {
        return (name, value) -> {
            if (!textOf(value).isEmpty()) {
                required(parser).ensureValid(name, value);
            }
        };
    }

    private static ConfigDef.Validator required(Consumer<String> parser) {
        return (name, value) -> {
            try {
                parser.accept(textOf(value));
            } catch (IllegalArgumentException | WalNotifyException e) {
                // A Password prints as [hidden].
                throw new ConfigException(name, value, e.getMessage());
            }
        };
    }
}
