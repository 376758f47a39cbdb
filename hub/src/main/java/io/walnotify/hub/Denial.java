package io.walnotify.hub;

import io.walnotify.Lsn;

/** Why a subscription cannot start or go on. The message is for the listener. */
public final class Denial extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** A front end has a code of its own for each. */
    public enum Reason {
        /** It has waited in vain, and may succeed on another connection or hub. */
        NOT_READY,
        FEED_BROKEN,
        STALE,
        RELAY_GAP,
        CANNOT_RESUME,
        TOO_SLOW,
        TOO_MANY_CHANNELS,
        /** The role lacks a grant. */
        FORBIDDEN,
        /** A pattern would miss stock notifications. */
        NO_PATTERNS,
        /** A newer connection has its subscription's name, or an operator has dropped that. */
        TAKEN_OVER,
        TOO_MANY_SUBSCRIPTIONS
    }

    private final Reason reason;

    public Denial(Reason reason, String message) {
        super(message, null, false, false);
        this.reason = reason;
    }

    public static Denial cannotResume(String why) {
        return new Denial(Reason.CANNOT_RESUME, why);
    }

    public static Denial outOfReach(String detail) {
        return cannotResume("The gateway's history does not reach back that far: " + detail + ".");
    }

    public static Denial otherWal(Lsn lsn) {
        return cannotResume("The point to resume from is not in this cluster's WAL at " + lsn
                + ". It is from another cluster or database, or from WAL that was lost in a failover or a restore.");
    }

    public Reason reason() {
        return reason;
    }
}
