package io.walnotify.gateway.net;

import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.FrontendMessage;
import java.time.Duration;

/** What a {@link ConnectionPair} needs to see of each direction, and what it does with that. */
public interface Session {
    /** See {@link Framer.Policy}. */
    int wantedFromClient(char type, int length);

    int wantedFromServer(char type, int length);

    /** False if the message must wait; it is offered again when the server has said more, and none overtakes it. */
    boolean fromClient(FrontendMessage message);

    void fromServer(BackendMessage message);

    /** While this is true, no more of the server's messages are passed on. */
    default boolean pausesServer() {
        return false;
    }

    /** While this is true, the client's bytes are left as they are, for the next session to divide into messages. */
    default boolean pausesClient() {
        return false;
    }

    /** Whether the client has no request under way and no transaction open, so that to end it now undoes nothing. */
    default boolean isIdle() {
        return false;
    }

    /** Tells an idle session that it is to end. False if it needs a moment for that, after which it wakes the connection. */
    default boolean drain() {
        return true;
    }

    /** Whether a message has waited for so long that the client may hang up, which then has to be noticed. */
    default boolean mayBeAbandoned() {
        return false;
    }

    /** Called when messages of the gateway's own may be sent to the client. */
    default void mayWrite() {}

    /** The heap that the session's state takes, in bytes. It is asked often, so it must be kept as a running sum. */
    default long footprint() {
        return 0;
    }

    /** How long the client has to read why its connection ends. */
    default Duration linger() {
        return GracefulClose.LONG_LINGER;
    }

    /** How long it may then keep the server connection, in order to read the rest of a message. */
    default Duration drainTimeout() {
        return linger();
    }

    /** Called once, when the connection ends. */
    default void end() {}
}
