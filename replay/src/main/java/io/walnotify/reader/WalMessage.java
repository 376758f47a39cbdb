package io.walnotify.reader;

import static java.util.Objects.requireNonNull;

import io.walnotify.Lsn;
import io.walnotify.Printable;
import io.walnotify.Provenance;
import io.walnotify.Published;
import java.time.Instant;
import java.util.Map;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** What a walsender running pgoutput sends, as far as notifications are concerned. */
public sealed interface WalMessage {
    /** Starts a transaction that has already committed. {@code commitLsn} is where its commit record starts. */
    record Begin(Lsn commitLsn, Instant commitTime, int xid) implements WalMessage {}

    /**
     * A logical decoding message. By itself, it is one under walnotify's prefix.
     *
     * @param lsn the end of its record
     * @param content all of it, or only the start if it is longer than any notify-data record can be
     * @param length the length of the whole content
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and too hot to copy.
    record Message(boolean transactional, Lsn lsn, byte[] content, int length) implements WalMessage {
        /** For an unordered one. The CRC-32C of its content tells apart two that got the same LSN. */
        public Provenance asProvenance(long database) {
            CRC32C crc = new CRC32C();
            crc.update(content);
            return new Provenance(database, Provenance.Kind.UNORDERED, lsn, crc.getValue());
        }
    }

    /**
     * A logical decoding message of another program's. Only a stream that delivers some of those is told of any.
     *
     * @param prefix null unless it is one that the stream delivers
     */
    record OtherMessage(@Nullable String prefix, Message message) implements WalMessage {
        /** The event that it stands for, whose channel is the prefix. The WAL does not say whether its writer gave text or bytes. */
        public NotifyData toData() throws MalformedException {
            String channel = requireNonNull(prefix);
            if (message.length() > NotifyData.MAX_CONTENT) {
                throw new MalformedException("a message with the prefix " + Printable.quote(channel) + " has "
                        + message.length() + " bytes, and the limit is " + NotifyData.MAX_CONTENT);
            }
            String text = NotifyDataDecoder.asText(message.content());
            Published.Type type = text == null ? Published.Type.BYTES : Published.Type.TEXT;
            String payload = text == null ? type.payloadOf(message.content()) : text;
            return new NotifyData(0, channel, payload, null, Map.of(), true, false, new Published(type, null, null));
        }
    }

    /** Ends a transaction. {@code endLsn} is where its commit record ends, and where the next may start. */
    record Commit(Lsn endLsn) implements WalMessage {}

    /** Says that everything that committed before {@code lsn} has been sent. */
    record Keepalive(Lsn lsn, boolean replyRequested) implements WalMessage {}
}
