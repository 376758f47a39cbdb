package io.walnotify.connect.value;

import io.walnotify.Notification;
import io.walnotify.connect.host.ValueConverter;
import java.util.Map;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.jspecify.annotations.Nullable;

/** A Struct with every field of the notification. An event's has two more than a signal's. */
final class EnvelopeFormat extends ValueFormat {
    private static final Schema SIGNAL = schema(1).build();
    private static final Schema EVENT = schema(2)
            .field("type", Schema.OPTIONAL_STRING_SCHEMA)
            .field("partition", Schema.OPTIONAL_INT32_SCHEMA)
            .build();

    /** The fields of bounded size, and the schema as the JsonConverter writes it. */
    private static final int FIXED_BYTES = 1280;

    private static final int HEADER_BYTES = 16;

    private final ValueConverter converter;

    EnvelopeFormat(ValueConverter converter) {
        this.converter = converter;
    }

    private static SchemaBuilder schema(int version) {
        return SchemaBuilder.struct()
                .name("io.walnotify.Notification")
                .version(version)
                .field("id", Schema.STRING_SCHEMA)
                .field("channel", Schema.STRING_SCHEMA)
                .field("payload", Schema.STRING_SCHEMA)
                .field("key", Schema.OPTIONAL_STRING_SCHEMA)
                .field(
                        "headers",
                        SchemaBuilder.map(Schema.STRING_SCHEMA, Schema.OPTIONAL_STRING_SCHEMA)
                                .build())
                .field("pid", Schema.INT32_SCHEMA)
                .field("xid", Schema.INT64_SCHEMA)
                .field("lsn", Schema.STRING_SCHEMA)
                .field("time", Schema.STRING_SCHEMA)
                .field("ordered", Schema.BOOLEAN_SCHEMA);
    }

    @Override
    Value make(Notification notification) {
        Struct envelope = new Struct(notification.published() == null ? SIGNAL : EVENT)
                .put("id", notification.id())
                .put("channel", notification.channel())
                .put("payload", notification.payload())
                .put("key", notification.key())
                .put("headers", notification.headers())
                .put("pid", notification.pid())
                .put("xid", notification.xid())
                .put("lsn", notification.position().lsn().toString())
                .put("time", notification.time().toString())
                .put("ordered", notification.ordered());
        if (notification.published() != null) {
            envelope.put("type", notification.type().label()).put("partition", notification.partition());
        }
        long bytes = FIXED_BYTES
                + TextSize.escaped(notification.channel())
                + TextSize.escaped(notification.payload())
                + TextSize.escaped(notification.key());
        for (Map.Entry<String, @Nullable String> header : notification.headers().entrySet()) {
            bytes += HEADER_BYTES + TextSize.escaped(header.getKey()) + TextSize.escaped(header.getValue());
        }
        return new Value(envelope.schema(), envelope, bytes, 1);
    }

    @Override
    public boolean writesJson(Notification notification) {
        return converter.is("Json");
    }
}
