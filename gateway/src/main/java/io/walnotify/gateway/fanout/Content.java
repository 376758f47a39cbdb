package io.walnotify.gateway.fanout;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Gap;
import io.walnotify.Position;
import io.walnotify.Printable;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import java.util.Arrays;

/** What the log holds for those who listen to a channel. */
sealed interface Content {
    /** Where it stands in the WAL. */
    Position position();

    /** About how many bytes a client is sent for it. */
    int length();

    /**
     * The protocol message for a client. The array may be shared, and must not be changed.
     *
     * @throws Refusal if the client's connection must end here
     */
    byte[] messageIn(Encoding encoding);

    /** A notification, encoded once for all who listen. {@code utf8} is its NotificationResponse. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Encoded(byte[] utf8, boolean ascii, boolean relayed, Position position) implements Content {
        static Encoded of(int pid, String channel, String payload, boolean relayed, Position position) {
            byte[] name = channel.getBytes(UTF_8);
            byte[] text = payload.getBytes(UTF_8);
            return new Encoded(
                    Backend.notification(pid, name, text).encode(),
                    name.length + text.length == channel.length() + payload.length(),
                    relayed,
                    position);
        }

        @Override
        public int length() {
            return utf8.length;
        }

        @Override
        public byte[] messageIn(Encoding encoding) {
            if (ascii || encoding.charset().equals(UTF_8)) {
                return utf8;
            }
            byte[] body = Arrays.copyOfRange(utf8, 5, utf8.length);
            Message.Reader fields = new Message(Backend.NOTIFICATION_RESPONSE, body, body.length).read();
            int pid = fields.int32();
            String name = fields.string(UTF_8);
            byte[] channel = encoding.encode(name);
            byte[] payload = encoding.encode(fields.string(UTF_8));
            if (channel == null || payload == null) {
                throw new Refusal(
                        Cause.UNTRANSLATABLE,
                        "a notification on channel " + Printable.quote(name) + " at " + position.lsn()
                                + " has a character with no equivalent in encoding " + encoding.name()
                                + ". Listen with client_encoding UTF8.");
            }
            return Backend.notification(pid, channel, payload).encode();
        }
    }

    /** A gap marker. A verified one ends the connection of whoever comes to it, and another is only a warning. */
    record GapMarker(String text, boolean verified, Position position) implements Content {
        private static final int LONGEST_REASON = 500;

        static GapMarker of(Gap gap, boolean verified) {
            String reason = gap.reason()
                    .substring(0, Math.min(LONGEST_REASON, gap.reason().length()));
            return new GapMarker(
                    "notifications on channel " + Printable.quote(gap.channel()) + " may have been missed: "
                            + Printable.escape(reason),
                    verified,
                    gap.position());
        }

        @Override
        public int length() {
            return 2 * text.length();
        }

        @Override
        public byte[] messageIn(Encoding encoding) {
            if (verified) {
                throw new Refusal(Cause.RELAY_GAP, text);
            }
            return Backend.warning("an unverified gap marker says that " + text, encoding)
                    .encode();
        }
    }
}
