package io.walnotify.bench.load;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.walnotify.gateway.protocol.Message;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Clients that are connected, and resume all at once when they are told to. The caller's thread receives. */
public final class Resumers implements AutoCloseable {
    private static final byte[] PAYLOAD_FIELD = "\"payload\":\"".getBytes(US_ASCII);
    private static final Duration LIMIT = Duration.ofMinutes(5);

    private final Connections connections = new Connections();
    private final List<Client> clients = new ArrayList<>();
    private long answers;
    private long received;

    public Resumers(Endpoint gateway, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            clients.add(new Client());
            connections.open(gateway, clients.get(i));
        }
        pumpUntil(() -> answers == 2L * count);
    }

    /** Has each hear so many notifications of writer 0 after an id, and returns how many that makes. */
    public long resume(String channel, String since, int each, boolean envelopes) throws IOException {
        received = 0;
        answers = 0;
        String sql = "UNLISTEN %s; SET walnotify.since = '%s'; SET walnotify.payload = %s; LISTEN %1$s"
                .formatted(channel, since, envelopes ? "envelope" : "plain");
        for (Client client : clients) {
            client.ledger = new Ledger(1);
            client.send(sql);
        }
        pumpUntil(() -> received == (long) each * clients.size() && answers == clients.size());
        clients.forEach(client -> client.ledger.requireAll(0, each));
        return received;
    }

    private void pumpUntil(BooleanSupplier done) throws IOException {
        for (long start = System.nanoTime(); !done.getAsBoolean(); connections.pump()) {
            if (System.nanoTime() - start > LIMIT.toNanos()) {
                throw new IllegalStateException(
                        "Only " + answers + " answers and " + received + " notifications arrived");
            }
        }
    }

    @Override
    public void close() throws IOException {
        connections.close();
    }

    private final class Client implements Connections.Handler {
        private Connections.@Nullable Connection connection;
        private Ledger ledger = new Ledger(1);

        @Override
        public void ready(Connections.Connection ready) throws IOException {
            answers++;
            if (connection == null) {
                connection = ready;
                // A listen-only gateway releases the server connection sooner for a client that listens.
                send("LISTEN idle");
            }
        }

        void send(String sql) throws IOException {
            requireNonNull(connection).send(Message.of('Q').raw(sql).build().encode());
        }

        @Override
        public void notification(byte[] bytes, int start, int end) {
            int at = end - 1 - Stamp.LENGTH;
            if (bytes[end - 2] == '}') {
                at = start + PAYLOAD_FIELD.length;
                while (bytes[at - 4] != 'd'
                        || !Arrays.equals(
                                bytes, at - PAYLOAD_FIELD.length, at, PAYLOAD_FIELD, 0, PAYLOAD_FIELD.length)) {
                    at++;
                }
            }
            ledger.arrived(bytes, at);
            received++;
        }
    }
}
