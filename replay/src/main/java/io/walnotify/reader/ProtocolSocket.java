package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.Printable;
import io.walnotify.transport.SocketCapture;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The socket of a connection that pgjdbc has opened, secured and authenticated, taken over for streaming.
 *
 * <p>pgjdbc's own copy stream is not suitable. It allocates every message whole, so that one huge foreign message would
 * stop the slot forever; its blocking read keeps status updates out; and its other read polls every millisecond and
 * misses the end of the stream. The driver must not be used again after this, except to close the connection.
 */
final class ProtocolSocket {
    private static final Logger LOG = LoggerFactory.getLogger(ProtocolSocket.class);

    private static final Duration NOTICE_REPEAT_INTERVAL = Duration.ofSeconds(30);

    private final FrameDecoder frames = new FrameDecoder();
    private final Socket socket;
    private final InputStream in;
    private final OutputStream out;
    private String lastNotice = "";
    private long lastNoticeTime;

    ProtocolSocket(SocketCapture.Connected idle) throws SQLException, IOException {
        // pgjdbc applies GSSAPI encryption above the socket, where it cannot be taken over.
        String encrypted = "SELECT EXISTS (SELECT FROM pg_stat_gssapi WHERE pid = pg_backend_pid() AND encrypted)";
        if (Sql.row(idle.connection(), encrypted, row -> row.getBoolean(1))) {
            throw new SQLException("GSSAPI encryption is not supported; use TLS and gssencmode=disable", "08004");
        }
        socket = idle.socket();
        in = socket.getInputStream();
        out = socket.getOutputStream();
    }

    void send(char type, byte[] body) throws IOException {
        out.write(ByteBuffer.allocate(5 + body.length)
                .put((byte) type)
                .putInt(4 + body.length)
                .put(body)
                .array());
        out.flush();
    }

    void query(String sql) throws IOException {
        send('Q', (sql + '\0').getBytes(UTF_8));
    }

    /** Waits for bytes, and says whether any came. Under TLS, one record comes at a time. */
    boolean receive(Duration timeout) throws IOException {
        try {
            socket.setSoTimeout((int) timeout.toMillis());
            frames.fill(in);
            return true;
        } catch (SocketTimeoutException e) {
            return false;
        }
    }

    /** The next message already received, if any. An ErrorResponse is thrown, and a NoticeResponse logged. */
    FrameDecoder.@Nullable Frame next() throws SQLException, MalformedException {
        FrameDecoder.Frame frame = frames.next();
        for (; frame != null && frame.type() == 'N'; frame = frames.next()) {
            log(fields(frame).toString());
        }
        if (frame != null && frame.type() == 'E') {
            throw new PSQLException(fields(frame));
        }
        return frame;
    }

    /** Gives a failure on the socket the SQLSTATE that the driver would have. */
    static SQLException asSqlException(Exception cause) {
        String state = cause instanceof IOException ? "08006" : "XX000";
        return cause instanceof SQLException sql ? sql : new SQLException(cause.getMessage(), state, cause);
    }

    /** A walsender that waits for an absent standby repeats its warning at every status update. */
    private void log(String notice) {
        long now = System.nanoTime();
        if (!notice.equals(lastNotice) || now - lastNoticeTime > NOTICE_REPEAT_INTERVAL.toNanos()) {
            LOG.warn("The server says: {}", Printable.escape(notice));
            lastNotice = notice;
            lastNoticeTime = now;
        }
    }

    private static ServerErrorMessage fields(FrameDecoder.Frame frame) {
        return new ServerErrorMessage(UTF_8.decode(frame.body()).toString());
    }
}
