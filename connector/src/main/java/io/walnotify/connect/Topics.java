package io.walnotify.connect;

import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many topics a connector writes to, since any role can invent channels.
 *
 * <p>A connector cannot ask Kafka which topics exist. So each offset lists the topics that have been claimed, and the
 * next task starts from that list. A topic stands there as a short digest, because the offset is written at every commit.
 */
final class Topics {
    static final int DIGEST_CHARACTERS = 12;

    /** This keeps an offset well below Kafka's default limit for a record. */
    static final int MAX_STORED = 10_000;

    private static final int MAX_CACHED_CHANNELS = 10_000;

    private final TopicNames names;
    private final int limit;
    private final Set<String> claimed = new HashSet<>();
    private final Map<String, String> topicByChannel = new HashMap<>();
    private final StringBuilder digests;
    private String stored;

    /** {@code stored} is what {@link #stored} gave an earlier task, or empty. */
    Topics(TopicNames names, int limit, String stored) {
        this.names = names;
        this.limit = limit;
        this.stored = stored;
        this.digests = new StringBuilder(stored);
        names.fixed().forEach(topic -> claimed.add(digest(topic)));
        for (int i = 0; i < stored.length(); i += DIGEST_CHARACTERS) {
            claimed.add(stored.substring(i, i + DIGEST_CHARACTERS));
        }
    }

    TopicNames names() {
        return names;
    }

    /** Whether {@link #claim} is known to add no topic for this channel. */
    boolean isCached(String channel) {
        return topicByChannel.containsKey(channel);
    }

    /** The channel's topic, or null if that would be one topic too many. */
    @Nullable
    String claim(String channel) {
        String topic = topicByChannel.get(channel);
        if (topic != null) {
            return topic;
        }
        topic = names.of(channel);
        String digest = digest(topic);
        if (claimed.size() >= limit && !claimed.contains(digest)) {
            return null;
        }
        if (claimed.add(digest) && digests.length() < MAX_STORED * DIGEST_CHARACTERS) {
            digests.append(digest);
        }
        if (topicByChannel.size() == MAX_CACHED_CHANNELS) {
            topicByChannel.clear();
        }

        topicByChannel.put(channel, topic);
        return topic;
    }

    /** The claimed topics other than the routes', for an offset. It is the same object until another is claimed. */
    String stored() {
        if (stored.length() < digests.length()) {
            stored = digests.toString();
        }
        return stored;
    }

    private String digest(String topic) {
        return Base64.getUrlEncoder()
                .encodeToString(TopicNames.sha256(names.suffixOf(topic)))
                .substring(0, DIGEST_CHARACTERS);
    }
}
