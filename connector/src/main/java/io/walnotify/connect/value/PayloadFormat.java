package io.walnotify.connect.value;

import io.walnotify.Notification;
import io.walnotify.Published;
import io.walnotify.connect.host.ValueConverter;
import org.apache.kafka.connect.data.Schema;

/** The payload as a string. */
final class PayloadFormat extends ValueFormat {
    private final boolean verbatim;

    PayloadFormat(ValueConverter converter) {
        verbatim = converter.is("String");
    }

    @Override
    Value make(Notification notification) {
        String payload = notification.payload();
        return new Value(
                Schema.STRING_SCHEMA, payload, verbatim ? TextSize.raw(payload) : TextSize.escaped(payload), 1);
    }

    @Override
    public boolean writesJson(Notification notification) {
        return verbatim && notification.type() == Published.Type.JSON;
    }
}
