package io.walnotify.gateway.net;

import io.netty.channel.Channel;
import io.walnotify.gateway.protocol.Refusal;
import java.util.function.Consumer;

/**
 * One client's share of the heap and of the socket buffers, from its first byte until its socket closes. For its event
 * loop alone.
 *
 * <p>Whatever could be large is {@linkplain #reserve reserved} before it is made. After each piece of work the
 * connection states what it still holds, so nothing has to be given back item by item.
 */
public final class ConnectionMemory {
    /** What all connections share. */
    public record Budgets(MemoryBudget heap, MemoryBudget buffers) {}

    /** A socket with its handlers and an idle session. */
    private static final int CONNECTION = 4 * 1024;

    /** A TLS engine with its session. */
    private static final int TLS = 24 * 1024;

    private final MemoryBudget.Account heap;
    private final MemoryBudget.Account buffers;
    private final MemoryBudget allBuffers;
    private long fixed = CONNECTION;

    /** Throws a {@link Refusal} if there is no room, as do the methods below. */
    public ConnectionMemory(Channel client, Budgets budgets) {
        // As a task, since the budget is locked and may be evicting for a connection on the same loop.
        Consumer<Refusal> evict =
                refusal -> client.eventLoop().execute(() -> client.pipeline().fireUserEventTriggered(refusal));
        heap = open(budgets.heap(), CONNECTION, client, evict);
        buffers = open(budgets.buffers(), 0, client, evict);
        allBuffers = budgets.buffers();
    }

    private static MemoryBudget.Account open(MemoryBudget budget, long bytes, Channel client, Consumer<Refusal> evict) {
        MemoryBudget.Account account = budget.open(bytes, evict);
        client.closeFuture().addListener(closed -> account.close());
        return account;
    }

    public void addTls() {
        heap.add(TLS);
        fixed += TLS;
    }

    void removeTls() {
        fixed -= TLS;
    }

    /** Claims heap until the next {@link #update}. */
    public void reserve(long bytes) {
        heap.add(bytes);
    }

    /** A short message is ordinary work even for a connection that holds much, which may need it in order to free that. */
    void reserveMessage(long bytes) {
        if (bytes <= ConnectionPair.LONG_MESSAGE) {
            heap.addForOrdinaryWork(bytes);
        } else {
            heap.add(bytes);
        }
    }

    boolean areBuffersScarce() {
        return allBuffers.used() > allBuffers.capacity() / 4;
    }

    void update(long heapBytes, long bufferBytes) {
        heap.set(fixed + heapBytes);
        buffers.set(bufferBytes);
    }
}
