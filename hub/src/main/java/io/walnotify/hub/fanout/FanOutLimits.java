package io.walnotify.hub.fanout;

/**
 * How much may wait for listeners.
 *
 * @param maxLag the bytes of notifications that one listener may be behind
 * @param capacity the bytes of heap that the log may take
 */
public record FanOutLimits(long maxLag, long capacity) {}
