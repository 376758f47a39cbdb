package io.walnotify.reader;

import io.walnotify.schema.Installer;
import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * A started logical replication stream, for one thread.
 *
 * <p>A flush position is sent only by {@link #confirm}. Every other status update has none, and gives what was
 * received as its write position: a walsender at shutdown waits for the flush position to reach the end of the WAL,
 * but settles for the write position if there is no flush position.
 */
public final class WalStream {
    /** The longest that {@link #read} waits. Data ends the wait at once. */
    public static final Duration READ_TIMEOUT = Duration.ofMillis(50);

    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);

    private final DatabaseUrl url;
    private final Wire wire;
    private final Naps naps;
    private long napNanos;
    private long committed;
    private long unbroken;
    private Lsn received = Lsn.ZERO;
    private long lastHeard = System.nanoTime();

    WalStream(DatabaseUrl url, Connection connection, SlotName slot, Lsn start, Duration gather) {
        this.url = url;
        this.naps = new Naps(gather);
        try {
            wire = new Wire(connection);
            // With conversion, a prefix that has no UTF-8 form would stop the stream at that message forever.
            command("SET client_encoding = 'SQL_ASCII'", 'Z');
            // The streaming option is left off: with it, the messages of a rolled-back savepoint look like any others.
            command(
                    "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s', messages 'true')"
                            .formatted(slot.quoted(), start, Installer.PUBLICATION),
                    'W');
        } catch (IOException | SQLException | MalformedException e) {
            throw failure(e);
        }
    }

    /** What has arrived, after waiting up to {@link #READ_TIMEOUT} if nothing has. */
    public List<WalMessage> read() {
        List<WalMessage> messages = new ArrayList<>();
        try {
            LockSupport.parkNanos(napNanos);
            long sent = 0;
            Frames.Frame frame = wire.next();
            if (frame == null && wire.receive(READ_TIMEOUT)) {
                lastHeard = System.nanoTime();
                frame = wire.next();
            }
            for (; frame != null; frame = wire.next()) {
                if (frame.type() == 'c' || frame.type() == 'C') {
                    throw new EOFException("the server ended the stream");
                }
                WalMessage message = frame.type() == 'd' ? PgOutput.decode(frame.body()) : null;
                sent = frame.type() == 'd' ? PgOutput.sendTime(frame.body()) : 0;
                unbroken = message instanceof WalMessage.Keepalive ? 0 : unbroken + 1;
                if (message instanceof WalMessage.Begin begin) {
                    committed = PgOutput.micros(begin.commitTime());
                    naps.countCommit();
                } else if (message instanceof WalMessage.Message record && !record.transactional()) {
                    // Its age is unknown.
                    committed = sent;
                } else if (message instanceof WalMessage.Keepalive keepalive) {
                    received = received.max(keepalive.lsn());
                    if (keepalive.replyRequested()) {
                        sendStatus(false);
                    }
                }
                if (message != null) {
                    messages.add(message);
                }
            }
            napNanos = sent == 0 ? 0 : naps.after(unbroken, committed, sent, lastHeard);
            return messages;
        } catch (IOException | SQLException | MalformedException e) {
            throw failure(e);
        }
    }

    /** How long it is since the last byte was read. */
    public Duration silence() {
        return Duration.ofNanos(System.nanoTime() - lastHeard);
    }

    /** Shows the server that the reader is alive, and wakes a standby's walsender that has slept through a commit. */
    public void sendStatus(boolean requestReply) {
        sendStatus(Lsn.ZERO, requestReply);
    }

    /** Lets the server forget everything before {@code stored}. This cannot be undone. */
    public void confirm(Lsn stored) {
        sendStatus(stored, false);
    }

    private void sendStatus(Lsn flushed, boolean requestReply) {
        ByteBuffer update = ByteBuffer.allocate(34)
                .put((byte) 'r')
                .putLong(received.max(flushed).value())
                .putLong(flushed.value())
                .putLong(Lsn.ZERO.value())
                .putLong(PgOutput.micros(Instant.now()))
                .put((byte) (requestReply ? 1 : 0));
        try {
            wire.send('d', update.array());
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private void command(String command, char answer) throws IOException, SQLException, MalformedException {
        wire.query(command);
        for (Frames.Frame frame = wire.next(); frame == null || frame.type() != answer; frame = wire.next()) {
            if (frame == null && !wire.receive(READ_TIMEOUT) && silence().compareTo(START_TIMEOUT) > 0) {
                throw new SocketTimeoutException("the server did not start the stream");
            }
        }
    }

    private WalNotifyException failure(Exception cause) {
        return url.failure("stream from", Wire.asSqlException(cause));
    }
}
