package io.walnotify.bench.load;

import io.walnotify.gateway.protocol.Message;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;

/**
 * Listeners in a process of their own, since one may have only so many sockets. It prints "listening", and then for each broadcast
 * the nanoseconds from its stamp until the last of them had it. All processes of a machine share {@link System#nanoTime}.
 */
public final class ListenerProcess {
    private static int answers;
    private static long heard;

    private ListenerProcess() {}

    /** The arguments after the class's name. */
    public static List<String> arguments(Endpoint server, int count) {
        return List.of(
                Integer.toString(server.port()),
                server.database(),
                HexFormat.of().formatHex(server.saltedPassword()),
                Integer.toString(count));
    }

    public static void main(String[] args) throws IOException {
        Endpoint server = new Endpoint(
                Integer.parseInt(args[0]),
                args[1],
                Endpoint.SUPERUSER,
                HexFormat.of().parseHex(args[2]));
        int count = Integer.parseInt(args[3]);
        try (Connections connections = new Connections()) {
            for (int opened = 0; ; connections.pump()) {
                // More than this at once would overflow the port's backlog, and wait for TCP to try again.
                for (; opened < count && opened - answers / 2 < 1000; opened++) {
                    connections.open(server, new Listener(count));
                }
            }
        }
    }

    private static final class Listener implements Connections.Handler {
        private final Ledger ledger = new Ledger(1);
        private final int count;
        private boolean asked;

        Listener(int count) {
            this.count = count;
        }

        @Override
        public void ready(Connections.Connection connection) throws IOException {
            if (!asked) {
                asked = true;
                connection.send(Message.of('Q').raw("LISTEN c").build().encode());
            }
            if (++answers == 2 * count) {
                System.out.println("listening");
            }
        }

        @Override
        public void notification(byte[] bytes, int start, int end) {
            int at = end - 1 - Stamp.LENGTH;
            ledger.arrived(bytes, at);
            if (++heard % count == 0) {
                System.out.println(System.nanoTime() - Stamp.sent(bytes, at));
            }
        }
    }
}
