package io.walnotify.cli;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.Notification;
import io.walnotify.Printable;
import io.walnotify.gateway.protocol.Envelope;
import java.time.temporal.ChronoUnit;

/** Results as single lines, in which users' text cannot act on a terminal. */
final class OutputFormat {
    private OutputFormat() {}

    static String text(Notification notification) {
        return notification.time().truncatedTo(ChronoUnit.MILLIS) + "\t" + Printable.escape(notification.channel())
                + "\t"
                + switch (notification.type()) {
                    // Text has its backslashes doubled, so it can look like neither of these.
                    case TOMBSTONE -> "\\N";
                    case BYTES -> notification.payload();
                    case TEXT, JSON -> Printable.escape(notification.payload());
                };
    }

    static String json(Notification notification) {
        return escape(Envelope.of(notification));
    }

    static String json(JsonNode node) {
        return escape(node.toString());
    }

    /** Jackson escapes only the control characters of ASCII. Any others can only be inside strings. */
    private static String escape(String text) {
        StringBuilder line = new StringBuilder(text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (Printable.isControl(c)) {
                line.append(Printable.escape(String.valueOf(c)));
            } else {
                line.append(c);
            }
        }
        return line.toString();
    }
}
