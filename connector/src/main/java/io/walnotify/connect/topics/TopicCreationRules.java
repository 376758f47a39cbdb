package io.walnotify.connect.topics;

import io.walnotify.Printable;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;

/** Connect's {@code topic.creation.*} settings: the first group that matches a topic decides how it is made. */
public final class TopicCreationRules {
    private static final String PREFIX = "topic.creation.";
    private static final String PARTITIONS = "partitions";
    private static final String REPLICAS = "replication.factor";

    private record Group(Predicate<String> matches, int partitions, int replicas, Map<String, String> config) {}

    private final Group fallback;
    private final List<Group> groups;

    public TopicCreationRules(Map<String, String> settings) {
        fallback = group(settings, "default", -1, -1);
        groups = list(settings.getOrDefault(PREFIX + "groups", ""))
                .filter(name -> !name.equals("default"))
                .map(name -> group(settings, name, fallback.partitions(), fallback.replicas()))
                .toList();
    }

    public NewTopic of(String topic) {
        Group group = groups.stream()
                .filter(each -> each.matches().test(topic))
                .findFirst()
                .orElse(fallback);
        return new NewTopic(topic, group.partitions(), (short) group.replicas()).configs(group.config());
    }

    /** The limits that the rules give a topic. The brokers' defaults are not known here. */
    TopicLimits limitsOf(String topic) {
        Map<String, String> config = of(topic).configs();
        return TopicLimits.of(TopicLimits.Origin.RULES, key -> config.getOrDefault(key, ""));
    }

    private static Group group(Map<String, String> settings, String name, int partitions, int replicas) {
        String prefix = PREFIX + name + ".";
        Map<String, String> config = new HashMap<>();
        settings.forEach((key, value) -> {
            if (key.startsWith(prefix)) {
                config.put(key.substring(prefix.length()), value);
            }
        });
        Predicate<String> matches = anyOf(settings, prefix + "include")
                .and(anyOf(settings, prefix + "exclude").negate());
        config.keySet().removeAll(Set.of("include", "exclude", PARTITIONS, REPLICAS));
        return new Group(
                matches,
                count(settings, prefix + PARTITIONS, partitions),
                count(settings, prefix + REPLICAS, replicas),
                config);
    }

    private static Predicate<String> anyOf(Map<String, String> settings, String key) {
        try {
            return list(settings.getOrDefault(key, ""))
                    .map(pattern -> Pattern.compile(pattern).asMatchPredicate())
                    .reduce(topic -> false, Predicate::or);
        } catch (PatternSyntaxException e) {
            throw new WalNotifyException(
                    Kind.OTHER,
                    Printable.escape(key) + " must list regular expressions: " + e.getDescription() + ".",
                    e);
        }
    }

    private static int count(Map<String, String> settings, String key, int otherwise) {
        String text = settings.getOrDefault(key, "").strip();
        if (!text.matches("|-1|[1-9]\\d{0,8}")) {
            throw new WalNotifyException(
                    Kind.OTHER, Printable.escape(key) + " must be a number from 1 up, or -1 for the broker's default.");
        }
        return text.isEmpty() ? otherwise : Integer.parseInt(text);
    }

    private static Stream<String> list(String text) {
        return Pattern.compile("\\s*,\\s*").splitAsStream(text.strip()).filter(item -> !item.isEmpty());
    }
}
