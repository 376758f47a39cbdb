package io.walnotify.gateway.protocol;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import io.walnotify.Notification;
import io.walnotify.Published;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/** A notification as one JSON object, with its id and all its other fields. */
public final class Envelope {
    private Envelope() {}

    public static String of(Notification notification) {
        return of(notification.id(), notification, notification.payload());
    }

    static String of(String id, Notification fields, String payload) {
        StringBuilder json = new StringBuilder(224 + payload.length());
        quote(id, json.append("{\"id\":"));
        quote(fields.channel(), json.append(",\"channel\":"));
        quote(fields.type() == Published.Type.TOMBSTONE ? null : payload, json.append(",\"payload\":"));
        quote(fields.key(), json.append(",\"key\":"));
        json.append(",\"headers\":{");
        int first = json.length();
        fields.headers().forEach((name, value) -> {
            quote(name, json.append(json.length() == first ? "" : ","));
            quote(value, json.append(':'));
        });
        json.append("},\"pid\":")
                .append(fields.pid())
                .append(",\"xid\":")
                .append(fields.xid())
                .append(",\"lsn\":\"")
                .append(fields.position().lsn())
                .append("\",\"time\":\"")
                .append(format(fields.time()))
                .append("\",\"ordered\":")
                .append(fields.ordered());
        if (fields.published() != null) {
            quote(fields.type().label(), json.append(",\"type\":"));
            json.append(",\"partition\":").append(fields.partition());
        }
        return json.append('}').toString();
    }

    /** As {@link Instant#toString}, in a fraction of its time. A local time leaves out its seconds if they are zero. */
    private static String format(Instant time) {
        return time.getNano() == 0
                ? time.toString()
                : LocalDateTime.ofEpochSecond(time.getEpochSecond(), time.getNano(), ZoneOffset.UTC) + "Z";
    }

    private static void quote(@Nullable String text, StringBuilder json) {
        if (text == null) {
            json.append("null");
        } else {
            int plain = 0;
            while (plain < text.length()
                    && text.charAt(plain) >= ' '
                    && text.charAt(plain) != '"'
                    && text.charAt(plain) != '\\') {
                plain++;
            }
            // The encoder appends one character at a time, which takes several times as long.
            JsonStringEncoder.getInstance()
                    .quoteAsString(text.substring(plain), json.append('"').append(text.substring(0, plain)));
            json.append('"');
        }
    }
}
