package io.walnotify.gateway.net;

import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;

/**
 * Runs the work of an event loop that can wait, for a quarter of a millisecond at a time. However many connections have such work, the loop
 * gets back to its sockets and its other tasks that soon.
 */
final class Turns {
    private static final long SLICE_NANOS = 250_000;
    private static final ThreadLocal<Turns> OF_THIS_LOOP = new ThreadLocal<>();

    private final EventLoop loop;
    private final Deque<Runnable> waiting = new ArrayDeque<>();
    private boolean scheduled;

    private Turns(EventLoop loop) {
        this.loop = loop;
    }

    /** Call it on the event loop. */
    static void add(EventLoop loop, Runnable work, boolean first) {
        Turns turns = OF_THIS_LOOP.get();
        if (turns == null || !turns.loop.equals(loop)) {
            turns = new Turns(loop);
            OF_THIS_LOOP.set(turns);
        }
        if (first) {
            turns.waiting.addFirst(work);
        } else {
            turns.waiting.addLast(work);
        }
        turns.schedule();
    }

    private void schedule() {
        if (!scheduled && !waiting.isEmpty()) {
            scheduled = true;
            loop.schedule(this::run, 0, TimeUnit.MILLISECONDS);
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // Nothing but latency depends on it.
    private void run() {
        try {
            long start = loop.ticker().nanoTime();
            while (!waiting.isEmpty() && loop.ticker().nanoTime() - start < SLICE_NANOS) {
                waiting.remove().run();
            }
            if (!waiting.isEmpty()) {
                // Where processors are few, the threads that carry live notifications are waiting for this one.
                Thread.yield();
            }
        } finally {
            scheduled = false;
            schedule();
        }
    }
}
