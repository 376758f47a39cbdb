package io.walnotify.gateway.server;

import io.walnotify.DatabaseUrl;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * What the gateway does for the clients that it has let in.
 *
 * @param server where their connections go, or null for the feed's server
 * @param reportReadWrite whether a standby is reported as a server that can be written to
 * @param notifyViaWal whether the NOTIFY statement is sent as {@code walnotify.notify()} is
 * @param forwardNotify whether a standby's clients may notify
 * @param listenOnly if present, clients give their server connections back, and have at most this many at a time
 */
public record SessionOptions(
        @Nullable DatabaseUrl server,
        boolean reportReadWrite,
        boolean notifyViaWal,
        boolean forwardNotify,
        OptionalInt listenOnly) {}
