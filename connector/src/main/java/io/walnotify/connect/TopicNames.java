package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import io.walnotify.connect.topics.TopicCatalog;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.text.Normalizer;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Names the connector's topics.
 *
 * <p>Kafka treats {@code .} and {@code _} in topic names as the same character. No two channels under the prefix collide even so: a
 * plain channel has no dot, and every other name has a capital letter, which no plain channel has. A template gives exact names
 * instead, of which some must be refused.
 *
 * @param template empty unless {@code topic.template} is set
 * @param hostTopics where the host keeps its offsets, settings and status
 */
record TopicNames(String prefix, String template, List<Route> routes, Set<String> hostTopics) {
    private static final String CHANNEL = "{channel}";
    private static final int MAX_LENGTH = 249;
    private static final Pattern LEGAL = Pattern.compile("(?!\\.\\.?$)[A-Za-z0-9._-]{1," + MAX_LENGTH + "}");

    /** The usual names of Connect's topics, which other workers and connectors on the same brokers have too. */
    private static final Pattern CONNECTS = Pattern.compile("connect-(cluster-)?(configs|offsets|status)(-.*)?");

    private static final Pattern PLAIN = Pattern.compile("[a-z0-9_-]+");

    private static final int SLUG_LENGTH = 40;
    private static final int HASH_BYTES = 10;

    String heartbeat() {
        return prefix + "-heartbeat";
    }

    String log() {
        return prefix + "-log";
    }

    String rejected() {
        return prefix + "-rejected";
    }

    /** Throws unless the text could give a topic's name. */
    static void requireTemplate(String text) {
        if (!LEGAL.matcher(text.replace(CHANNEL, "c")).matches()) {
            throw new IllegalArgumentException(Printable.quote(text) + " cannot name a topic. Use up to " + MAX_LENGTH
                    + " letters, digits, dots, underscores and hyphens, and " + CHANNEL + " for the channel.");
        }
    }

    /** The channel's topic, which may have a {@link #faultOf fault}. */
    String of(String channel) {
        for (Route route : routes) {
            if (route.pattern().matcher(channel).matches()) {
                return templateOf(route).replace(CHANNEL, channel);
            }
        }
        if (!template.isEmpty()) {
            return template.replace(CHANNEL, channel);
        }
        return prefix
                + '.'
                + (PLAIN.matcher(channel).matches() && prefix.length() + channel.length() < MAX_LENGTH
                        ? channel
                        : slug(channel) + "-X" + HexFormat.of().formatHex(sha256(channel), 0, HASH_BYTES));
    }

    /** The topics that the settings name in full. */
    List<String> fixed() {
        return Stream.concat(routes.stream().map(this::templateOf), Stream.of(template))
                .filter(name -> !name.isEmpty() && !name.contains(CHANNEL))
                .toList();
    }

    private String templateOf(Route route) {
        return template.isEmpty() && PLAIN.matcher(route.name()).matches() ? prefix + '.' + route.name() : route.name();
    }

    /** Why no channel may be published to a topic, or null if one may. */
    @Nullable
    String faultOf(String topic) {
        String name = Printable.quote(topic);
        if (!LEGAL.matcher(topic).matches()) {
            return "Kafka would refuse the topic " + name + ", since a name has up to " + MAX_LENGTH
                    + " of A-Z, a-z, 0-9, '.', '_' and '-'";
        }
        Predicate<String> same = other -> TopicCatalog.unify(other).equals(TopicCatalog.unify(topic));
        if (Stream.of(heartbeat(), log(), rejected(), prefix + "-offsets").anyMatch(same)) {
            return "the topic " + name + " is the connector's own";
        }
        boolean chosen = topic.startsWith(prefix + '.');
        if (hostTopics.stream().anyMatch(same)
                || (!chosen && CONNECTS.matcher(topic).matches())) {
            return "the topic " + name + " is Connect's";
        }
        return !chosen && TopicCatalog.unify(topic).startsWith("_")
                ? "the topic " + name + " starts as those of Kafka and its tools do"
                : null;
    }

    /** What tells a topic from the connector's others: what follows the prefix and its dot, or else a slash and all of its name. */
    String suffixOf(String topic) {
        return topic.startsWith(prefix + '.') ? topic.substring(prefix.length() + 1) : '/' + topic;
    }

    private static String slug(String channel) {
        String slug = Normalizer.normalize(channel, Normalizer.Form.NFD)
                .replaceAll("[\\u0300-\\u036f]", "")
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9_]+", "-")
                .replaceAll("^-|-$", "");
        return slug.isEmpty() ? "channel" : slug.substring(0, Math.min(slug.length(), SLUG_LENGTH));
    }

    static byte[] sha256(String text) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
