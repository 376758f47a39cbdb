package io.walnotify.connect.value;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.Notification;
import io.walnotify.Published;
import io.walnotify.connect.host.ValueConverter;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;

/** The bytes that were published, or the text in UTF-8. */
final class BytesFormat extends ValueFormat {
    private final boolean verbatim;

    BytesFormat(ValueConverter converter) {
        verbatim = converter.is("ByteArray") || converter.is("io.debezium.converters.BinaryData");
    }

    @Override
    Value make(Notification notification) {
        byte[] bytes = requireNonNull(notification.value());
        long inBase64 = (bytes.length + 2L) / 3 * 4;
        return new Value(Schema.BYTES_SCHEMA, bytes, verbatim ? bytes.length : inBase64, 1);
    }

    @Override
    public SchemaAndValue ofOwn(String json) {
        return new SchemaAndValue(Schema.BYTES_SCHEMA, json.getBytes(UTF_8));
    }

    @Override
    public boolean writesJson(Notification notification) {
        return verbatim && notification.type() == Published.Type.JSON;
    }
}
