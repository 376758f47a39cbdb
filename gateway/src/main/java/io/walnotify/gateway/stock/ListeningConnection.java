package io.walnotify.gateway.stock;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.StockListener;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The shared connection, and the thread that reads it. What has been read counts against a limit until the owner
 * {@linkplain #release releases} it, and at the limit the rest waits in the server's queue.
 */
final class ListeningConnection implements AutoCloseable {
    /** What has arrived, and the changes that the server has made. */
    record Arrivals(List<NotifyData> notifications, List<WantedChannels.Change> applied, int bytes) {
        boolean isEmpty() {
            return notifications.isEmpty() && applied.isEmpty();
        }
    }

    private static final int CAPACITY = 16 << 20;

    /** So few fit into the sockets' buffers, so sending never blocks, even while the server is blocked sending. */
    private static final int MAX_UNANSWERED = 128;

    private record Read(List<NotifyData> notifications, long answered, int bytes) {}

    private record Sent(long number, WantedChannels.Change change) {}

    private final StockListener listener;
    private final Thread thread = new Thread(this::read, "walnotify-stock-listener");
    private final Runnable onArrival;
    private final Semaphore room = new Semaphore(CAPACITY);
    private final Queue<Read> reads = new ConcurrentLinkedQueue<>();
    private final Deque<Sent> unanswered = new ArrayDeque<>();
    private volatile @Nullable Throwable failure;

    ListeningConnection(DatabaseUrl primary, Runnable onArrival) {
        this.onArrival = onArrival;
        listener = new StockListener(primary.with("ApplicationName", "walnotify listener"));
        thread.setDaemon(true);
    }

    void start() {
        thread.start();
    }

    private void read() {
        try {
            for (long answered = 0; !thread.isInterrupted(); ) {
                List<NotifyData> notifications = listener.readOnce();
                if (!notifications.isEmpty() || listener.answered() > answered) {
                    answered = listener.answered();
                    int bytes = notifications.stream()
                            .mapToInt(ListeningConnection::footprint)
                            .sum();
                    room.acquire(Math.min(bytes, CAPACITY));
                    reads.add(new Read(notifications, answered, Math.min(bytes, CAPACITY)));
                    onArrival.run();
                }
            }
        } catch (InterruptedException e) {
            thread.interrupt();
        } catch (RuntimeException | Error e) {
            failure = e;
            onArrival.run();
        }
    }

    private static int footprint(NotifyData notification) {
        return 192
                + 2 * (notification.channel().length() + notification.payload().length());
    }

    /** Sends as many of the changes as there is room for. */
    void send(Supplier<WantedChannels.@Nullable Change> changes) {
        while (unanswered.size() < MAX_UNANSWERED) {
            WantedChannels.Change change = changes.get();
            if (change == null) {
                return;
            }
            long number = change.listen() ? listener.listen(change.channel()) : listener.unlisten(change.channel());
            unanswered.add(new Sent(number, change));
        }
    }

    /** A server that does not answer makes the connection fail. */
    void ping() {
        if (listener.isAnswered()) {
            listener.ping();
        }
    }

    /** Does not wait. Throws if the connection has failed. */
    Arrivals take() {
        Throwable failed = failure;
        if (failed != null) {
            throw failed instanceof WalNotifyException known
                    ? known
                    : new IllegalStateException("The listening connection's thread has failed", failed);
        }
        List<NotifyData> notifications = new ArrayList<>();
        List<WantedChannels.Change> applied = new ArrayList<>();
        int bytes = 0;
        for (Read read = reads.poll(); read != null; read = reads.poll()) {
            notifications.addAll(read.notifications());
            bytes += read.bytes();
            while (!unanswered.isEmpty() && unanswered.element().number() <= read.answered()) {
                applied.add(unanswered.remove().change());
            }
        }
        return new Arrivals(notifications, applied, bytes);
    }

    void release(Arrivals arrivals) {
        room.release(arrivals.bytes());
    }

    /** Whether reading has stopped at the limit. */
    boolean isFull() {
        return room.hasQueuedThreads();
    }

    @Override
    public void close() {
        thread.interrupt();
        listener.abort();
    }
}
