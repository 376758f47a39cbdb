package io.walnotify.gateway.forward;

import io.walnotify.Printable;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.hub.Footprint;
import io.walnotify.reader.MalformedException;
import io.walnotify.reader.NotifyData;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** A notification that a client has sent, and that the primary has yet to be given. */
public record Outgoing(Kind kind, NotifyData data) {
    /** How the client sent it. */
    public enum Kind {
        STOCK,
        WAL,
        UNORDERED
    }

    /** The longest NoticeResponse that can hold one. */
    public static final int LONGEST_NOTICE = 2 * NotifyData.MAX_LENGTH + 64 * 1024;

    /** The SQLSTATE with which the routines in {@code walnotify_forward} report a notification. */
    private static final String SQL_STATE = "WN001";

    /** The notification that a NoticeResponse reports, or null if it is a notice for the client. */
    public static @Nullable Outgoing reportedBy(Message notice) {
        if (!Backend.field(notice, 'C').equals(SQL_STATE)) {
            return null;
        }
        String text = Backend.field(notice, 'M');
        int kind = text.isEmpty() ? -1 : "swu".indexOf(text.charAt(0));
        try {
            if (kind < 0 || !notice.isWhole()) {
                throw new IllegalArgumentException("it does not start with its kind, or is too long");
            }
            byte[] record = HexFormat.of().parseHex(text, 1, text.length());
            return new Outgoing(Kind.values()[kind], NotifyData.decode(record, record.length));
        } catch (MalformedException | IllegalArgumentException e) {
            throw new Refusal(
                    Cause.PROTOCOL_VIOLATION,
                    "SQLSTATE " + SQL_STATE + " is reserved for notifications to forward, and this one is malformed: "
                            + Printable.escape(String.valueOf(e.getMessage())),
                    e);
        }
    }

    /** The heap that it takes, in bytes. */
    public long footprint() {
        long characters = (long) data.channel().length()
                + data.payload().length()
                + (data.key() == null ? 0 : data.key().length());
        for (var header : data.headers().entrySet()) {
            characters += 64
                    + header.getKey().length()
                    + (header.getValue() == null ? 0 : header.getValue().length());
        }
        return 192 + Footprint.ofArray(2 * characters);
    }
}
