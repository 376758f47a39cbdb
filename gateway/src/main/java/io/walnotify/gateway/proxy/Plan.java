package io.walnotify.gateway.proxy;

import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Rewrite;
import java.util.Map;

/**
 * What was sent to the server for one Query or Parse, as far as its answers need interpreting.
 *
 * @param steps by the index of their statement
 * @param footprint the heap that it takes, in bytes
 */
record Plan(Map<Integer, Step> steps, Rewrite.Positions positions, long footprint) {
    static final Plan PLAIN = new Plan(Map.of(), Rewrite.Positions.UNCHANGED, 0);

    /** How a statement was sent. */
    enum Form {
        AS_WRITTEN,
        /** With UNLISTEN for LISTEN, which a standby accepts. */
        AS_UNLISTEN,
        /** As a statement that fails, because the LISTEN cannot be served. */
        REFUSED
    }

    record Step(Command command, Form form) {
        static final Step PLAIN = new Step(Command.OTHER, Form.AS_WRITTEN);
    }

    boolean isPlain() {
        return steps.isEmpty();
    }

    Step step(int index) {
        return steps.getOrDefault(index, Step.PLAIN);
    }
}
