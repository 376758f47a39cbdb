package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.transport.SocketCapture;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;

/**
 * A connection that receives stock NOTIFY. It reads only as much as it is asked for, and the rest waits in the server's
 * queue, where pgjdbc would collect all that a transaction sent. One thread may read while another sends.
 */
public final class StockListener implements AutoCloseable {
    /** What happens when the login may not listen to a channel. */
    public enum OnRefusal {
        FAIL,
        /** The caller asks for {@link #takeRefusal} of each request. */
        GO_ON
    }

    private static final Duration READ_TIMEOUT = Duration.ofMillis(100);
    private static final Duration LINGER = Duration.ofMillis(1);
    private static final Duration MAX_BATCH_TIME = Duration.ofMillis(10);
    private static final int BATCH_BYTES = 256 * 1024;
    private static final Duration SILENCE_TIMEOUT = Duration.ofSeconds(10);

    /** A name that the database's encoding cannot hold. Nobody can notify on it, so nothing is missed. */
    private static final String UNTRANSLATABLE = "22P05";

    /** The module does not let the login listen to a channel. */
    private static final String FORBIDDEN = "42501";

    private final DatabaseUrl url;
    private final OnRefusal onRefusal;
    private final Connection connection;
    private final ProtocolSocket socket;
    private final AtomicLong sent = new AtomicLong();
    private final AtomicLong answered = new AtomicLong();
    private final Map<Long, WalNotifyException> refusals = new ConcurrentHashMap<>();
    private volatile @Nullable String lastValue;
    private long waitedNanos;

    public StockListener(DatabaseUrl url) {
        this(url, OnRefusal.FAIL);
    }

    public StockListener(DatabaseUrl url, OnRefusal onRefusal) {
        this.url = url;
        this.onRefusal = onRefusal;
        SocketCapture.Connected connected = SocketCapture.connect((name, id) -> Sql.connect(url.with(name, id)));
        connection = connected.connection();
        try {
            socket = new ProtocolSocket(connected);
            // A backend whose client has frozen would hold the tail of the server's queue, until every NOTIFY fails.
            send("SET tcp_user_timeout = '60s'; SET walnotify.warn_on_listen = off");
        } catch (IOException | SQLException e) {
            Sql.abort(connection);
            throw failure(e);
        }
    }

    /** Asks for a channel, which is heard from when the request is answered. Returns the request's number. */
    public long listen(String channel) {
        return send("LISTEN " + quote(channel));
    }

    public long unlisten(String channel) {
        return send("UNLISTEN " + quote(channel));
    }

    private static String quote(String channel) {
        return '"' + channel.replace("\"", "\"\"") + '"';
    }

    /** Sends an empty query. Notifications already signalled to the backend arrive before its answer. */
    public void ping() {
        send("");
    }

    /** Sends a query that gives one value at most, and returns the request's number. */
    public long ask(String sql) {
        return send(sql);
    }

    /** The last value that a query has given, if any has. */
    public @Nullable String lastValue() {
        return lastValue;
    }

    public boolean isAnswered() {
        return answered.get() == sent.get();
    }

    /** The number of the last request that has been answered. */
    public long answered() {
        return answered.get();
    }

    /** Why a request that has been answered was refused, if it was. */
    public Optional<WalNotifyException> takeRefusal(long request) {
        return Optional.ofNullable(refusals.remove(request));
    }

    /** What has arrived, after a short wait if nothing has. Equal ones may be from separate transactions, so none folds. */
    public List<NotifyData> read() {
        return read(READ_TIMEOUT, MAX_BATCH_TIME);
    }

    /** The same for a thread that does nothing else: it waits longer for the first, and not for more to follow. */
    public List<NotifyData> readOnce() {
        return read(SILENCE_TIMEOUT.dividedBy(2), Duration.ZERO);
    }

    private List<NotifyData> read(Duration timeout, Duration batchTime) {
        List<NotifyData> notifications = new ArrayList<>();
        try {
            boolean received = socket.receive(timeout);
            waitedNanos = received || isAnswered() ? 0 : waitedNanos + timeout.toNanos();
            if (waitedNanos > SILENCE_TIMEOUT.toNanos()) {
                throw new SocketTimeoutException(
                        "the server has not answered for " + SILENCE_TIMEOUT.toSeconds() + " s");
            }
            long start = System.nanoTime();
            for (int bytes = 0;
                    received;
                    received = bytes < BATCH_BYTES
                            && System.nanoTime() - start < batchTime.toNanos()
                            && socket.receive(LINGER)) {
                bytes += collect(notifications);
            }
            return notifications;
        } catch (IOException | SQLException | MalformedException e) {
            throw failure(e);
        }
    }

    /** Returns the bytes that it has gone through. */
    private int collect(List<NotifyData> notifications) throws SQLException, MalformedException {
        int bytes = 0;
        for (FrameDecoder.Frame frame = next(); frame != null; frame = next()) {
            bytes += frame.body().remaining();
            if (frame.type() == 'Z') {
                answered.incrementAndGet();
            } else if (frame.type() == 'D') { // After the number of columns and the value's length.
                lastValue = UTF_8.decode(frame.body().position(frame.body().position() + 6))
                        .toString();
            } else if (frame.type() == 'A') {
                int pid = frame.body().getInt();
                String[] fields = UTF_8.decode(frame.body()).toString().split("\0", -1);
                notifications.add(new NotifyData(pid, fields[0], fields[1], null, Map.of(), false, false));
            }
        }
        return bytes;
    }

    private FrameDecoder.@Nullable Frame next() throws SQLException, MalformedException {
        while (true) {
            try {
                return socket.next();
            } catch (PSQLException e) {
                if (FORBIDDEN.equals(e.getSQLState()) && onRefusal == OnRefusal.GO_ON) {
                    refusals.put(answered.get() + 1, failure(e));
                } else if (!UNTRANSLATABLE.equals(e.getSQLState())) {
                    throw e;
                }
            }
        }
    }

    private long send(String sql) {
        try {
            long number = sent.incrementAndGet();
            socket.query(sql);
            return number;
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private WalNotifyException failure(Exception cause) {
        return url.failure("listen on", ProtocolSocket.asSqlException(cause));
    }

    /** Closes the socket at once, from any thread. */
    public void abort() {
        Sql.abort(connection);
    }

    @Override
    public void close() {
        Sql.close(connection);
    }
}
