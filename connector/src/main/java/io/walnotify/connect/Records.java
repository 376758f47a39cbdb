package io.walnotify.connect;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.Rejection;
import io.walnotify.SlotName;
import io.walnotify.connect.value.UnfitValueException;
import io.walnotify.connect.value.Value;
import io.walnotify.connect.value.ValueFormat;
import io.walnotify.log.LogBatch;
import io.walnotify.log.LogParts;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Lays events out as Kafka records. What Kafka would refuse goes to the rejected topic, so no writer can stop the task. */
final class Records {
    /** A record, and at least as many bytes as it will take once converted. Parsed JSON may count for more, by the heap that it takes. */
    record Sized(SourceRecord record, long bytes) {}

    private record Content(Value value, Map<String, @Nullable String> headers, long bytes) {}

    static final Position SAMPLE_POSITION = new Position(0, 1, Lsn.ZERO, 0, Provenance.start(0, Lsn.ZERO));

    private static final Logger LOG = LoggerFactory.getLogger(Records.class);
    private static final String ID = "walnotify.id";
    private static final String CHANNEL = "walnotify.channel";
    private static final int EXCERPT_CHARACTERS = 512;
    private static final int LOG_FRAMING = 256;
    private static final int BYTES_FOR_A_PART = 32;

    private final SlotName slot;
    private final Topics topics;
    private final ValueFormat format;
    private final CloudEvents cloudEvents;
    private final Admission admission;
    private long rejected;

    Records(SlotName slot, Topics topics, ValueFormat format, CloudEvents cloudEvents, Admission admission) {
        this.slot = slot;
        this.topics = topics;
        this.format = format;
        this.cloudEvents = cloudEvents;
        this.admission = admission;
    }

    /** See {@link ValueFormat#footprintAtOnce}. */
    long footprintAtOnce() {
        return format.footprintAtOnce();
    }

    /** Claims a topic ahead of {@link #of}, so that the records of one poll share one list of topics in their offsets. */
    void claimTopic(Notification notification) {
        if (needsTopic(notification)) {
            topics.claim(notification.channel());
        }
    }

    /** The topic whose limits {@link #of} will ask for, which this claims. */
    Optional<String> topicOf(Notification notification) {
        return Optional.ofNullable(needsTopic(notification) ? topics.claim(notification.channel()) : null);
    }

    private boolean needsTopic(Notification notification) {
        try {
            return topics.isCached(notification.channel()) || refusalOf(notification, content(notification)) == null;
        } catch (UnfitValueException e) {
            return false;
        }
    }

    private Content content(Notification notification) throws UnfitValueException {
        Value value = format.of(notification);
        Map<String, @Nullable String> headers = cloudEvents.headersOf(notification);
        return new Content(value, headers, RecordSize.of(notification, headers, value));
    }

    /** What is wrong before a topic is claimed, so that a record which no topic could take claims none. */
    private Admission.@Nullable Refusal refusalOf(Notification notification, Content content) {
        String fault = topics.isCached(notification.channel())
                ? null
                : topics.names().faultOf(topics.names().of(notification.channel()));
        return fault == null
                ? admission.refusalOf(content.bytes())
                : new Admission.Refusal(Admission.INVALID_TOPIC, fault);
    }

    Sized of(Event event) {
        if (event instanceof Notification notification) {
            return notification(notification);
        }
        if (event instanceof Gap gap) {
            return rejected(
                    event, gap.id(), gap.channel(), "gap", "notifications may be missing", gap.reason(), gap.time());
        }
        Rejection rejection = (Rejection) event;
        return rejected(
                event, rejection.id(), null, "malformed", rejection.reason(), rejection.excerpt(), rejection.time());
    }

    /** It has a timestamp because transforms such as TimestampRouter fail without one. */
    SourceRecord heartbeat(Position position) {
        SchemaAndValue value = format.ofOwn(JsonNodeFactory.instance
                .objectNode()
                .put("timeline", position.timeline())
                .put("lsn", position.lsn().toString())
                .toString());
        return new SourceRecord(
                Offsets.PARTITION,
                offset(position),
                topics.names().heartbeat(),
                null,
                Schema.STRING_SCHEMA,
                "heartbeat",
                value.schema(),
                value.value(),
                System.currentTimeMillis());
    }

    /**
     * The log topic's records for a batch. They go before the other records of the same events, and have the offset from before
     * those, so that no stored offset is ahead of either kind.
     */
    List<SourceRecord> log(LogBatch batch, Position before) {
        return LogParts.of(
                        batch,
                        Math.max(LOG_FRAMING, admission.maxBytes(topics.names().log()) - LOG_FRAMING))
                .stream()
                .map(part -> new SourceRecord(
                        Offsets.PARTITION,
                        offset(before),
                        topics.names().log(),
                        0,
                        null,
                        null,
                        null,
                        null,
                        batch.written().toEpochMilli(),
                        new ConnectHeaders().addString(LogParts.HEADER, part)))
                .toList();
    }

    private Sized notification(Notification notification) {
        Content content;
        try {
            content = content(notification);
        } catch (UnfitValueException e) {
            return rejected(notification, e.reason(), String.valueOf(e.getMessage()));
        }
        Admission.Refusal refusal = refusalOf(notification, content);
        if (refusal != null) {
            return rejected(notification, refusal.reason(), refusal.detail());
        }
        String topic = topics.claim(notification.channel());
        if (topic == null) {
            return rejected(
                    notification,
                    "too-many-topics",
                    "the channel needs a new topic, and " + Settings.TOPIC_MAX_COUNT + " has been reached");
        }
        refusal = admission.refusalOf(notification, content.bytes(), topic);
        return refusal == null
                ? new Sized(
                        notificationRecord(notification, content, topic),
                        Math.max(
                                content.bytes(),
                                (long) BYTES_FOR_A_PART * content.value().parts()))
                : rejected(notification, refusal.reason(), refusal.detail());
    }

    /** A record like those of a notification without a key, on which to try transforms and converters. */
    SourceRecord sampleNotification(String topic) {
        Notification sample = new Notification(
                "id",
                "channel",
                format.samplePayload(),
                null,
                Map.of(),
                1,
                1,
                Instant.now(),
                true,
                false,
                SAMPLE_POSITION);
        try {
            return notificationRecord(sample, content(sample), topic);
        } catch (UnfitValueException e) {
            throw new IllegalStateException("every format takes the sample", e);
        }
    }

    private SourceRecord notificationRecord(Notification notification, Content content, String topic) {
        ConnectHeaders headers = new ConnectHeaders();
        headers.addString(ID, notification.id()).addString(CHANNEL, notification.channel());
        content.headers().forEach(headers::addString);
        return new NotificationRecord(notification, topic, content.value(), headers, slot, topics.stored());
    }

    private Sized rejected(Notification notification, String reason, String detail) {
        return rejected(
                notification,
                notification.id(),
                notification.channel(),
                reason,
                detail,
                notification.payload(),
                notification.time());
    }

    private Sized rejected(
            Event event, String id, @Nullable String channel, String reason, String detail, String body, Instant time) {
        // The topic has them all. The log has the 1st, 2nd, 4th and so on, so that a writer cannot flood it.
        if (Long.bitCount(++rejected) == 1) {
            LOG.warn(
                    "Rejection {} since the start: {} goes to {} ({}: {})",
                    rejected,
                    id,
                    topics.names().rejected(),
                    reason,
                    detail);
        }
        return rejectedRecord(event, id, channel, reason, detail, body, time);
    }

    /** A record like those of the rejected topic, on which to try transforms. */
    SourceRecord sampleRejection(Position position) {
        return rejectedRecord(new Progress(position), "id", "channel", "gap", "", "", Instant.now())
                .record();
    }

    private Sized rejectedRecord(
            Event event, String id, @Nullable String channel, String reason, String detail, String body, Instant time) {
        int kept = body.offsetByCodePoints(0, Math.min(EXCERPT_CHARACTERS, body.codePointCount(0, body.length())));
        String value = JsonNodeFactory.instance
                .objectNode()
                .put("id", id)
                .put("channel", channel)
                .put("reason", reason)
                .put("detail", detail)
                .put("body", body.substring(0, kept))
                .toString();
        ConnectHeaders headers = new ConnectHeaders();
        headers.addString(ID, id).addString("walnotify.reason", reason);
        if (channel != null) {
            headers.addString(CHANNEL, channel);
        }
        // Under one key for each channel, compaction would remove all but its last rejection.
        String key = admission.isCompacted(topics.names().rejected()) ? id : requireNonNullElse(channel, reason);
        SchemaAndValue own = format.ofOwn(value);
        SourceRecord record = new SourceRecord(
                Offsets.PARTITION,
                offset(event.position()),
                topics.names().rejected(),
                null,
                Schema.STRING_SCHEMA,
                key,
                own.schema(),
                own.value(),
                time.toEpochMilli(),
                headers);
        return new Sized(record, 6L * value.length());
    }

    private Map<String, Object> offset(Position position) {
        return Offsets.encode(position, slot, topics.stored());
    }
}
