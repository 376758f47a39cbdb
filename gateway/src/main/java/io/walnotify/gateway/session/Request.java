package io.walnotify.gateway.session;

import io.walnotify.gateway.wire.Frontend;

/** A client's message, or one of the gateway's own, whose answer is still to come. */
final class Request {
    enum Origin {
        CLIENT,
        /** The gateway, in the midst of the client's messages: an error is the client's to see. */
        AID,
        /** The gateway, between transactions and up to a Sync of its own: the client sees nothing of it. */
        ERRAND
    }

    final char type;
    final Origin origin;

    /** The statement that is parsed, bound or closed. */
    String statement = "";

    /** The portal that is bound, executed or closed. */
    String portal = "";

    boolean closesStatement;
    Plan plan = Plan.PLAIN;

    /** How many of a Query's statements have completed. */
    int completed;

    Request(char type, Origin origin) {
        this.type = type;
        this.origin = origin;
    }

    /** Whether a ReadyForQuery ends it. */
    boolean endsWhenReady() {
        return type == Frontend.QUERY || type == Frontend.SYNC || type == Frontend.FUNCTION_CALL;
    }
}
