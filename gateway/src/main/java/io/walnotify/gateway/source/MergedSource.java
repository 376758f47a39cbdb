package io.walnotify.gateway.source;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The stock queue and the WAL as one source, which is ready while both are. While only the WAL is, it says so,
 * for the listeners that hear nothing else.
 *
 * <p>A thread polls each source. They take turns between transactions, so that neither splits a transaction of the
 * other's.
 */
public final class MergedSource implements NotificationSource {
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(250);

    private final NotificationSource stock;
    private final NotificationSource wal;
    private final List<Thread> threads;
    private final Semaphore turn = new Semaphore(1, true);

    /** To get a batch is to have it merged, or to be thrown what ended its thread. */
    private final BlockingQueue<Supplier<List<SourceEvent>>> batches = new SynchronousQueue<>();

    /** Each source's last Ready or Unavailable. */
    private final Map<NotificationSource, SourceEvent> states = new HashMap<>();

    private boolean started;

    public MergedSource(NotificationSource stock, NotificationSource wal) {
        this.stock = stock;
        this.wal = wal;
        threads = List.of(
                new Thread(() -> read(stock), "walnotify-stock-source"),
                new Thread(() -> read(wal), "walnotify-wal-source"));
    }

    @Override
    public List<SourceEvent> poll(Duration timeout) throws InterruptedException {
        if (!started) {
            started = true;
            threads.forEach(thread -> thread.setDaemon(true));
            threads.forEach(Thread::start);
        }
        Supplier<List<SourceEvent>> batch = batches.poll(timeout.toNanos(), TimeUnit.NANOSECONDS);
        return batch == null ? List.of() : batch.get();
    }

    private void read(NotificationSource source) {
        try {
            try {
                handOverInTurns(source);
            } catch (RuntimeException | Error e) {
                batches.put(() -> {
                    throw e;
                });
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void handOverInTurns(NotificationSource source) throws InterruptedException {
        boolean hasTurn = false;
        while (true) {
            List<SourceEvent> events = source.poll(POLL_TIMEOUT);
            int whole = events.size();
            while (whole > 0 && !isBetweenTransactions(events.get(whole - 1))) {
                whole--;
            }
            if (whole > 0) {
                handOver(source, events.subList(0, whole), hasTurn);
                turn.release();
                hasTurn = false;
            }
            if (whole < events.size()) {
                handOver(source, events.subList(whole, events.size()), hasTurn);
                hasTurn = true;
            }
        }
    }

    private void handOver(NotificationSource source, List<SourceEvent> events, boolean hasTurn)
            throws InterruptedException {
        if (!hasTurn) {
            turn.acquire();
        }
        batches.put(() -> merge(source, events));
    }

    private static boolean isBetweenTransactions(SourceEvent last) {
        return last instanceof SourceEvent.TransactionEnded || last.isState();
    }

    private List<SourceEvent> merge(NotificationSource source, List<SourceEvent> events) {
        List<SourceEvent> merged = new ArrayList<>(events.size());
        for (SourceEvent event : events) {
            if (event.isState()) {
                states.put(source, event);
                stateOfBoth().ifPresent(merged::add);
            } else {
                merged.add(event);
            }
        }
        return merged;
    }

    /** Empty while one is ready, and the other has not reported yet. */
    private Optional<SourceEvent> stateOfBoth() {
        SourceEvent ofWal = states.get(wal);
        SourceEvent ofStock = states.get(stock);
        if (!(ofWal instanceof SourceEvent.Ready ready)) {
            return Stream.of(ofStock, ofWal)
                    .filter(SourceEvent.Unavailable.class::isInstance)
                    .findFirst();
        }
        if (ofStock == null || ofStock.equals(ready)) {
            return Optional.ofNullable(ofStock);
        }
        return Optional.of(new SourceEvent.StockUnavailable(
                ofStock instanceof SourceEvent.Unavailable outage
                        ? outage
                        : new SourceEvent.Unavailable(
                                Cause.FEED_BROKEN,
                                "The gateway's connections have reached different servers. Unless the server has just been "
                                        + "restarted, give one server's own address in --db."),
                ready));
    }

    @Override
    public CompletableFuture<?> subscribe(Collection<String> channels) {
        return stock.subscribe(channels);
    }

    @Override
    public void unsubscribeUnless(Predicate<String> hasListeners) {
        stock.unsubscribeUnless(hasListeners);
    }

    /** The worse of each figure. */
    @Override
    public StreamStatus status() {
        StreamStatus one = stock.status();
        StreamStatus other = wal.status();
        return new StreamStatus(
                one.connected() && other.connected(),
                one.reconnects() + other.reconnects(),
                Math.max(one.lagBytes(), other.lagBytes()),
                Collections.max(List.of(one.lag(), other.lag())),
                Collections.max(List.of(one.stall(), other.stall())));
    }

    @Override
    public void close() {
        threads.forEach(Thread::interrupt);
        stock.close();
        wal.close();
    }
}
