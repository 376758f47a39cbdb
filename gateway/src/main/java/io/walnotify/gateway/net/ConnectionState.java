package io.walnotify.gateway.net;

import io.walnotify.gateway.protocol.Refusal;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The states of a {@link ConnectionPair}. A connection only ever moves down this list, and may skip any state.
 *
 * <pre>
 * Connecting, Connected, Detached or Terminating, Closing, Closed
 * </pre>
 */
sealed interface ConnectionState {
    /** Null if there is no server connection. */
    default @Nullable Peer server() {
        return null;
    }

    /** A state in which a session has the connection. */
    sealed interface Open extends ConnectionState {
        Session session();
    }

    /** The server connection is being opened, and the client's messages wait. */
    record Connecting(Session session) implements Open {}

    /** Messages pass both ways. */
    record Connected(Session session, Peer server) implements Open {}

    /** The server connection has been given back, and the session answers the client itself. */
    record Detached(Session session) implements Open {}

    /** The client has sent Terminate or the server a FATAL error, so the close that follows needs no cause. */
    record Terminating(Session session, Peer server) implements Open {}

    /** The session has ended. The rest of a server's message is passed on, so that the client can read the cause after it. */
    record Closing(Peer server, Refusal cause, Duration linger) implements ConnectionState {}

    /** Both sockets are closed, or left to {@link GracefulClose}. */
    record Closed() implements ConnectionState {}
}
