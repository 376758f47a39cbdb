package io.walnotify.gateway.sql;

import io.walnotify.gateway.sql.Command.Span;

/**
 * A call of a function that the gateway replaces.
 *
 * @param span from the function's name to its opening parenthesis, or to the closing one if it takes no arguments
 */
public record Call(Function function, Span span) {
    /** The function, as it was written. */
    public enum Function {
        PG_LISTENING_CHANNELS,
        /** Its name alone, which stands for the call's column or table unless that has an alias. */
        NAME_OF_CHANNELS,
        PG_NOTIFY,
        PG_CATALOG_PG_NOTIFY,
        WALNOTIFY_NOTIFY,
        WALNOTIFY_PUBLISH,
        WALNOTIFY_PUBLISH_EVENT
    }

    public static final String CHANNELS = "pg_listening_channels";
}
