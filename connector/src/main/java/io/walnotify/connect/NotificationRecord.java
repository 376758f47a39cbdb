package io.walnotify.connect;

import static java.util.Objects.requireNonNullElse;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.SlotName;
import io.walnotify.connect.value.Value;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * A notification's record, with less work for Connect. An exactly-once worker hashes each record three times, with its value, headers
 * and offset, and it reads only the last offset of a batch.
 */
final class NotificationRecord extends SourceRecord {
    private final int hash;
    private final int parts;

    /** {@code slot} and {@code claimedTopics} are for the offset. */
    NotificationRecord(
            Notification notification,
            String topic,
            Value value,
            ConnectHeaders headers,
            SlotName slot,
            String claimedTopics) {
        super(
                Offsets.PARTITION,
                new LazyOffset(notification.position(), slot, claimedTopics),
                topic,
                notification.partition(),
                Schema.STRING_SCHEMA,
                requireNonNullElse(notification.key(), notification.channel()),
                value.schema(),
                value.content(),
                notification.time().toEpochMilli(),
                headers);
        hash = notification.position().hashCode();
        parts = value.parts();
    }

    /** See {@link Value#parts}. */
    int parts() {
        return parts;
    }

    /** Equal records have equal offsets, and so the same position. */
    @Override
    public int hashCode() {
        return hash;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof NotificationRecord record && record.hash == hash && super.equals(record);
    }

    private static final class LazyOffset extends AbstractMap<String, Object> {
        private final Position position;
        private final SlotName slot;
        private final String topics;

        LazyOffset(Position position, SlotName slot, String topics) {
            this.slot = slot;
            this.position = position;
            this.topics = topics;
        }

        @Override
        public Set<Map.Entry<String, Object>> entrySet() {
            return Collections.unmodifiableMap(Offsets.encode(position, slot, topics))
                    .entrySet();
        }
    }
}
