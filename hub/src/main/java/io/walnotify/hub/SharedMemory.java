package io.walnotify.hub;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * Heap that the hubs of several databases share. One may take all that the others leave, and is always allowed an equal part, so a flood
 * in one database takes nothing that another needs. Any thread may use it.
 */
public final class SharedMemory {
    private final LongSupplier capacity;
    private final AtomicLong total = new AtomicLong();
    private final AtomicInteger shares = new AtomicInteger();

    public SharedMemory(LongSupplier capacity) {
        this.capacity = capacity;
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
            total.addAndGet(bytes - held.getAndSet(bytes));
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
