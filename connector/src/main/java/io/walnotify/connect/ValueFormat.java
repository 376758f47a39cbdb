package io.walnotify.connect;

import io.walnotify.Notification;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/** What a record's value holds. */
enum ValueFormat {
    PAYLOAD,
    ENVELOPE;

    private static final Schema ENVELOPE_SCHEMA = SchemaBuilder.struct()
            .name("io.walnotify.Notification")
            .version(1)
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
            .field("ordered", Schema.BOOLEAN_SCHEMA)
            .build();

    Schema schema() {
        return this == PAYLOAD ? Schema.STRING_SCHEMA : ENVELOPE_SCHEMA;
    }

    Object value(Notification notification) {
        if (this == PAYLOAD) {
            return notification.payload();
        }
        return new Struct(ENVELOPE_SCHEMA)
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
    }
}
