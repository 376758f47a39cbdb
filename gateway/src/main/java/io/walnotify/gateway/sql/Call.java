package io.walnotify.gateway.sql;

import io.walnotify.gateway.sql.Command.Span;

/**
 * A call of a function that the gateway replaces.
 *
 * @param span from the function's name to its opening parenthesis, or to the closing one if it takes no arguments
 * @param namesColumn whether the function's name becomes that of a column, because the call stands alone and has no alias
 */
public record Call(Function function, Span span, boolean namesColumn) {
    /** The function, as it was written. */
    public enum Function {
        PG_LISTENING_CHANNELS,
        PG_NOTIFY,
        PG_CATALOG_PG_NOTIFY,
        WALNOTIFY_NOTIFY
    }
}
