package io.walnotify.gateway.net;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Shares one kind of memory among all connections, so that none can take it from the others. Any thread may use it.
 *
 * <p>A connection that holds much may reserve more only while a quarter of the budget stays free, and a new one is let in
 * only while an eighth does. The rest is for the ordinary work of those that are there. If one that holds little finds no
 * room all the same, the connection that holds the most is ended in its place. Only one that holds much is ended for a
 * newcomer.
 */
public final class MemoryBudget {
    /** An account is granted this much at a time, so that ordinary messages do not take the budget's lock. */
    private static final int STEP = 2048;

    private final long capacity;
    private final long much;
    private final String remedy;
    private final Object lock = new Object();

    @GuardedBy("lock")
    private final Set<Account> accounts = new HashSet<>();

    /** Written under the lock, and read without it. */
    private volatile long used;

    /** What connections that have been told to end still hold. */
    @GuardedBy("lock")
    private long beingFreed;

    /** {@code remedy} says how an operator raises the capacity. */
    public MemoryBudget(long capacity, String remedy) {
        this.capacity = capacity;
        this.much = Math.max(256 * 1024, capacity / 128);
        this.remedy = remedy;
    }

    public long capacity() {
        return capacity;
    }

    public long used() {
        return used;
    }

    /** {@code evict} is called, on any thread, if the connection must end to make room for others. */
    Account open(long bytes, Consumer<Refusal> evict) {
        synchronized (lock) {
            Account account = new Account(evict);
            grant(account, bytes == 0 ? 0 : bytes + STEP, capacity - capacity / 8, much);
            account.needed = bytes;
            accounts.add(account);
            return account;
        }
    }

    /** Accounts that hold more than {@code evictAbove} are ended, the largest first, until the total is within the limit. */
    private void grant(Account account, long bytes, long limit, long evictAbove) {
        synchronized (lock) {
            long more = bytes - account.granted;
            while (more > 0 && used - (bytes > much ? 0 : beingFreed) + more > limit) {
                Account largest = accounts.stream()
                        .filter(other -> bytes <= much && !other.evicted && other.granted > evictAbove)
                        .max(Comparator.comparingLong(other -> other.granted))
                        .orElseThrow(() -> refusal(bytes));
                largest.evicted = true;
                beingFreed += largest.granted;
                largest.evict.accept(refusal(largest.granted));
            }
            used = used + more;
            beingFreed += account.evicted ? more : 0;
            account.granted = bytes;
        }
    }

    private Refusal refusal(long bytes) {
        return new Refusal(
                Cause.OUT_OF_MEMORY,
                "out of memory: this connection needs " + bytes + " bytes, and all together have " + used + " of "
                        + capacity + ". Use fewer connections, fewer channels or shorter queries, or " + remedy + ".");
    }

    /** What one connection holds. For its event loop alone. Its methods throw a {@link Refusal} if there is no room. */
    final class Account {
        private final Consumer<Refusal> evict;
        private long needed;
        private long granted;
        private boolean evicted;
        private boolean closed;

        private Account(Consumer<Refusal> evict) {
            this.evict = evict;
        }

        /** Reserves memory that is about to be taken. */
        void add(long bytes) {
            resize(needed + bytes, needed + bytes > much ? capacity - capacity / 4 : capacity);
        }

        /** Reserves a little for work that is under way, which may use the part of the budget that is kept free. */
        void addForOrdinaryWork(long bytes) {
            resize(needed + bytes, capacity);
        }

        /** States what is held now. */
        void set(long bytes) {
            resize(bytes, capacity);
        }

        private void resize(long bytes, long limit) {
            if (!closed && (bytes > granted || bytes < granted - 2 * STEP)) {
                grant(this, bytes + STEP, limit, Math.min(much, 4 * (bytes + STEP)));
            }
            needed = bytes;
        }

        void close() {
            closed = true;
            synchronized (lock) {
                grant(this, 0, capacity, capacity);
                accounts.remove(this);
            }
        }
    }
}
