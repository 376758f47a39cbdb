package io.walnotify.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.walnotify.Notification;
import io.walnotify.Printable;
import java.time.temporal.ChronoUnit;

/** Results as single lines, in which users' text cannot act on a terminal. */
final class OutputFormat {
    private OutputFormat() {}

    static String text(Notification notification) {
        return notification.time().truncatedTo(ChronoUnit.MILLIS) + "\t" + Printable.escape(notification.channel())
                + "\t" + Printable.escape(notification.payload());
    }

    static String json(Notification notification) {
        ObjectNode line = JsonNodeFactory.instance
                .objectNode()
                .put("id", notification.id())
                .put("channel", notification.channel())
                .put("payload", notification.payload())
                .put("key", notification.key());
        notification.headers().forEach(line.putObject("headers")::put);
        return json(line.put("pid", notification.pid())
                .put("xid", notification.xid())
                .put("lsn", notification.position().lsn().toString())
                .put("time", notification.time().toString())
                .put("ordered", notification.ordered()));
    }

    /** Jackson escapes only the control characters of ASCII. Any others can only be inside strings. */
    static String json(JsonNode node) {
        String text = node.toString();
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
