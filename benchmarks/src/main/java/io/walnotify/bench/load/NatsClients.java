package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** A publisher and the subscribers of one subject on a NATS server. They read as {@link Listeners} do, so that neither costs more. */
public final class NatsClients implements AutoCloseable {
    private static final String CONNECT = "CONNECT {\"verbose\":false}\r\n";
    private static final String PUBLISH = "PUB c " + Stamp.LENGTH + "\r\n";
    private static final byte[] DELIVERY = ("MSG c 1 " + Stamp.LENGTH + "\r\n").getBytes(US_ASCII);

    /** The server drops a subscriber that is too far behind, so a flood has at most this many messages under way. */
    private static final int WINDOW = 2000;

    private final Selector selector = Selector.open();
    private final ByteBuffer in = ByteBuffer.allocate(256 * 1024);
    private final Receiver receiver = new Receiver();
    private final List<Client> subscribers = new ArrayList<>();
    private final Client publisher;
    private final byte[] message = (PUBLISH + "x".repeat(Stamp.LENGTH) + "\r\n").getBytes(US_ASCII);
    private int answered;
    private int sent;

    /** Returns when all have subscribed. */
    public NatsClients(int port, int count) throws IOException {
        publisher = new Client(port, CONNECT);
        for (int i = 0; i < count; i++) {
            subscribers.add(new Client(port, CONNECT + "SUB c 1\r\nPING\r\n"));
        }
        while (answered < count) {
            pump();
        }
        receiver.start(this::pump);
    }

    public Receiver receiver() {
        return receiver;
    }

    /** As {@link Writers#pace}. */
    public void pace(int perSecond, Duration length) throws IOException {
        long start = System.nanoTime();
        for (long due = start; due - start < length.toNanos(); due += 1_000_000_000 / perSecond) {
            long early = due - System.nanoTime();
            LockSupport.parkNanos(early);
            publish(early > 0 ? System.nanoTime() : due);
        }
    }

    public void flood(Duration length) throws IOException {
        for (long start = System.nanoTime(); System.nanoTime() - start < length.toNanos(); ) {
            receiver.await((long) (sent - WINDOW / 2) * subscribers.size());
            for (int i = 0; i < WINDOW / 2; i++) {
                publish(System.nanoTime());
            }
        }
    }

    /** Waits until all that was published has arrived everywhere, and returns how many deliveries that makes. */
    public long awaitAll() {
        long deliveries = (long) sent * subscribers.size();
        receiver.await(deliveries);
        subscribers.forEach(subscriber -> subscriber.ledger.requireAll(0, sent));
        return deliveries;
    }

    private void publish(long nanoTime) throws IOException {
        Stamp.write(message, PUBLISH.length(), 0, sent++, nanoTime);
        publisher.send(message);
    }

    private void pump() throws IOException {
        selector.select(10);
        for (SelectionKey key : selector.selectedKeys()) {
            ((Client) key.attachment()).read();
        }
        selector.selectedKeys().clear();
    }

    @Override
    public void close() throws IOException {
        try (selector) {
            receiver.close();
            for (SelectionKey key : selector.keys()) {
                key.channel().close();
            }
        }
    }

    private final class Client {
        private final SocketChannel socket;
        private final Ledger ledger = new Ledger(1);
        private byte[] partial = {};

        Client(int port, String greeting) throws IOException {
            socket = SocketChannel.open(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))
                    .setOption(StandardSocketOptions.TCP_NODELAY, true);
            socket.configureBlocking(false).register(selector, SelectionKey.OP_READ, this);
            send(greeting.getBytes(US_ASCII));
        }

        void send(byte[] bytes) throws IOException {
            for (ByteBuffer out = ByteBuffer.wrap(bytes); out.hasRemaining(); ) {
                socket.write(out);
            }
        }

        @SuppressWarnings("ByteBufferBackingArray") // The buffer is a whole array.
        void read() throws IOException {
            if (socket.read(in.clear().put(partial)) < 0) {
                throw new EOFException();
            }
            int at = 0;
            for (int end = take(in.array(), at); end > at; end = take(in.array(), at)) {
                at = end;
            }
            partial = Arrays.copyOfRange(in.array(), at, in.position());
        }

        /** Returns where the message that starts there ends, or its start if some of it has yet to arrive. */
        private int take(byte[] bytes, int at) {
            if (at < in.position() && bytes[at] == DELIVERY[0]) {
                int end = at + DELIVERY.length + Stamp.LENGTH + 2;
                if (end > in.position()) {
                    return at;
                }
                receiver.arrived(bytes, at + DELIVERY.length, ledger);
                return end;
            }
            for (int end = at; end < in.position(); end++) {
                if (bytes[end] == '\n') {
                    String line = new String(bytes, at, end - at, US_ASCII);
                    if (line.startsWith("-ERR")) {
                        throw new IllegalStateException("nats-server says " + line);
                    }
                    answered += line.startsWith("PONG") ? 1 : 0;
                    return end + 1;
                }
            }
            return at;
        }
    }
}
