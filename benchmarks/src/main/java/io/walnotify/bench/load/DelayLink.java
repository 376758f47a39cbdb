package io.walnotify.bench.load;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** A proxy on loopback that holds every byte for half a round trip in each direction, as a link to another zone does. */
public final class DelayLink implements AutoCloseable {
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Chunk(byte[] bytes, long due) {}

    @FunctionalInterface
    private interface Work {
        void run() throws IOException, InterruptedException;
    }

    private final ServerSocket listener = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
    private final long oneWayNanos;

    public DelayLink(int target, Duration roundTrip) throws IOException {
        oneWayNanos = roundTrip.toNanos() / 2;
        spawn(listener, () -> {
            while (true) {
                Socket client = listener.accept();
                Socket server = new Socket(InetAddress.getLoopbackAddress(), target);
                forward(client, server);
                forward(server, client);
            }
        });
    }

    public int port() {
        return listener.getLocalPort();
    }

    private void forward(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        BlockingQueue<Chunk> underWay = new ArrayBlockingQueue<>(1024);
        spawn(to, () -> {
            byte[] buffer = new byte[65_536];
            for (int length; (length = from.getInputStream().read(buffer)) >= 0; ) {
                underWay.put(new Chunk(Arrays.copyOf(buffer, length), System.nanoTime() + oneWayNanos));
            }
        });
        spawn(from, () -> {
            while (true) {
                Chunk next = underWay.take();
                while (next.due() - System.nanoTime() > 0) {
                    LockSupport.parkNanos(next.due() - System.nanoTime());
                }
                to.getOutputStream().write(next.bytes());
            }
        });
    }

    /** The work ends when a socket closes, and then closes the other. */
    private static void spawn(Closeable other, Work work) {
        Thread thread = new Thread(
                () -> {
                    try (other) {
                        work.run();
                    } catch (IOException | InterruptedException closed) {
                        // The servers report a link that breaks.
                    }
                },
                "link");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
