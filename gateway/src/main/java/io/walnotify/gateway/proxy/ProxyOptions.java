package io.walnotify.gateway.proxy;

import io.walnotify.gateway.forward.NotifyForwarder;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.gateway.source.Hear;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link ProxySession} treats its client's SQL.
 *
 * @param maxMessage the longest Query or Parse, in bytes
 * @param warnsOfStock whether a session that cannot hear stock NOTIFY is told so
 * @param notifyViaWal whether the NOTIFY statement is sent as {@code walnotify.notify()} is
 * @param ownsBackend whether the session keeps one backend, and with it any LISTEN that a primary was sent
 * @param forwarder null unless a standby's clients may notify
 */
public record ProxyOptions(
        int maxMessage,
        Hear hear,
        boolean warnsOfStock,
        boolean notifyViaWal,
        boolean ownsBackend,
        @Nullable NotifyForwarder forwarder) {
    /** Whether LISTEN goes to the server too, so that the client hears stock NOTIFY from it. */
    boolean listensOnServer(SessionParameters parameters) {
        return !hear.stock() && ownsBackend && !parameters.onStandby();
    }

    /** Whether a function's LISTEN can succeed on the server, which would leave the client deaf to the WAL. */
    boolean looksForFunctionListens(SessionParameters parameters) {
        return hear.wal() && ownsBackend && !parameters.onStandby();
    }

    boolean forwards(SessionParameters parameters) {
        return forwarder != null && parameters.onStandby();
    }
}
