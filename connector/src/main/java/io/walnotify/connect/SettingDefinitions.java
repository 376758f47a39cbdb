package io.walnotify.connect;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.value.ValueFormat;
import io.walnotify.replay.StreamOptions;
import java.util.function.Consumer;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Range;
import org.apache.kafka.common.config.ConfigException;

/** The type, default and description of each of the connector's settings. docs/settings.md is made from this. */
final class SettingDefinitions {
    private SettingDefinitions() {}

    static ConfigDef all() {
        return DebeziumKeys.define(withRecordSettings(withTopicSettings(databaseSettings())));
    }

    /** URLs have the type PASSWORD because they can hold one. */
    private static ConfigDef databaseSettings() {
        return new ConfigDef()
                .define(
                        Settings.URL,
                        ConfigDef.Type.PASSWORD,
                        null,
                        optional(DatabaseUrl::parse),
                        Importance.HIGH,
                        "The database, as `postgresql://…` or `jdbc:postgresql://…`: a primary, a standby of version 16 or "
                                + "later, or several hosts, of which the primary is used. It is required, unless `database.hostname` is set.")
                .define(
                        Settings.USER,
                        ConfigDef.Type.STRING,
                        null,
                        Importance.HIGH,
                        "Overrides the URL's user. The role needs REPLICATION.")
                .define(
                        Settings.PASSWORD,
                        ConfigDef.Type.PASSWORD,
                        null,
                        Importance.HIGH,
                        "Overrides the URL's password.")
                .define(
                        Settings.PRIMARY_URL,
                        ConfigDef.Type.PASSWORD,
                        null,
                        optional(DatabaseUrl::parse),
                        Importance.MEDIUM,
                        "The primary, if `database.url` is a standby. It lets a new slot start sooner, and is decoded "
                                + "instead if the standby cannot be. The login and database default to those of `database.url`.")
                .define(
                        Settings.SLOT,
                        ConfigDef.Type.STRING,
                        "walnotify",
                        required(SlotName::new),
                        Importance.MEDIUM,
                        "The replication slot, made at the first start. Each connector needs its own.")
                .define(
                        Settings.ADOPT,
                        ConfigDef.Type.BOOLEAN,
                        false,
                        Importance.LOW,
                        "Whether to take [a slot that exists already](operations.md#whose-slot-it-is), though the connector cannot show that it "
                                + "is its own. Whatever else reads that slot loses what it has yet to read.")
                .define(
                        Settings.WAIT_FOR,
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
                        Settings.INCLUDE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Settings::pattern),
                        Importance.MEDIUM,
                        "A regular expression. Only channels whose whole name matches are published. Example: `orders|jobs`.")
                .define(
                        Settings.EXCLUDE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Settings::pattern),
                        Importance.MEDIUM,
                        "A regular expression. Channels whose whole name matches are not published, even if included.")
                .define(
                        Settings.TOPIC_PREFIX,
                        ConfigDef.Type.STRING,
                        "walnotify",
                        required(SettingDefinitions::prefix),
                        Importance.MEDIUM,
                        "What the name of each of the connector's own topics starts with, and of a channel's unless that is given exactly.")
                .define(
                        Settings.TOPIC_TEMPLATE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(TopicNames::requireTemplate),
                        Importance.MEDIUM,
                        "The [exact topic](formats.md#topic-names) of a channel that no route matches, with `{channel}` for its name. Example: `outbox.event.{channel}`.")
                .define(
                        Settings.TOPIC_ROUTES,
                        ConfigDef.Type.STRING,
                        null,
                        optional(Route::parse),
                        Importance.MEDIUM,
                        "Routes of the form `pattern=name`, separated by commas. A channel whose whole name matches a "
                                + "pattern goes to [that name's topic](formats.md#topic-names); the first match wins. Example: `user_[0-9]+=users, Order=outbox.event.Order`.")
                .define(
                        Settings.TOPIC_MAX_COUNT,
                        ConfigDef.Type.INT,
                        1000,
                        Range.atLeast(1),
                        Importance.LOW,
                        "How many topics the connector [may ever write to](operations.md#many-channels), with the routes' topics first. A "
                                + "notification that needs one more is rejected.")
                .define(
                        Settings.COMPACTED_UNKEYED,
                        ConfigDef.Type.STRING,
                        "reject",
                        ConfigDef.ValidString.in("reject", "publish"),
                        Importance.LOW,
                        "What becomes of a notification without a key if its topic is [compacted](operations.md#compacted-topics). "
                                + "With `publish`, Kafka keeps only the last one of each channel.")
                .define(
                        Settings.LOG_TOPIC,
                        ConfigDef.Type.BOOLEAN,
                        false,
                        Importance.MEDIUM,
                        "Whether to write every notification to `<prefix>-log` too, from which [gateways can be fed](resuming.md#gateways-on-kafka). "
                                + "`channel.include` and `channel.exclude` do not apply to that topic.");
    }

    private static ConfigDef withRecordSettings(ConfigDef definition) {
        return definition
                .define(
                        Settings.VALUE_FORMAT,
                        ConfigDef.Type.STRING,
                        "payload",
                        ConfigDef.ValidString.in(ValueFormat.NAMES.toArray(String[]::new)),
                        Importance.MEDIUM,
                        "[What a record's value holds](formats.md#values): `payload` for a string, `bytes`, `json` for the value parsed, or `envelope` for a Struct with every field.")
                .define(
                        Settings.CLOUDEVENTS_SOURCE,
                        ConfigDef.Type.STRING,
                        null,
                        optional(CloudEvents::requireSource),
                        Importance.LOW,
                        "A URI or a path. With it, records have [the headers of CloudEvents](formats.md#cloudevents), and this is their source.")
                .define(
                        Settings.MESSAGE_PREFIXES,
                        ConfigDef.Type.STRING,
                        null,
                        optional(text -> Settings.list(text).forEach(StreamOptions::requirePrefix)),
                        Importance.LOW,
                        "Prefixes, separated by commas, under which [other programs' logical decoding messages](outbox.md#programs-that-write-messages-already) are published too. The prefix is the channel.")
                .define(
                        Settings.RECORD_MAX_BYTES,
                        ConfigDef.Type.INT,
                        1_040_000,
                        Range.atLeast(16_384),
                        Importance.LOW,
                        "A record that may be larger once converted is rejected, as is one over the producer's "
                                + "`max.request.size` or [its topic's `max.message.bytes`](operations.md#topics-settings). Text counts as escaped for JSON, "
                                + "unless the value's converter is known to write it as it is.")
                .define(
                        Settings.BUSY_LINGER,
                        ConfigDef.Type.INT,
                        0,
                        Range.between(0, 50),
                        Importance.LOW,
                        "While more than 1,000 transactions a second notify, the database is read only once in this time. That adds as much "
                                + "latency at most, and saves the database and Kafka work, above all with exactly-once delivery.");
    }

    private static void prefix(String text) {
        if (!text.matches("[A-Za-z0-9._-]{1,180}")) {
            throw new IllegalArgumentException("Use 1 to 180 letters, digits, dots, underscores and hyphens.");
        }
    }

    private static ConfigDef.Validator optional(Consumer<String> parser) {
        return (name, value) -> {
            if (!Settings.textOf(value).isEmpty()) {
                required(parser).ensureValid(name, value);
            }
        };
    }

    private static ConfigDef.Validator required(Consumer<String> parser) {
        return (name, value) -> {
            try {
                parser.accept(Settings.textOf(value));
            } catch (IllegalArgumentException | WalNotifyException e) {
                // A Password prints as [hidden].
                throw new ConfigException(name, value, e.getMessage());
            }
        };
    }
}
