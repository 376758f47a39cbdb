package io.walnotify.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.reader.NotifyData;
import java.lang.ref.WeakReference;
import java.time.Instant;
import java.util.Map;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** A notification, as all who listen share it. */
public final class Publication implements Item {
    /** How it has come to the hub. */
    public enum Origin {
        WAL,
        /** The module or a relay has copied a stock notification to the WAL. */
        COPY,
        /** Through the primary's own queue. */
        STOCK
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    private record Encoded(
            Object format, byte[] bytes, @Nullable Encoded other) {}

    private final Origin origin;
    private final Notification fields;
    private final byte[] payload;
    private final @Nullable QueueArrival arrival;
    private volatile @Nullable WeakReference<Encoded> encodings;

    private Publication(
            Origin origin, Notification from, byte[] payload, Position position, @Nullable QueueArrival arrival) {
        this.origin = origin;
        this.arrival = arrival;
        this.payload = payload;
        fields = new Notification(
                from.id(),
                from.channel(),
                "",
                from.key(),
                from.headers(),
                from.pid(),
                from.xid(),
                from.time(),
                from.ordered(),
                from.relayed(),
                position,
                from.published());
    }

    public static Publication of(Notification sent) {
        return new Publication(
                sent.relayed() ? Origin.COPY : Origin.WAL, sent, sent.payload().getBytes(UTF_8), sent.position(), null);
    }

    /** It has no id of its own, and no commit time, so it has the hub's time of {@code now}. */
    public static Publication stock(NotifyData heard, QueueArrival arrival, Instant now, Position position) {
        Notification fields =
                new Notification("", heard.channel(), "", null, Map.of(), heard.pid(), 0, now, true, false, position);
        return new Publication(Origin.STOCK, fields, heard.payload().getBytes(UTF_8), position, arrival);
    }

    /** The same stock notification, further on in the WAL. */
    public Publication at(Position position) {
        return new Publication(origin, fields, payload, position, arrival);
    }

    public Origin origin() {
        return origin;
    }

    /** For a stock notification. */
    public QueueArrival arrival() {
        return requireNonNull(arrival);
    }

    /** All but the payload. */
    public Notification fields() {
        return fields;
    }

    /** In UTF-8. The array is shared, and must not be changed. */
    public byte[] payload() {
        return payload;
    }

    /**
     * A front end's encoding, made once for all who read it at about the same time. It is not counted, so the collector may take it.
     * Any thread may ask.
     */
    public <F> byte[] encodedAs(F format, BiFunction<F, Publication, byte[]> encoder) {
        WeakReference<Encoded> reference = encodings;
        Encoded known = reference == null ? null : reference.get();
        for (Encoded each = known; each != null; each = each.other) {
            if (each.format.equals(format)) {
                return each.bytes;
            }
        }
        byte[] bytes = encoder.apply(format, this);
        encodings = new WeakReference<>(new Encoded(format, bytes, known));
        return bytes;
    }

    @Override
    public String channel() {
        return fields.listenChannel();
    }

    @Override
    public String wholeChannel() {
        return fields.channel();
    }

    @Override
    public Position position() {
        return fields.position();
    }

    @Override
    public int length() {
        return 11 + fields.channel().length() + payload.length;
    }

    @Override
    public long footprint() {
        return 128 + Footprint.ofArray(length()) + fields.footprint();
    }
}
