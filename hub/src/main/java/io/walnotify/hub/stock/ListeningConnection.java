package io.walnotify.hub.stock;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.StockListener;
import io.walnotify.threads.DaemonThreads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.function.IntSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The shared connection to a real server, and the thread that reads it. */
public final class ListeningConnection implements StockQueue {

    private static final int CAPACITY = 16 << 20;

    /** So few fit into the sockets' buffers, so sending never blocks, even while the server is blocked sending. */
    private static final int MAX_UNANSWERED = 128;

    private static final long NO_PING = Long.MAX_VALUE;

    private record Read(List<NotifyData> notifications, long answered, int bytes) {}

    private record Sent(long number, WantedChannels.Change change) {}

    private final StockListener listener;
    private final Thread thread =
            DaemonThreads.named("walnotify-stock-listener").newThread(this::read);
    private final Runnable onArrival;
    private final IntSupplier sharers;
    private final Semaphore room = new Semaphore(CAPACITY);
    private final Queue<Read> reads = new ConcurrentLinkedQueue<>();
    private final Deque<Sent> unanswered = new ArrayDeque<>();
    private volatile @Nullable Throwable failure;

    /** The number of the ping whose answer has yet to be taken. */
    private long ping = NO_PING;

    /** It holds an equal part of what all the {@code sharers} may hold together. */
    public ListeningConnection(DatabaseUrl primary, Runnable onArrival, IntSupplier sharers) {
        this.sharers = sharers;
        this.onArrival = onArrival;
        listener =
                new StockListener(primary.with("ApplicationName", "walnotify listener"), StockListener.OnRefusal.GO_ON);

        thread.start();
    }

    private void read() {
        try {
            for (long answered = 0; !thread.isInterrupted(); ) {
                List<NotifyData> notifications = listener.readOnce();
                if (!notifications.isEmpty() || listener.answered() > answered) {
                    answered = listener.answered();
                    long footprint = notifications.stream()
                            .mapToLong(ListeningConnection::footprint)
                            .sum();
                    int bytes = (int) Math.min(footprint * sharers.getAsInt(), CAPACITY);
                    room.acquire(bytes);
                    reads.add(new Read(notifications, answered, bytes));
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

    @Override
    public void send(Supplier<WantedChannels.@Nullable Change> changes) {
        while (unanswered.size() < MAX_UNANSWERED) {
            WantedChannels.Change change = changes.get();
            if (change == null) {
                return;
            }
            long number = change.listen() ? listener.listen(change.channel()) : listener.unlisten(change.channel());
            unanswered.add(new Sent(number, change));
        }
    }

    @Override
    public boolean ping(String sql) {
        boolean sends = ping == NO_PING && listener.isAnswered();
        ping = sends ? listener.ask(sql) : ping;
        return sends;
    }

    @Override
    public @Nullable String pingAnswer() {
        return listener.lastValue();
    }

    @Override
    public Arrivals take() {
        Throwable failed = failure;
        if (failed != null) {
            throw failed instanceof WalNotifyException known
                    ? known
                    : new IllegalStateException("The listening connection's thread has failed", failed);
        }
        List<NotifyData> notifications = new ArrayList<>();
        List<WantedChannels.Change> applied = new ArrayList<>();
        boolean pinged = false;
        int bytes = 0;
        for (Read read = reads.poll(); read != null; read = reads.poll()) {
            notifications.addAll(read.notifications());
            bytes += read.bytes();
            pinged |= read.answered() >= ping;
            while (!unanswered.isEmpty() && unanswered.element().number() <= read.answered()) {
                Sent answered = unanswered.remove();
                listener.takeRefusal(answered.number())
                        .ifPresent(cause -> answered.change().refuse(cause));
                applied.add(answered.change());
            }
        }
        ping = pinged ? NO_PING : ping;
        return new Arrivals(notifications, applied, pinged, bytes);
    }

    @Override
    public void release(Arrivals arrivals) {
        room.release(arrivals.bytes());
    }

    @Override
    public boolean isFull() {
        return room.hasQueuedThreads();
    }

    @Override
    public void close() {
        thread.interrupt();
        listener.abort();
    }
}
