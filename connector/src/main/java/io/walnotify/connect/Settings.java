package io.walnotify.connect;

import static java.util.Objects.requireNonNull;

import io.walnotify.DatabaseUrl;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.connect.host.HostSettings;
import io.walnotify.connect.host.ValueConverter;
import io.walnotify.connect.value.ValueFormat;
import io.walnotify.reader.RuleTable;
import io.walnotify.replay.StreamOptions;
import java.net.URL;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/** Builds the parts that a task needs from the connector's settings. */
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
    static final String TOPIC_TEMPLATE = "topic.template";
    static final String TOPIC_ROUTES = "topic.routes";
    static final String TOPIC_MAX_COUNT = "topic.max.count";
    static final String COMPACTED_UNKEYED = "topic.compacted.unkeyed";
    static final String LOG_TOPIC = "log.topic.enabled";
    static final String VALUE_FORMAT = "value.format";
    static final String CLOUDEVENTS_SOURCE = "cloudevents.source";
    static final String MESSAGE_PREFIXES = "message.prefixes";
    static final String RECORD_MAX_BYTES = "record.max.bytes";
    static final String BUSY_LINGER = "busy.linger.ms";

    private final Map<String, Object> values;
    private final String name;
    private final HostSettings host;

    Settings(Map<String, String> config) {
        values = SettingDefinitions.all().parse(config);
        name = config.getOrDefault("name", "walnotify");
        host = HostSettings.of(config);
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
                .withPromptProgress()
                .withMessages(list(text(MESSAGE_PREFIXES)))
                .gathering(Duration.ofMillis(number(BUSY_LINGER)))
                .waitingFor(isSet(WAIT_FOR) ? urls(text(WAIT_FOR)) : List.of());
        return Offsets.isOf(slot(), offset) || Boolean.TRUE.equals(values.get(ADOPT))
                ? options
                : options.ownedBy(text(TOPIC_PREFIX) + ' ' + name);
    }

    Predicate<String> channels() {
        // That is for gateways, which find it in the log topic.
        Predicate<String> ofUsers = channel -> !channel.equals(RuleTable.CHANNEL);
        Predicate<String> included =
                isSet(INCLUDE) ? ofUsers.and(pattern(text(INCLUDE)).asMatchPredicate()) : ofUsers;
        return isSet(EXCLUDE)
                ? included.and(pattern(text(EXCLUDE)).asMatchPredicate().negate())
                : included;
    }

    TopicNames topicNames() {
        return new TopicNames(
                text(TOPIC_PREFIX), text(TOPIC_TEMPLATE), Route.parse(text(TOPIC_ROUTES)), host.ownTopics());
    }

    /** For samples, which meet none of Kafka's limits. */
    Records records(String claimedTopics) {
        return records(claimedTopics, Limits.NONE);
    }

    /** {@code claimedTopics} comes from the stored offset. */
    Records records(String claimedTopics, Limits limits) {
        ValueFormat format = ValueFormat.named(text(VALUE_FORMAT), ValueConverter.of(host), number(RECORD_MAX_BYTES));
        Topics topics = new Topics(topicNames(), number(TOPIC_MAX_COUNT), claimedTopics);
        Admission.Unkeyed unkeyed =
                Admission.Unkeyed.valueOf(text(COMPACTED_UNKEYED).toUpperCase(Locale.ROOT));
        Admission admission = new Admission(number(RECORD_MAX_BYTES), unkeyed, limits);
        return new Records(slot(), topics, format, new CloudEvents(text(CLOUDEVENTS_SOURCE), format), admission);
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

    static String textOf(@Nullable Object value) {
        return value instanceof Password secret ? secret.value() : Objects.toString(value, "");
    }

    /** A comma separates URLs only before a scheme, since one URL may list several hosts. */
    static List<DatabaseUrl> urls(String text) {
        return Pattern.compile("[,\\s]+(?=(jdbc:)?postgres(ql)?://)")
                .splitAsStream(text)
                .map(DatabaseUrl::parse)
                .toList();
    }

    static List<String> list(String text) {
        return Pattern.compile(",")
                .splitAsStream(text)
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
    }

    static Pattern pattern(String text) {
        return Pattern.compile(text, Pattern.DOTALL);
    }
}
