package io.walnotify.connect.topics;

import java.util.function.UnaryOperator;
import org.apache.kafka.common.config.TopicConfig;

/**
 * What a topic's configuration means for its records.
 *
 * @param maxBytes {@code max.message.bytes}, or the largest int if that is unknown
 * @param compacted whether a record is removed once a later one has its key
 */
public record TopicLimits(int maxBytes, boolean compacted, Origin origin) {
    /** How the limits came to be known. */
    public enum Origin {
        /** Kafka has said so. */
        KAFKA,
        /** The creation rules say so, but a topic that was made in another way may differ. */
        RULES,
        /** The topic cannot be made, since another's name differs only in {@code .} and {@code _}. */
        COLLISION
    }

    public static final TopicLimits NONE = new TopicLimits(Integer.MAX_VALUE, false, Origin.RULES);

    static final TopicLimits COLLIDING = new TopicLimits(Integer.MAX_VALUE, false, Origin.COLLISION);

    /** {@code config} gives a setting's value, which is empty if it is unknown. */
    static TopicLimits of(Origin origin, UnaryOperator<String> config) {
        String maxBytes = config.apply(TopicConfig.MAX_MESSAGE_BYTES_CONFIG).strip();
        return new TopicLimits(
                maxBytes.matches("\\d{1,9}") ? Integer.parseInt(maxBytes) : Integer.MAX_VALUE,
                config.apply(TopicConfig.CLEANUP_POLICY_CONFIG).contains(TopicConfig.CLEANUP_POLICY_COMPACT),
                origin);
    }

    public TopicLimits uncompacted() {
        return new TopicLimits(maxBytes, false, origin);
    }
}
