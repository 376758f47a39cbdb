package io.walnotify.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.text.Normalizer;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * Names the connector's topics.
 *
 * <p>Kafka treats {@code .} and {@code _} in topic names as the same character. No two channels collide even so: a
 * plain channel has no dot, and every other name has a capital letter, which no plain channel has.
 */
record TopicNames(String prefix, List<Route> routes) {
    static final Pattern PLAIN = Pattern.compile("[a-z0-9_-]+");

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

    String of(String channel) {
        return withPrefix(suffix(channel));
    }

    String withPrefix(String suffix) {
        return prefix + '.' + suffix;
    }

    /** What follows the prefix and its dot in the name of a channel's topic. */
    String suffix(String channel) {
        for (Route route : routes) {
            if (route.pattern().matcher(channel).matches()) {
                return route.name();
            }
        }
        return PLAIN.matcher(channel).matches()
                ? channel
                : slug(channel) + "-X" + HexFormat.of().formatHex(sha256(channel), 0, HASH_BYTES);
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
