package io.walnotify.gateway.sql;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Refusal;
import java.util.function.LongConsumer;

/** Bounds what is remembered of one text, since a LISTEN takes some fifty times more room parsed than written. */
final class StatementLimit {
    static final int LIMIT = 100_000;

    /** What one statement takes when it has been parsed and planned, in bytes. */
    static final int FOOTPRINT = 400;

    private final LongConsumer reserve;
    private int counted;

    StatementLimit(LongConsumer reserve) {
        this.reserve = reserve;
    }

    void count() {
        if (++counted > LIMIT) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "one query may hold at most " + LIMIT + " statements and calls that bear on notifications, "
                            + "transaction control included. Send it in parts.");
        }
        reserve.accept(FOOTPRINT);
    }

    /** For what a statement takes beyond the usual while it is read. */
    void reserve(long bytes) {
        reserve.accept(bytes);
    }

    long footprint() {
        return (long) counted * FOOTPRINT;
    }
}
