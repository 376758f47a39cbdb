package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.walnotify.Lsn;
import io.walnotify.Published;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Decodes the CopyData messages of a replication stream that runs pgoutput's protocol version 1. */
final class PgOutput {
    /** Times on the wire are microseconds since this. */
    static final Instant EPOCH = Instant.parse("2000-01-01T00:00:00Z");

    /** Compared as bytes: another writer's prefix need not be text in any encoding. */
    private static final ByteBuffer PREFIX = ByteBuffer.wrap((NotifyData.PREFIX + '\0').getBytes(US_ASCII));

    private static final int XLOG_DATA_HEADER = 24;

    /** How much is kept of content that is too long. The id of an unordered rejection depends on it. */
    private static final int OVERSIZED_PREFIX_BYTES = 1024;

    private PgOutput() {}

    /**
     * Decodes one CopyData body, which may have been cut short after its headers.
     *
     * @param prefixes those of other programs that are delivered. If there are none, their messages are left out
     * @return null for what does not concern notifications, such as origins and changes to tables
     */
    static @Nullable WalMessage decode(ByteBuffer data, Set<String> prefixes) throws MalformedException {
        try {
            byte type = data.get();
            if (type == 'k') {
                Lsn lsn = new Lsn(data.getLong());
                skip(data, Long.BYTES);
                return new WalMessage.Keepalive(lsn, data.get() != 0);
            }
            if (type != 'w') {
                throw new MalformedException("a replication message has the unknown type " + type);
            }
            return output(skip(data, XLOG_DATA_HEADER), prefixes);
        } catch (BufferUnderflowException e) {
            throw new MalformedException("a replication message ends too soon", e);
        }
    }

    private static @Nullable WalMessage output(ByteBuffer data, Set<String> prefixes) throws MalformedException {
        return switch (data.get()) {
            case 'B' -> new WalMessage.Begin(new Lsn(data.getLong()), time(data.getLong()), data.getInt());
            case 'M' -> message(data, prefixes);
            case 'C' -> new WalMessage.Commit(new Lsn(skip(data, 1 + Long.BYTES).getLong()));
            default -> null;
        };
    }

    /** When the server sent a CopyData body, in µs by its clock. The body must be one that decodes. */
    static long sendTime(ByteBuffer data) {
        return data.getLong(1 + (data.get(0) == 'w' ? 2 : 1) * Long.BYTES);
    }

    /** The counterpart of {@link #sendTime} for a time that has been decoded. */
    static long micros(Instant time) {
        return (time.getEpochSecond() - EPOCH.getEpochSecond()) * 1_000_000 + time.getNano() / 1000;
    }

    private static @Nullable WalMessage message(ByteBuffer data, Set<String> prefixes) throws MalformedException {
        boolean transactional = (data.get() & 1) != 0;
        Lsn lsn = new Lsn(data.getLong());
        if (data.remaining() >= PREFIX.limit()
                && data.slice(data.position(), PREFIX.limit()).equals(PREFIX)) {
            return content(transactional, lsn, skip(data, PREFIX.limit()));
        }
        if (prefixes.isEmpty()) {
            return null;
        }
        StringBuilder prefix = new StringBuilder();
        for (byte next = data.get(); next != 0; next = data.get()) {
            if (prefix.append((char) next).length() > Published.MAX_CHANNEL_BYTES) {
                // It is none of those that are delivered, and the body may have been cut inside it.
                return new WalMessage.OtherMessage(null, new WalMessage.Message(transactional, lsn, new byte[0], 0));
            }
        }
        return new WalMessage.OtherMessage(
                prefixes.contains(prefix.toString()) ? prefix.toString() : null, content(transactional, lsn, data));
    }

    private static WalMessage.Message content(boolean transactional, Lsn lsn, ByteBuffer data)
            throws MalformedException {
        int length = data.getInt();

        if (length < data.remaining()) {
            throw new MalformedException("a logical decoding message is longer than it says");
        }
        int kept = length > NotifyData.MAX_LENGTH ? OVERSIZED_PREFIX_BYTES : length;
        byte[] content = new byte[Math.min(kept, data.remaining())];
        data.get(content);
        return new WalMessage.Message(transactional, lsn, content, length);
    }

    private static Instant time(long micros) {
        return Instant.ofEpochSecond(EPOCH.getEpochSecond() + micros / 1_000_000, micros % 1_000_000 * 1000);
    }

    private static ByteBuffer skip(ByteBuffer data, int bytes) {
        if (data.remaining() < bytes) {
            throw new BufferUnderflowException();
        }
        return data.position(data.position() + bytes);
    }
}
