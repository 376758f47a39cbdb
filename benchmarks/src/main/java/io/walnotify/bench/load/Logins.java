package io.walnotify.bench.load;

import io.walnotify.gateway.protocol.Message;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/** Clients that log in, run one statement and leave, as a listen-only gateway has its server do. */
public final class Logins {
    private final Connections connections;
    private final Endpoint server;
    private int unstarted;
    private int finished;

    private Logins(Connections connections, Endpoint server, int count) {
        this.connections = connections;
        this.server = server;
        this.unstarted = count;
    }

    /** Returns the count. */
    public static long run(Endpoint server, int count, int atOnce) throws IOException {
        try (Connections connections = new Connections()) {
            Logins logins = new Logins(connections, server, count);
            while (logins.finished < count) {
                while (logins.unstarted > 0 && count - logins.unstarted - logins.finished < atOnce) {
                    logins.start();
                }
                connections.pump();
            }
        }
        return count;
    }

    private void start() throws IOException {
        unstarted--;
        AtomicBoolean asked = new AtomicBoolean();
        connections.open(server, connection -> {
            if (asked.getAndSet(true)) {
                connection.close();
                finished++;
            } else {
                connection.send(Message.of('Q').raw("UNLISTEN c").build().encode());
            }
        });
    }
}
