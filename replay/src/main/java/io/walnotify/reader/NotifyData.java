package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Published;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A notify-data record: the content of a logical decoding message under {@link #PREFIX}. An event has format 2, and all else format 1.
 *
 * <pre>
 * 0x01 flags(1) pid(4) channel NUL payload NUL                                      attributes
 * 0x02 flags(1) pid(4) channel NUL listened(1) type(1) partition(4) length(4) value attributes
 *
 * attributes = [key NUL] { name NUL (0x00 | 0x01 value NUL) }
 * </pre>
 *
 * @param foldable whether an equal record earlier in the transaction makes this one redundant. Only a copy of a stock notification
 *     says that it does not, since a key or an event rules folding out by itself
 * @param gap whether this is a gap marker, whose payload is the reason
 * @param published null unless it is an event
 */
public record NotifyData(
        int pid,
        String channel,
        String payload,
        @Nullable String key,
        Map<String, @Nullable String> headers,
        boolean foldable,
        boolean gap,
        @Nullable Published published) {
    public static final String PREFIX = "walnotify";

    /** The most that payload, key and headers may hold together, in bytes. */
    public static final int MAX_CONTENT = 1_000_000;

    /** More than any valid record's length, even one that is all the separators of tiny headers. */
    public static final int MAX_LENGTH = 3 * MAX_CONTENT;

    static final int SIGNAL_FORMAT = 1;
    static final int EVENT_FORMAT = 2;
    static final int HAS_KEY = 1;
    static final int DO_NOT_FOLD = 2;
    static final int GAP = 4;
    static final int NO_PARTITION = -1;

    /** A record of format 1. */
    public NotifyData(
            int pid,
            String channel,
            String payload,
            @Nullable String key,
            Map<String, @Nullable String> headers,
            boolean foldable,
            boolean gap) {
        this(pid, channel, payload, key, headers, foldable, gap, null);
    }

    /** The record that a notification was read from. */
    public static NotifyData of(Notification sent) {
        return new NotifyData(
                sent.pid(),
                sent.channel(),
                sent.payload(),
                sent.key(),
                sent.headers(),
                !sent.relayed(),
                false,
                sent.published());
    }

    /** The gap or the notification that this record stands for. Only an ordered one has a position inside a transaction. */
    public Event toEvent(String id, long xid, Instant time, Position position) {
        return gap
                ? new Gap(id, channel, payload, time, position)
                : new Notification(
                        id,
                        channel,
                        payload,
                        key,
                        headers,
                        pid,
                        xid,
                        time,
                        position.insideTransaction(),
                        !foldable,
                        position,
                        published);
    }

    /** The last value of a key is its state, so the second "on" of "on, off, on" is no repeat. Neither is an event. */
    public boolean mayFold() {
        return foldable && !gap && key == null && published == null;
    }

    /** See {@link Notification#listenChannel}. */
    public String listenChannel() {
        return published == null ? channel : requireNonNull(published.listenChannel());
    }

    public static NotifyData decode(WalMessage.Message message) throws MalformedException {
        return decode(message.content(), message.length());
    }

    /** {@code content} is the start of a record of {@code length} bytes, or all of it. */
    public static NotifyData decode(byte[] content, long length) throws MalformedException {
        return new NotifyDataDecoder(content).decode(length);
    }

    public byte[] encode() {
        int flags = (key == null ? 0 : HAS_KEY) | (foldable ? 0 : DO_NOT_FOLD) | (gap ? GAP : 0);
        byte[] name = (channel + '\0').getBytes(UTF_8);
        byte[] value = published == null ? (payload + '\0').getBytes(UTF_8) : encode(published);
        byte[] attributes = attributes();
        return ByteBuffer.allocate(6 + name.length + value.length + attributes.length)
                .put((byte) (published == null ? SIGNAL_FORMAT : EVENT_FORMAT))
                .put((byte) flags)
                .putInt(pid)
                .put(name)
                .put(value)
                .put(attributes)
                .array();
    }

    @SuppressWarnings("EnumOrdinal") // Golden files fix the order.
    private byte[] encode(Published event) {
        byte[] value = event.type().bytesOf(payload);
        return ByteBuffer.allocate(10 + value.length)
                .put((byte) listenChannel().getBytes(UTF_8).length)
                .put((byte) event.type().ordinal())
                .putInt(requireNonNullElse(event.partition(), NO_PARTITION))
                .putInt(value.length)
                .put(value)
                .array();
    }

    private byte[] attributes() {
        StringBuilder fields = new StringBuilder(key == null ? "" : key + '\0');
        headers.forEach((name, value) -> fields.append(name)
                .append(value == null ? "\0" : "\0\1" + value)
                .append('\0'));
        return fields.toString().getBytes(UTF_8);
    }
}
