package io.walnotify.gateway.proxy;

import io.walnotify.gateway.forward.Forwarder;

/** The way that a session's NOTIFY goes. */
public sealed interface NotifyRoute {
    /** The way while the session's server is a primary. */
    default NotifyRoute onPrimary() {
        return this;
    }

    /** To the session's server, as it was written. */
    record Server() implements NotifyRoute {}

    /** Into the WAL of the session's server, as {@code walnotify.notify()} does. */
    record Wal() implements NotifyRoute {}

    /** The same for calls of {@code pg_notify} too, which a gateway that reads only the WAL would not hear otherwise. */
    record WalWithCalls() implements NotifyRoute {}

    /** From a standby to the primary, together with the calls that notify. */
    record Primary(Forwarder forwarder, NotifyRoute onPrimary) implements NotifyRoute {}
}
