package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Gap;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Printable;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What the gateway keeps for those who listen to a channel. */
public sealed interface Content {
    String channel();

    /** Where it stands in the WAL. */
    Position position();

    /** About how many bytes a client is sent for it. */
    int length();

    /** What it takes of the heap. */
    long footprint();

    /**
     * The protocol message for a client. The array may be shared, and must not be changed.
     *
     * @throws Refusal if the client's connection must end here
     */
    byte[] messageIn(Encoding encoding);

    /** Whether it has come through the primary's queue, and not through the WAL. */
    default boolean isStock() {
        return this instanceof Encoded encoded && encoded.fields() == null;
    }

    /** The same content for a client that has asked for envelopes. */
    default Content enveloped() {
        return this;
    }

    /**
     * A notification, encoded once for all who listen.
     *
     * @param utf8 its NotificationResponse
     * @param fields all that its envelope has but the payload. Null for a stock notification
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Encoded(
            String channel,
            byte[] utf8,
            boolean ascii,
            Position position,
            @Nullable Notification fields) implements Content {
        private static final int PID_AT = 5;
        private static final int CHANNEL_AT = 9;

        public static Encoded of(Notification sent) {
            Notification fields = new Notification(
                    sent.id(),
                    sent.channel(),
                    "",
                    sent.key(),
                    sent.headers(),
                    sent.pid(),
                    sent.xid(),
                    sent.time(),
                    sent.ordered(),
                    sent.relayed(),
                    sent.position());
            return of(sent.pid(), sent.channel(), sent.payload(), sent.position(), fields);
        }

        public static Encoded stock(int pid, String channel, String payload, Position position) {
            return of(pid, channel, payload, position, null);
        }

        private static Encoded of(
                int pid, String channel, String payload, Position position, @Nullable Notification fields) {
            byte[] name = channel.getBytes(UTF_8);
            byte[] text = payload.getBytes(UTF_8);
            return new Encoded(
                    channel,
                    Backend.notification(pid, name, text),
                    name.length + text.length == channel.length() + payload.length(),
                    position,
                    fields);
        }

        /** Whether it is a copy, in the WAL, of a stock notification. */
        public boolean isCopy() {
            return fields != null && fields.relayed();
        }

        @Override
        public int length() {
            return utf8.length;
        }

        @Override
        public long footprint() {
            return 128 + Footprint.ofArray(utf8.length) + (fields == null ? 0 : fields.footprint());
        }

        @Override
        public Content enveloped() {
            return fields == null ? this : of(pid(), channel, Envelope.of(fields, payload()), position, null);
        }

        @Override
        public byte[] messageIn(Encoding encoding) {
            if (ascii || encoding.charset().equals(UTF_8)) {
                return utf8;
            }
            byte[] name = encoding.encode(channel);
            byte[] payload = encoding.encode(payload());
            if (name == null || payload == null) {
                throw new Refusal(
                        Cause.UNTRANSLATABLE,
                        "a notification on channel " + Printable.quote(channel) + " at " + position.lsn()
                                + " has a character with no equivalent in encoding " + encoding.name()
                                + ". Listen with client_encoding UTF8.");
            }
            return Backend.notification(pid(), name, payload);
        }

        private int pid() {
            return ByteBuffer.wrap(utf8).getInt(PID_AT);
        }

        private String payload() {
            int start = CHANNEL_AT + channel.getBytes(UTF_8).length + 1;
            return new String(utf8, start, utf8.length - 1 - start, UTF_8);
        }
    }

    /** A gap marker. A verified one ends the connection of whoever comes to it, and another is only a warning. */
    record GapMarker(String channel, String text, Trust trust, Position position) implements Content {
        /** Whether a marker comes from the operator's relay. Any role can write one. */
        public enum Trust {
            VERIFIED,
            /** The gateway has no key to check it with. */
            UNKNOWN,
            FORGED
        }

        private static final int LONGEST_REASON = 500;

        public static GapMarker of(Gap gap, Trust trust) {
            String reason = gap.reason()
                    .substring(0, Math.min(LONGEST_REASON, gap.reason().length()));
            return new GapMarker(
                    gap.channel(),
                    "notifications on channel " + Printable.quote(gap.channel()) + " may have been missed: "
                            + Printable.escape(reason),
                    trust,
                    gap.position());
        }

        /** A client that resumes relies on missing nothing, so only a marker that is known to be forged lets it pass. */
        public boolean preventsResuming() {
            return trust != Trust.FORGED;
        }

        @Override
        public int length() {
            return 2 * text.length();
        }

        @Override
        public long footprint() {
            return 320L + length();
        }

        @Override
        public byte[] messageIn(Encoding encoding) {
            if (trust == Trust.VERIFIED) {
                throw new Refusal(Cause.RELAY_GAP, text);
            }
            return Backend.warning("an unverified gap marker says that " + text, encoding)
                    .encode();
        }
    }
}
