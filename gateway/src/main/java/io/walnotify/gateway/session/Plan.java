package io.walnotify.gateway.session;

import io.walnotify.gateway.sql.Command;
import io.walnotify.gateway.sql.Rewrite;
import java.util.Map;

/**
 * What was sent to the server for one Query or Parse, as far as its answers need interpreting.
 *
 * @param steps by the index of their statement
 */
record Plan(Map<Integer, Step> steps, Rewrite.Positions positions) {
    static final Plan PLAIN = new Plan(Map.of(), Rewrite.Positions.UNCHANGED);

    /** How a statement was sent. */
    enum Form {
        AS_WRITTEN,
        /** With UNLISTEN for LISTEN, which a standby accepts. */
        DISGUISED,
        /** As a statement that fails, because the feed is down. */
        REFUSED
    }

    record Step(Command command, Form form) {
        static final Step PLAIN = new Step(Command.OTHER, Form.AS_WRITTEN);
    }

    Step step(int index) {
        return steps.getOrDefault(index, Step.PLAIN);
    }
}
