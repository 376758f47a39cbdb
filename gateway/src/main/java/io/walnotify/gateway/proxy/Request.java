package io.walnotify.gateway.proxy;

import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.hub.fanout.Subscription;

/** A client's message, or one of the gateway's own, whose answer is still to come. */
final class Request {
    enum Origin {
        CLIENT,
        /** The gateway, in the midst of the client's messages: an error is the client's to see. */
        INLINE,
        /** The gateway, up to a Sync of its own: the client sees nothing of it. */
        BACKGROUND
    }

    final char type;
    final Origin origin;
    final Subscription.Mark sentAt;

    /** The statement that is parsed, bound or closed. */
    String statement = "";

    /** The portal that is bound, executed or closed. */
    String portal = "";

    /** Whether a Close or a Describe is about a statement. */
    boolean namesStatement;

    /** Whether {@link HiddenListens} has sent its query right behind it. */
    boolean followedUp;

    Plan plan = Plan.PLAIN;

    /** How many of a Query's statements have completed. */
    int completed;

    /** How many statements a Query has. */
    int statements;

    /** Whether any of its answer has come. */
    boolean begun;

    /** Whether it started a COPY during which the client sent a Sync. */
    boolean syncDuringCopy;

    Request(char type, Origin origin, Subscription.Mark sentAt) {
        this.type = type;
        this.origin = origin;
        this.sentAt = sentAt;
    }

    /** Says what a Close or a Describe is about. */
    void name(FrontendMessage.Target target, String name) {
        namesStatement = target == FrontendMessage.Target.STATEMENT;
        statement = name;
        portal = name;
    }

    /** Whether a ReadyForQuery ends it. */
    boolean endsWhenReady() {
        return type == Frontend.QUERY || type == Frontend.SYNC || type == Frontend.FUNCTION_CALL;
    }

    boolean runs() {
        return endsWhenReady() || type == Frontend.EXECUTE;
    }

    boolean endsCopy() {
        return type == Frontend.COPY_DONE || type == Frontend.COPY_FAIL;
    }

    long footprint() {
        return 160 + statement.length() + portal.length() + plan.footprint();
    }
}
