package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.SessionParameters;
import io.walnotify.hub.Hear;
import java.time.InstantSource;
import java.util.Set;
import java.util.function.Supplier;

/**
 * How a {@link ProxySession} treats its client's SQL.
 *
 * @param maxMessage the longest Query or Parse, in bytes
 * @param listeningFunctions the names of the functions that may run LISTEN, in lower case
 * @param clock what {@code now()} gives in a session without a backend
 */
public record ProxyOptions(
        int maxMessage,
        Hear hear,
        SessionBackend backend,
        NotifyRoute route,
        Supplier<Set<String>> listeningFunctions,
        Cancellations cancellations,
        InstantSource clock) {

    /** Whether LISTEN goes to the server too, so that the client hears stock NOTIFY from it. */
    boolean listensOnServer(SessionParameters parameters) {
        return listensOnPrimary() && !parameters.onStandby();
    }

    /** Whether it would, once the server is a primary. */
    boolean listensOnPrimary() {
        return !hear.stock() && backend instanceof SessionBackend.Own;
    }

    /** Whether a function's LISTEN can succeed on the server, which would leave the client deaf to the WAL. */
    boolean looksForFunctionListens(SessionParameters parameters) {
        return hear.wal() && backend.pooler() == null && !parameters.onStandby();
    }

    /** The way that a NOTIFY goes now, which a promotion changes. */
    NotifyRoute routeOn(SessionParameters parameters) {
        return parameters.onStandby() ? route : route.onPrimary();
    }
}
