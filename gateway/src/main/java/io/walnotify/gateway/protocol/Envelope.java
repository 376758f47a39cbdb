package io.walnotify.gateway.protocol;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import io.walnotify.Notification;
import org.jspecify.annotations.Nullable;

/** A notification as one JSON object, with its id and all its other fields. */
public final class Envelope {
    private Envelope() {}

    public static String of(Notification notification) {
        return of(notification, notification.payload());
    }

    static String of(Notification fields, String payload) {
        StringBuilder json = new StringBuilder(224 + payload.length());
        quote(fields.id(), json.append("{\"id\":"));
        quote(fields.channel(), json.append(",\"channel\":"));
        quote(payload, json.append(",\"payload\":"));
        quote(fields.key(), json.append(",\"key\":"));
        json.append(",\"headers\":{");
        int first = json.length();
        fields.headers().forEach((name, value) -> {
            quote(name, json.append(json.length() == first ? "" : ","));
            quote(value, json.append(':'));
        });
        return json.append("},\"pid\":")
                .append(fields.pid())
                .append(",\"xid\":")
                .append(fields.xid())
                .append(",\"lsn\":\"")
                .append(fields.position().lsn())
                .append("\",\"time\":\"")
                .append(fields.time())
                .append("\",\"ordered\":")
                .append(fields.ordered())
                .append('}')
                .toString();
    }

    private static void quote(@Nullable String text, StringBuilder json) {
        if (text == null) {
            json.append("null");
        } else {
            JsonStringEncoder.getInstance().quoteAsString(text, json.append('"'));
            json.append('"');
        }
    }
}
