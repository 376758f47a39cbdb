package io.walnotify.gateway.proxy;

import io.walnotify.gateway.forward.Forwarder;

/** The way that a session's NOTIFY goes. */
public sealed interface NotifyRoute {
    /** To the session's server, as it was written. */
    record Server() implements NotifyRoute {}

    /** Into the WAL of the session's server, as {@code walnotify.notify()} does. */
    record Wal() implements NotifyRoute {}

    /**
     * From a standby to the primary, together with the calls that notify.
     *
     * @param onPrimary the way while the session's server is a primary itself
     */
    record Primary(Forwarder forwarder, NotifyRoute onPrimary) implements NotifyRoute {}
}
