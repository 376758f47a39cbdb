package io.walnotify.connect;

import io.walnotify.Notification;
import io.walnotify.Printable;
import io.walnotify.connect.topics.TopicLimits;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a topic can take a notification and keep it.
 *
 * @param maxBytes {@code record.max.bytes}
 */
record Admission(int maxBytes, Unkeyed unkeyed, Limits limits) {
    /** What becomes of a notification without a key of the writer's, if its topic is compacted. */
    enum Unkeyed {
        REJECT,
        PUBLISH
    }

    /** The {@code reason} and {@code detail} of a rejected record. */
    record Refusal(String reason, String detail) {}

    static final String INVALID_TOPIC = "invalid-topic";

    /** What Kafka counts for a batch, beyond its one record. */
    private static final int BATCH_FRAMING = 128;

    /** The part of the decision that needs no topic. */
    @Nullable
    Refusal refusalOf(long bytes) {
        return bytes > maxBytes ? tooLarge(bytes, Settings.RECORD_MAX_BYTES, maxBytes) : null;
    }

    @Nullable
    Refusal refusalOf(Notification notification, long bytes, String topic) {
        TopicLimits known = limits.of(topic);
        if (known.origin() == TopicLimits.Origin.COLLISION) {
            return new Refusal(
                    INVALID_TOPIC,
                    "Kafka would confuse " + Printable.quote(topic)
                            + " with another topic, whose name differs only in . and _");
        }
        Integer partition = notification.partition();
        if (partition != null && partition >= limits.partitions(topic)) {
            return new Refusal(
                    "no-such-partition",
                    "it names partition " + partition + ", and " + Printable.quote(topic)
                            + " is known to have only 0 to " + (limits.partitions(topic) - 1));
        }
        long batch = bytes + BATCH_FRAMING;
        if (batch > known.maxBytes()) {
            return tooLarge(batch, "its topic's max.message.bytes", known.maxBytes());
        }
        if (batch > limits.requestBytes()) {
            return tooLarge(batch, "the producer's buffer.memory or max.request.size", limits.requestBytes());
        }
        if (known.compacted() && notification.key() == null && unkeyed == Unkeyed.REJECT) {
            return new Refusal(
                    "compacted",
                    "it has no key, and its topic is compacted, so only the channel's last notification would be kept. "
                            + "Give it a key, give the topic cleanup.policy=delete, or set "
                            + Settings.COMPACTED_UNKEYED
                            + "=publish");
        }
        return null;
    }

    /** The largest record that a topic takes. */
    int maxBytes(String topic) {
        return Math.min(maxBytes, Math.min(limits.of(topic).maxBytes(), limits.requestBytes()) - BATCH_FRAMING);
    }

    boolean isCompacted(String topic) {
        return limits.of(topic).compacted();
    }

    private static Refusal tooLarge(long bytes, String setting, int limit) {
        return new Refusal("too-large", "the record may take " + bytes + " bytes, and " + setting + " is " + limit);
    }
}
