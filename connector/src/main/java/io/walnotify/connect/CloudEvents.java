package io.walnotify.connect;

import io.walnotify.Notification;
import io.walnotify.Published;
import io.walnotify.connect.value.ValueFormat;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gives records the headers of CloudEvents 1.0 in the binary mode of its Kafka binding.
 *
 * @param source the attribute of that name, or empty to add no headers
 */
record CloudEvents(String source, ValueFormat format) {
    /** Throws unless the text is a URI reference. */
    static void requireSource(String text) {
        try {
            new URI(text);
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(
                    "It must be a URI or a path, such as /shop/orders: " + e.getReason() + ".", e);
        }
    }

    /** The writer's headers, and the attributes to which it has given no value. */
    Map<String, @Nullable String> headersOf(Notification notification) {
        if (source.isEmpty()) {
            return notification.headers();
        }
        Map<String, @Nullable String> headers = new LinkedHashMap<>(notification.headers());
        headers.putIfAbsent("ce_specversion", "1.0");
        headers.putIfAbsent("ce_id", notification.id());
        headers.putIfAbsent("ce_source", source);
        headers.putIfAbsent("ce_type", notification.channel());
        headers.putIfAbsent("ce_time", notification.time().toString());
        if (notification.type() != Published.Type.TOMBSTONE && format.writesJson(notification)) {
            headers.putIfAbsent("content-type", "application/json");
        }
        return headers;
    }
}
