package io.walnotify.hub.stock;

import io.walnotify.reader.NotifyData;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Gives forwarded notifications their sender's pid back. The primary puts the pid of the gateway's own connection on
 * them, so that connection sends the client's pid on {@link #CHANNEL} before them, and an empty payload after them. A
 * transaction's notifications are adjacent in the server's queue, so every gateway that hears them can undo this.
 */
public final class SenderMarkers {
    public static final String CHANNEL = "walnotify.sender";

    private static final Pattern PID = Pattern.compile("-?[0-9]{1,10}");

    private int forwarder;
    private int sender;

    /** A change of the rules is announced on the same channel. */
    static boolean announcesRules(NotifyData heard) {
        return heard.channel().equals(CHANNEL) && heard.payload().equals("rules");
    }

    /** Takes each notification in turn. Returns it with its sender's pid, or nothing for a marker. */
    Optional<NotifyData> restore(NotifyData heard) {
        if (!heard.channel().equals(CHANNEL)) {
            return Optional.of(
                    heard.pid() != forwarder
                            ? heard
                            : new NotifyData(sender, heard.channel(), heard.payload(), null, Map.of(), false, false));
        }
        forwarder = heard.pid();
        sender = PID.matcher(heard.payload()).matches() ? (int) Long.parseLong(heard.payload()) : forwarder;
        return Optional.empty();
    }
}
