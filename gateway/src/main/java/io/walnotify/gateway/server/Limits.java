package io.walnotify.gateway.server;

import java.time.Duration;

/**
 * What one client, or all together, may take.
 *
 * @param maxMessage the longest Query or Parse, in bytes; no other message is buffered past a few kilobytes
 * @param maxLag the bytes of notifications that may be queued for a listener
 */
public record Limits(int maxConnections, Duration loginTimeout, int maxMessage, long maxLag) {}
