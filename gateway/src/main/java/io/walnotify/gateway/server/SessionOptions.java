package io.walnotify.gateway.server;

import java.util.OptionalInt;

/**
 * What the gateway does for the clients that it has let in.
 *
 * @param database the one whose notifications the feed carries
 * @param reportReadWrite whether a standby is reported as a server that can be written to
 * @param notifyViaWal whether the NOTIFY statement is sent as {@code walnotify.notify()} is
 * @param listenOnly if present, clients give their server connections back, and have at most this many at a time
 */
public record SessionOptions(String database, boolean reportReadWrite, boolean notifyViaWal, OptionalInt listenOnly) {}
