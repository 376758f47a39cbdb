package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.text.Normalizer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Names the topics, and limits how many a task writes to, since any role can invent channels.
 *
 * <p>Kafka treats {@code .} and {@code _} in topic names as the same character. No two channels collide even so: a
 * plain channel has no dot, and every other name has a capital letter, which no plain channel has.
 */
final class Topics {
    static final Pattern PLAIN = Pattern.compile("[a-z0-9_-]+");

    private static final int SLUG_LENGTH = 40;
    private static final int HASH_BYTES = 10;
    private static final int MAX_CACHED_CHANNELS = 10_000;

    private final String prefix;
    private final List<Route> routes;
    private final int limit;
    private final Set<String> claimed = new HashSet<>();
    private final Map<String, String> topicByChannel = new HashMap<>();

    Topics(String prefix, List<Route> routes, int limit) {
        this.prefix = prefix;
        this.routes = routes;
        this.limit = limit;
        routes.forEach(route -> claimed.add(prefix + '.' + route.name()));
    }

    String heartbeat() {
        return prefix + "-heartbeat";
    }

    String rejected() {
        return prefix + "-rejected";
    }

    /** The channel's topic, or null if that would be one topic too many. */
    @Nullable
    String claim(String channel) {
        String topic = topicByChannel.get(channel);
        if (topic == null) {
            topic = prefix + '.' + suffix(channel);
            if (claimed.size() >= limit && !claimed.contains(topic)) {
                return null;
            }
            claimed.add(topic);
            if (topicByChannel.size() == MAX_CACHED_CHANNELS) {
                topicByChannel.clear();
            }
            topicByChannel.put(channel, topic);
        }
        return topic;
    }

    private String suffix(String channel) {
        for (Route route : routes) {
            if (route.pattern().matcher(channel).matches()) {
                return route.name();
            }
        }
        return PLAIN.matcher(channel).matches() ? channel : slug(channel) + "-X" + hash(channel);
    }

    private static String slug(String channel) {
        String slug = Normalizer.normalize(channel, Normalizer.Form.NFD)
                .replaceAll("[\\u0300-\\u036f]", "")
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9_]+", "-")
                .replaceAll("^-|-$", "");
        return slug.isEmpty() ? "channel" : slug.substring(0, Math.min(slug.length(), SLUG_LENGTH));
    }

    private static String hash(String channel) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(channel.getBytes(UTF_8));
            return HexFormat.of().formatHex(digest, 0, HASH_BYTES);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}
