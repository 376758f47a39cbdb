package io.walnotify.connect.value;

import io.walnotify.Event;
import io.walnotify.Notification;
import io.walnotify.Published;
import io.walnotify.connect.host.ValueConverter;
import java.util.List;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;

/** What a record's value holds. */
public abstract sealed class ValueFormat permits PayloadFormat, BytesFormat, JsonFormat, EnvelopeFormat {
    /** The values of the setting. */
    public static final List<String> NAMES = List.of("payload", "bytes", "json", "envelope");

    ValueFormat() {}

    /** The making of a value is given up once that is sure to have more than {@code maxBytes}. */
    public static ValueFormat named(String name, ValueConverter converter, int maxBytes) {
        return switch (name) {
            case "payload" -> new PayloadFormat(converter);
            case "bytes" -> new BytesFormat(converter);
            case "json" -> new JsonFormat(converter, maxBytes);
            case "envelope" -> new EnvelopeFormat(converter);
            default -> throw new IllegalArgumentException("there is no format " + name);
        };
    }

    /** A tombstone is one in every format. */
    public final Value of(Notification notification) throws UnfitValueException {
        return notification.type() == Published.Type.TOMBSTONE ? Value.TOMBSTONE : make(notification);
    }

    abstract Value make(Notification notification) throws UnfitValueException;

    /** The value of a heartbeat or a rejected record, which pass the same converter. */
    public SchemaAndValue ofOwn(String json) {
        return new SchemaAndValue(Schema.STRING_SCHEMA, json);
    }

    /** The {@link Event#footprint} of the events whose values may be made in one poll. */
    public long footprintAtOnce() {
        return Long.MAX_VALUE;
    }

    /** A payload on which to try transforms and converters. */
    public String samplePayload() {
        return "1";
    }

    /** Whether a consumer is known to find JSON as this notification's value. */
    public abstract boolean writesJson(Notification notification);
}
