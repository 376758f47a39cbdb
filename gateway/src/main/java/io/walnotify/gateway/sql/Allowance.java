package io.walnotify.gateway.sql;

import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Refusal;

/** Bounds what is remembered of one text, since a LISTEN takes some fifty times more room parsed than written. */
final class Allowance {
    static final int LIMIT = 100_000;

    private int used;

    void takeOne() {
        if (++used > LIMIT) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "one query may hold at most " + LIMIT + " statements and calls that bear on notifications, "
                            + "transaction control included. Send it in parts.");
        }
    }
}
