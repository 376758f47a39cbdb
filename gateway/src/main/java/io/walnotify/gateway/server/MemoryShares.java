package io.walnotify.gateway.server;

/**
 * How the JVM's memory is divided, so that no setting has to be matched to the heap. What is left over is for the feed's
 * reader, which has fixed bounds, and for the garbage collector.
 *
 * @param log the heap for notifications that listeners have yet to read
 * @param connections the heap for all connections: their channels, statements and queries
 * @param buffers the direct memory for what waits to be written to sockets
 */
record MemoryShares(long log, long connections, long buffers) {
    private static final long FOR_THE_READER = 48 << 20;
    private static final long SMALLEST_SHARE = 16 << 20;

    static MemoryShares of(long heap, long direct) {
        long share = Math.max(SMALLEST_SHARE, (heap - FOR_THE_READER) / 100 * 45);
        return new MemoryShares(share, share, direct / 2);
    }
}
