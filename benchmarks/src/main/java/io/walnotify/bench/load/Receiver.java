package io.walnotify.bench.load;

import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.SingleWriterRecorder;
import org.jspecify.annotations.Nullable;

/** A thread that receives notifications, and the count and the latencies of what it has received. */
public final class Receiver implements AutoCloseable {
    /** Reads what has arrived, and waits a fraction of a second at most. */
    @FunctionalInterface
    public interface Step {
        void run() throws IOException, SQLException;
    }

    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(90);

    private final SingleWriterRecorder latencies = new SingleWriterRecorder(3);
    private final AtomicLong received = new AtomicLong();
    private CompletableFuture<@Nullable Void> thread = CompletableFuture.completedFuture(null);
    private volatile boolean timing;
    private volatile boolean closed;

    public void start(Step step) {
        thread = CompletableFuture.runAsync(
                () -> {
                    try {
                        while (!closed) {
                            step.run();
                        }
                    } catch (IOException | SQLException e) {
                        throw new IllegalStateException(e);
                    }
                },
                work -> new Thread(work, "receiver").start());
    }

    /** Takes the {@link Stamp} at an index, on the receiver's thread. */
    public void arrived(byte[] bytes, int at, Ledger ledger) {
        if (timing) {
            latencies.recordValue(System.nanoTime() - Stamp.sent(bytes, at));
        }
        ledger.arrived(bytes, at);
        received.setRelease(received.getPlain() + 1);
    }

    /** Waits until this many have been received since the start. */
    public void await(long count) {
        long last = -1;
        long progressed = 0;
        for (long now = received.get(); now < count; now = received.get()) {
            progressed = now == last ? progressed : System.nanoTime();
            last = now;
            if (thread.isDone() || System.nanoTime() - progressed > LONGEST_SILENCE.toNanos()) {
                close();
                throw new IllegalStateException("Only " + now + " of " + count + " notifications arrived");
            }
            LockSupport.parkNanos(2_000_000);
        }
    }

    /** Waits until its thread has failed, as it does when a connection is ended. */
    void awaitFailure() {
        thread.exceptionally(expected -> null).join();
    }

    /** The latencies in nanoseconds since the last call. None is recorded before the first. */
    public Histogram latencies() {
        timing = true;
        return latencies.getIntervalHistogram();
    }

    /** Throws what the thread failed with, the first time. */
    @Override
    public void close() {
        if (!closed) {
            closed = true;
            thread.join();
        }
    }
}
