package io.walnotify.tools.worker;

import io.walnotify.Printable;
import io.walnotify.tools.settings.SettingsErrors;
import io.walnotify.tools.settings.WorkerSettings;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.NewTopic;

/** Connect's {@code topic.creation.*} settings: the first group that matches a topic decides how it is made. */
final class TopicCreationRules {
    private static final String PREFIX = "topic.creation.";
    private static final String PARTITIONS = "partitions";
    private static final String REPLICAS = "replication.factor";

    private record Group(Predicate<String> matches, int partitions, int replicas, Map<String, String> config) {}

    private final Group fallback;
    private final List<Group> groups;

    TopicCreationRules(WorkerSettings settings) {
        fallback = group(settings, "default", -1, -1);
        groups = list(settings.get(PREFIX + "groups"))
                .filter(name -> !name.equals("default"))
                .map(name -> group(settings, name, fallback.partitions(), fallback.replicas()))
                .toList();
    }

    NewTopic of(String topic) {
        Group group = groups.stream()
                .filter(each -> each.matches().test(topic))
                .findFirst()
                .orElse(fallback);
        return new NewTopic(topic, group.partitions(), (short) group.replicas()).configs(group.config());
    }

    private static Group group(WorkerSettings settings, String name, int partitions, int replicas) {
        String prefix = PREFIX + name + ".";
        Map<String, String> config = settings.under(prefix);
        Predicate<String> matches = anyOf(settings, prefix + "include")
                .and(anyOf(settings, prefix + "exclude").negate());
        config.keySet().removeAll(Set.of("include", "exclude", PARTITIONS, REPLICAS));
        return new Group(
                matches,
                count(settings, prefix + PARTITIONS, partitions),
                count(settings, prefix + REPLICAS, replicas),
                config);
    }

    private static Predicate<String> anyOf(WorkerSettings settings, String key) {
        try {
            return list(settings.get(key))
                    .map(pattern -> Pattern.compile(pattern).asMatchPredicate())
                    .reduce(topic -> false, Predicate::or);
        } catch (PatternSyntaxException e) {
            throw SettingsErrors.because(
                    Printable.escape(key) + " must list regular expressions: " + e.getDescription() + ".", e);
        }
    }

    private static int count(WorkerSettings settings, String key, int otherwise) {
        String text = settings.get(key);
        if (!text.matches("|-1|[1-9]\\d{0,3}")) {
            throw SettingsErrors.because(
                    Printable.escape(key) + " must be a number from 1 to 9999, or -1 for the broker's default.");
        }
        return text.isEmpty() ? otherwise : Integer.parseInt(text);
    }

    private static Stream<String> list(String text) {
        return Pattern.compile("\\s*,\\s*").splitAsStream(text).filter(item -> !item.isEmpty());
    }
}
