package io.walnotify.gateway.protocol;

import io.walnotify.hub.Denial;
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

    public static Refusal of(Denial denial) {
        Cause cause = switch (denial.reason()) {
            case NOT_READY -> Cause.NOT_READY;
            case FEED_BROKEN -> Cause.FEED_BROKEN;
            case STALE -> Cause.STALE;
            case RELAY_GAP -> Cause.RELAY_GAP;
            case CANNOT_RESUME -> Cause.CANNOT_RESUME;
            case TOO_SLOW -> Cause.SLOW_LISTENER;
            case TAKEN_OVER -> Cause.TAKEN_OVER;
            case TOO_MANY_CHANNELS, TOO_MANY_SUBSCRIPTIONS -> Cause.LIMIT_EXCEEDED;
            case FORBIDDEN -> Cause.FORBIDDEN;
            case NO_PATTERNS -> Cause.NOT_SERVED;
        };
        return new Refusal(cause, String.valueOf(denial.getMessage()));
    }

    public Cause reason() {
        return reason;
    }

    public Message toFatal(Encoding encoding) {
        return Backend.error("FATAL", reason.sqlState(), String.valueOf(getMessage()), encoding);
    }
}
