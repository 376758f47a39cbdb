package io.walnotify.gateway.server;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.Hear;
import io.walnotify.hub.wiring.HistoryOptions;

/**
 * How the JVM's memory is divided, so that no setting has to be matched to the heap. What is left over is for the feed's
 * sources, which have fixed bounds, and for the garbage collector.
 *
 * @param log the heap for notifications that listeners have yet to read
 * @param connections the heap for all connections: their channels, statements and queries
 * @param buffers the direct memory for what waits to be written to sockets
 * @param history the heap for listeners that resume
 */
record MemoryShares(long log, long connections, long buffers, long history) {
    private static final long FOR_A_SOURCE = 48 << 20;
    private static final long SMALLEST_SHARE = 16 << 20;
    private static final long FOR_ANOTHER_STREAM = 16 << 20;

    /** How many more databases' WAL a heap has room for. */
    static int extraStreams(long heap) {
        return (int) Math.max(1, (heap + (8 << 20)) >> 26);
    }

    /** What is left for the log while the WAL of so many more databases is read. */
    long logBeside(int streams) {
        return Math.max(SMALLEST_SHARE, log - streams * FOR_ANOTHER_STREAM);
    }

    static MemoryShares of(long heap, long direct, Hear hear, HistoryOptions options) {
        long history = options.length().isZero() ? 0 : options.size().orElse(heap / 4);
        if (history > heap / 2) {
            throw new WalNotifyException(
                    WalNotifyException.Kind.OTHER,
                    "--history-size may be half of the heap, which is " + (heap >> 20)
                            + " MB. Lower it, or raise -Xmx in JAVA_OPTS.");
        }
        long share = Math.max(
                SMALLEST_SHARE, (heap - history - FOR_A_SOURCE * (hear.wal() && hear.stock() ? 2 : 1)) / 100 * 45);
        return new MemoryShares(share, share, direct / 2, history);
    }
}
