package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.SessionParameters;

/**
 * How a {@link ProxySession} treats its client's SQL.
 *
 * @param maxMessage the longest Query or Parse, in bytes
 * @param notifyViaWal whether the NOTIFY statement is sent as {@code walnotify.notify()} is
 * @param keepsServer whether the session keeps its server connection, and with it any LISTEN that a primary was sent
 */
public record ProxyOptions(int maxMessage, boolean notifyViaWal, boolean keepsServer) {
    /** Whether LISTEN goes to the server too, so that the client hears stock NOTIFY from it. */
    boolean hearsStock(SessionParameters parameters) {
        return keepsServer && !parameters.onStandby();
    }
}
