package io.walnotify.connect;

import io.walnotify.connect.topics.TopicLimits;

/** What Kafka asks of records, beyond the connector's own settings. */
interface Limits {
    /** For samples, which are not sent. */
    Limits NONE = topic -> TopicLimits.NONE;

    /** The topic is the one that the task names, before any transform. */
    TopicLimits of(String topic);

    /** How many partitions the topic is known to have. */
    default int partitions(String topic) {
        return Integer.MAX_VALUE;
    }

    /** The lesser of the producer's {@code max.request.size} and {@code buffer.memory}, or the largest int if that is unknown. */
    default int requestBytes() {
        return Integer.MAX_VALUE;
    }
}
