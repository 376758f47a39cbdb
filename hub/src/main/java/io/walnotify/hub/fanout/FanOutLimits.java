package io.walnotify.hub.fanout;

import io.walnotify.hub.SharedMemory;

/**
 * How much may wait for listeners.
 *
 * @param maxLag the bytes of notifications that one listener may be behind
 * @param memory the heap that the log may take
 */
public record FanOutLimits(long maxLag, SharedMemory.Share memory) {
    long capacity() {
        return memory.limit();
    }
}
