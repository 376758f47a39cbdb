package io.walnotify.it.faults;

/** A difference between what committed and what was received. */
record Violation(Kind kind, String where, String detail) {
    enum Kind {
        LOST,
        REPEATED,
        OUT_OF_ORDER,
        TORN,
        NEVER_COMMITTED,
        FALSE_REFUSAL,
        /** A listener heard a transaction that its server does not show. */
        AHEAD_OF_DATA
    }
}
