package io.walnotify.hub;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/**
 * Heap that the hubs of several databases share. One may take all that the others leave, and is always allowed an equal part, so a flood
 * in one database takes nothing that another needs. Any thread may use it.
 */
public final class SharedMemory {
    private final LongSupplier capacity;
    private final LongConsumer onTotal;
    private final AtomicLong total = new AtomicLong();
    private final AtomicInteger shares = new AtomicInteger();

    public SharedMemory(LongSupplier capacity) {
        this(capacity, total -> {});
    }

    private SharedMemory(LongSupplier capacity, LongConsumer onTotal) {
        this.capacity = capacity;
        this.onTotal = onTotal;
    }

    /** For a hub that has this much to itself. */
    public static Share alone(long capacity) {
        return new SharedMemory(() -> capacity).open();
    }

    public Share open() {
        shares.incrementAndGet();
        return new Share();
    }

    /** One hub's part. */
    public final class Share implements AutoCloseable {
        private final AtomicLong held = new AtomicLong();

        private Share() {}

        public void setHeld(long bytes) {
            onTotal.accept(total.addAndGet(bytes - held.getAndSet(bytes)));
        }

        /** For parts of one hub that share it in the same way, under that hub's lock. */
        public SharedMemory divide() {
            return new SharedMemory(this::limit, this::setHeld);
        }

        /** How much it may hold now. That falls when others take more, and it must then give the rest up. */
        public long limit() {
            return Math.max(equalPart(), capacity.getAsLong() - total.get() + held.get());
        }

        public long equalPart() {
            return capacity.getAsLong() / sharers();
        }

        /** How many hubs there are. */
        public int sharers() {
            return Math.max(1, shares.get());
        }

        /** Call it once. */
        @Override
        public void close() {
            setHeld(0);
            shares.decrementAndGet();
        }
    }
}
