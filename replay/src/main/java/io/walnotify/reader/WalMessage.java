package io.walnotify.reader;

import io.walnotify.Lsn;
import java.time.Instant;
import java.util.zip.CRC32C;

/** What a walsender running pgoutput sends, as far as notifications are concerned. */
public sealed interface WalMessage {
    /** Starts a transaction that has already committed. {@code commitLsn} is where its commit record starts. */
    record Begin(Lsn commitLsn, Instant commitTime, int xid) implements WalMessage {}

    /**
     * A logical decoding message under walnotify's prefix.
     *
     * @param lsn the end of its record
     * @param content all of it, or only the start if it is longer than any notify-data record can be
     * @param length the length of the whole content
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and too hot to copy.
    record Message(boolean transactional, Lsn lsn, byte[] content, int length) implements WalMessage {
        /** The CRC-32C of the content, which tells apart two unordered records that got the same LSN. */
        public long checksum() {
            CRC32C crc = new CRC32C();
            crc.update(content);
            return crc.getValue();
        }
    }

    /** Ends a transaction. {@code endLsn} is where its commit record ends, and where the next may start. */
    record Commit(Lsn endLsn) implements WalMessage {}

    /** Says that everything that committed before {@code lsn} has been sent. */
    record Keepalive(Lsn lsn, boolean replyRequested) implements WalMessage {}
}
