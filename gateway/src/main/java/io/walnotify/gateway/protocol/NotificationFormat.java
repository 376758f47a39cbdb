package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.walnotify.Printable;
import io.walnotify.hub.Publication;
import io.walnotify.hub.history.Place;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How a client wants its notifications.
 *
 * @param channel the name that they arrive under, if not their own
 * @param after where a notification takes its listener, unless its own id says that
 */
public record NotificationFormat(
        Encoding encoding,
        boolean envelopes,
        @Nullable String channel,
        @Nullable Place after) {
    public NotificationFormat(Encoding encoding, boolean envelopes) {
        this(encoding, envelopes, null, null);
    }

    /** For one that a pattern has matched. Many drivers dispatch by the name that was listened to, and an envelope has the channel inside. */
    public NotificationFormat matchedBy(String pattern, Publication sent) {
        String name = envelopes ? pattern : sent.wholeChannel();
        return name.equals(sent.channel()) ? this : new NotificationFormat(encoding, envelopes, name, after);
    }

    public NotificationFormat leadingTo(@Nullable Place place) {
        return place == null || !envelopes ? this : new NotificationFormat(encoding, true, channel, place);
    }
    /** Whether the payload goes out as it is kept. */
    public boolean isVerbatim() {
        return !envelopes && channel == null && encoding.charset().equals(UTF_8);
    }

    /** The NotificationResponse. Throws a {@link Refusal} if the client's encoding cannot hold it. */
    public byte[] encode(Publication sent) {
        int pid = sent.fields().pid();
        if (isVerbatim()) {
            return Backend.notification(pid, sent.channel().getBytes(UTF_8), sent.payload());
        }
        String text = new String(sent.payload(), UTF_8);
        byte[] name = encoding.encode(requireNonNullElse(channel, sent.channel()));
        byte[] payload = encoding.encode(
                envelopes
                        ? Envelope.of(after == null ? sent.fields().id() : after.idOf(sent), sent.fields(), text)
                        : text);
        if (name == null || payload == null) {
            throw new Refusal(
                    Cause.UNTRANSLATABLE,
                    "a notification on channel " + Printable.quote(sent.channel()) + " at "
                            + sent.position().lsn() + " has a character with no equivalent in encoding "
                            + encoding.name() + ". Listen with client_encoding UTF8.");
        }
        return Backend.notification(pid, name, payload);
    }

    /** What goes before a verbatim payload, which a NUL then follows. */
    public static byte[] head(Publication sent) {
        byte[] whole = Backend.notification(sent.fields().pid(), sent.channel().getBytes(UTF_8), new byte[0]);
        ByteBuffer.wrap(whole).putInt(1, whole.length - 1 + sent.payload().length);
        return Arrays.copyOf(whole, whole.length - 1);
    }
}
