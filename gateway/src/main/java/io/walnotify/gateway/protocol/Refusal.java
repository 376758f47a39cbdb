package io.walnotify.gateway.protocol;

import org.jspecify.annotations.Nullable;

/** Ends a connection: the client is sent the message as a FATAL error. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final Cause reason;

    public Refusal(Cause reason, String message) {
        this(reason, message, null);
    }

    public Refusal(Cause reason, String message, @Nullable Throwable cause) {
        super(message, cause, false, false);
        this.reason = reason;
    }

    public Cause reason() {
        return reason;
    }

    public Message toFatal(Encoding encoding) {
        return Backend.error("FATAL", reason.sqlState(), String.valueOf(getMessage()), encoding);
    }
}
