package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.scram.client.ScramClient;
import com.ongres.scram.common.exception.ScramException;
import io.walnotify.gateway.protocol.Message;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.Arrays;
import java.util.List;

/** Any number of PostgreSQL connections, served by the one thread that calls {@link #pump}. */
final class Connections implements AutoCloseable {
    /** What a connection does with the server's messages. */
    interface Handler {
        /** Called at each ReadyForQuery, the first of which ends the login. */
        void ready(Connection connection) throws IOException;

        /** Called with the range of a NotificationResponse. */
        default void notification(byte[] bytes, int start, int end) {}
    }

    private final Selector selector;
    private final ByteBuffer in = ByteBuffer.allocate(256 * 1024);

    Connections() throws IOException {
        selector = Selector.open();
    }

    void open(Endpoint endpoint, Handler handler) throws IOException {
        SocketChannel socket = SocketChannel.open().setOption(StandardSocketOptions.TCP_NODELAY, true);
        Connection connection = new Connection(socket, endpoint, handler);
        socket.configureBlocking(false).register(selector, SelectionKey.OP_CONNECT, connection);
        if (socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), endpoint.port()))) {
            connection.logIn();
        }
    }

    /** Handles what has arrived, after a short wait if nothing has. */
    void pump() throws IOException {
        selector.select(key -> ((Connection) key.attachment()).serve(key), 10);
    }

    @Override
    public void close() throws IOException {
        for (SelectionKey key : selector.keys()) {
            key.channel().close();
        }
        selector.close();
    }

    final class Connection {
        private final SocketChannel socket;
        private final Endpoint endpoint;
        private final Handler handler;
        private final ScramClient scram;

        /** The start of a message whose end has not arrived. */
        private byte[] partial = {};

        private Connection(SocketChannel socket, Endpoint endpoint, Handler handler) {
            this.socket = socket;
            this.endpoint = endpoint;
            this.handler = handler;
            this.scram = ScramClient.builder()
                    .advertisedMechanisms(List.of("SCRAM-SHA-256"))
                    .username("*")
                    .saltedPassword(endpoint.saltedPassword())
                    .build();
        }

        /** Spins if the socket is full, which only the long queries that set a listener up can cause. */
        void send(byte[] bytes) throws IOException {
            for (ByteBuffer out = ByteBuffer.wrap(bytes); out.hasRemaining(); ) {
                socket.write(out);
            }
        }

        void close() throws IOException {
            send(Message.of('X').build().encode());
            socket.close();
        }

        private void logIn() throws IOException {
            socket.keyFor(selector).interestOps(SelectionKey.OP_READ);
            byte[] typed = Message.of(' ')
                    .int32(3 << 16)
                    .raw("user")
                    .raw(endpoint.role())
                    .raw("database")
                    .raw(endpoint.database())
                    .int8(0)
                    .build()
                    .encode();
            send(Arrays.copyOfRange(typed, 1, typed.length));
        }

        private void serve(SelectionKey key) {
            try {
                if (key.isReadable()) {
                    read();
                } else if (socket.finishConnect()) {
                    logIn();
                }
            } catch (IOException | ScramException e) {
                throw new IllegalStateException("A connection to port " + endpoint.port() + " failed", e);
            }
        }

        @SuppressWarnings("ByteBufferBackingArray") // The buffer is a whole array.
        private void read() throws IOException, ScramException {
            if (socket.read(in.clear().put(partial)) < 0) {
                throw new EOFException();
            }
            int at = 0;
            while (socket.isOpen() && in.position() - at >= 5 && in.position() - at > in.getInt(at + 1)) {
                int end = at + 1 + in.getInt(at + 1);
                switch (in.get(at)) {
                    case 'A' -> handler.notification(in.array(), at, end);
                    case 'Z' -> handler.ready(this);
                    case 'R' -> authenticate(in.getInt(at + 5), new String(in.array(), at + 9, end - at - 9, UTF_8));
                    case 'E' ->
                        throw new IOException(new String(in.array(), at + 5, end - at - 5, UTF_8).replace('\0', ' '));
                    default -> {}
                }
                at = end;
            }
            partial = Arrays.copyOfRange(in.array(), at, in.position());
        }

        private void authenticate(int code, String data) throws IOException, ScramException {
            if (code == 10) {
                byte[] first = scram.clientFirstMessage().toString().getBytes(UTF_8);
                send(Message.of('p')
                        .raw("SCRAM-SHA-256")
                        .int32(first.length)
                        .bytes(first)
                        .build()
                        .encode());
            } else if (code == 11) {
                scram.serverFirstMessage(data);
                send(Message.of('p')
                        .bytes(scram.clientFinalMessage().toString().getBytes(UTF_8))
                        .build()
                        .encode());
            }
        }
    }
}
