package io.walnotify.gateway.session;

import io.walnotify.gateway.wire.Message;

/** A stage in a session's life: what it needs to see of each direction, and what it does with that. */
sealed interface Phase permits Login, Proxy, Bystander, Settling, Released {
    /** See {@link Framer.Policy}. */
    int wantedFromClient(char type, int length);

    int wantedFromServer(char type, int length);

    /** False if the message must wait; it is offered again when the server has said more, and none overtakes it. */
    boolean fromClient(Message message);

    void fromServer(Message message);

    /** Called when messages of the gateway's own may be sent to the client. */
    default void mayWrite() {}

    /** Called once, when the session ends. */
    default void end() {}
}
