package io.walnotify.bench.load;

import io.walnotify.gateway.protocol.Message;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Clients that LISTEN, all connecting at once. Each has a ledger of its own. */
public final class Listeners implements AutoCloseable {
    /**
     * Who listens to what.
     *
     * @param channelEach whether writer i notifies listener i alone; otherwise all share a channel
     * @param idleChannels how many more channels each listens to, on which nothing is sent
     */
    public record Shape(int writers, int listeners, boolean channelEach, int idleChannels, Match match) {
        public Shape(int writers, int listeners, boolean channelEach, int idleChannels) {
            this(writers, listeners, channelEach, idleChannels, Match.EXACT);
        }

        /** None starts with another. */
        public String channelOf(int client) {
            return channelEach ? "c" + client + '_' : "c";
        }

        public int audience() {
            return channelEach ? 1 : listeners;
        }
    }

    /** How a listener names its channels. */
    public enum Match {
        EXACT,
        /** Each by a pattern of its name and a star. */
        PREFIX,
        /** Exactly, and each listener under a subscription of its own. */
        SUBSCRIBED
    }

    private final Shape shape;
    private final Connections connections = new Connections();
    private final Receiver receiver = new Receiver();
    private final List<Ledger> ledgers = new ArrayList<>();
    private int listening;

    /** Returns when every LISTEN has been answered. */
    public Listeners(Endpoint server, Shape shape) throws IOException {
        this.shape = shape;
        for (int i = 0; i < shape.listeners(); i++) {
            ledgers.add(new Ledger(shape.writers()));
            connections.open(server, new Listener(i, ledgers.get(i)));
        }
        while (listening < shape.listeners()) {
            connections.pump();
        }
        receiver.start(connections::pump);
    }

    public Receiver receiver() {
        return receiver;
    }

    /** Waits until all that the writers have sent has arrived everywhere, and checks the ledgers. */
    public void awaitAll(Writers writers) {
        receiver.await(writers.sent() * shape.audience());
        for (int listener = 0; listener < ledgers.size(); listener++) {
            for (int writer = 0; writer < writers.count(); writer++) {
                ledgers.get(listener)
                        .requireAll(writer, !shape.channelEach() || writer == listener ? writers.sent(writer) : 0);
            }
        }
    }

    /** Waits until the server has ended one of them, and closes the others. */
    public void awaitEnd() throws IOException {
        try (connections) {
            receiver.awaitFailure();
        }
    }

    @Override
    public void close() throws IOException {
        try (connections) {
            receiver.close();
        }
    }

    private final class Listener implements Connections.Handler {
        private final int id;
        private final Ledger ledger;
        private boolean asked;

        Listener(int id, Ledger ledger) {
            this.id = id;
            this.ledger = ledger;
        }

        @Override
        public void ready(Connections.Connection connection) throws IOException {
            if (asked) {
                listening++;
                return;
            }
            asked = true;
            // A stock backend searches its channels in order, so the middle is neither its best case nor its worst.
            List<String> channels = new ArrayList<>(IntStream.range(0, shape.idleChannels())
                    .mapToObj(i -> "idle_" + id + '_' + i)
                    .toList());
            channels.add(channels.size() / 2, shape.channelOf(id));
            String listens = "LISTEN " + String.join("; LISTEN ", channels);
            String sql = switch (shape.match()) {
                case EXACT -> listens;
                case PREFIX ->
                    "SET walnotify.match = 'pattern'; LISTEN \"" + String.join("*\"; LISTEN \"", channels) + "*\"";
                case SUBSCRIBED -> "SET walnotify.subscription = '" + UUID.randomUUID() + "'; " + listens;
            };
            connection.send(Message.of('Q').raw(sql).build().encode());
        }

        @Override
        public void notification(byte[] bytes, int start, int end) {
            receiver.arrived(bytes, end - 1 - Stamp.LENGTH, ledger);
        }
    }
}
