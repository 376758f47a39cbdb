package io.walnotify.reader;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.schema.Installer;
import io.walnotify.transport.SocketCapture;
import java.io.EOFException;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/**
 * Speaks the streaming replication protocol on a walsender's socket.
 *
 * <p>A flush position is sent only by {@link #confirm}. Every other status update has none, and gives what was
 * received as its write position: a walsender at shutdown waits for the flush position to reach the end of the WAL,
 * but settles for the write position if there is no flush position.
 */
final class WalStream implements ReplicationStream {
    private static final Duration START_TIMEOUT = Duration.ofSeconds(30);

    private final DatabaseUrl url;
    private final ProtocolSocket socket;
    private final ReadPacer pacer;
    private final Set<String> prefixes;
    private long pauseNanos;
    private long committed;
    private long messagesSinceKeepalive;
    private Lsn received = Lsn.ZERO;
    private long lastReceivedNanos = System.nanoTime();

    WalStream(
            DatabaseUrl url,
            SocketCapture.Connected connection,
            SlotName slot,
            Lsn start,
            Duration gather,
            Set<String> prefixes) {
        this.url = url;
        this.prefixes = prefixes;
        this.pacer = new ReadPacer(gather);
        try {
            socket = new ProtocolSocket(connection);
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

    @Override
    public List<WalMessage> read() {
        List<WalMessage> messages = new ArrayList<>();
        try {
            LockSupport.parkNanos(pauseNanos);
            long sent = 0;
            FrameDecoder.Frame frame = socket.next();
            if (frame == null && socket.receive(READ_TIMEOUT)) {
                lastReceivedNanos = System.nanoTime();
                frame = socket.next();
            }
            for (; frame != null; frame = socket.next()) {
                if (frame.type() == 'c' || frame.type() == 'C') {
                    throw new EOFException("the server ended the stream");
                }
                WalMessage message = frame.type() == 'd' ? PgOutput.decode(frame.body(), prefixes) : null;
                sent = frame.type() == 'd' ? PgOutput.sendTime(frame.body()) : 0;
                messagesSinceKeepalive = message instanceof WalMessage.Keepalive ? 0 : messagesSinceKeepalive + 1;
                if (message instanceof WalMessage.Begin begin) {
                    committed = PgOutput.micros(begin.commitTime());
                    pacer.countCommit();
                } else if (message instanceof WalMessage.Message record && !record.transactional()) {
                    // An unordered message has no commit time, so it counts as new.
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
            pauseNanos =
                    sent == 0 ? 0 : pacer.nextPauseNanos(messagesSinceKeepalive, committed, sent, lastReceivedNanos);
            return messages;
        } catch (IOException | SQLException | MalformedException e) {
            throw failure(e);
        }
    }

    @Override
    public Duration idleTime() {
        return Duration.ofNanos(System.nanoTime() - lastReceivedNanos);
    }

    @Override
    public void sendStatus(boolean requestReply) {
        sendStatus(Lsn.ZERO, requestReply);
    }

    @Override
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
            socket.send('d', update.array());
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private void command(String command, char answer) throws IOException, SQLException, MalformedException {
        socket.query(command);
        for (FrameDecoder.Frame frame = socket.next(); frame == null || frame.type() != answer; frame = socket.next()) {
            if (frame == null && !socket.receive(READ_TIMEOUT) && idleTime().compareTo(START_TIMEOUT) > 0) {
                throw new SocketTimeoutException("the server did not start the stream");
            }
        }
    }

    private WalNotifyException failure(Exception cause) {
        return url.failure("stream from", ProtocolSocket.asSqlException(cause));
    }
}
