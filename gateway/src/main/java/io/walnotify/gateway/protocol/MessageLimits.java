package io.walnotify.gateway.protocol;

/** How much of a message the gateway reads. The rest is passed on unread, so it may have any size. */
public final class MessageLimits {
    /** Enough for the names at the start of a Bind, of which the server keeps 63 bytes each. */
    static final int NAMES = 4096;

    private static final int REPORT = 64 * 1024;

    private MessageLimits() {}

    /** SQL text is read whole, or refused before any of it is buffered. */
    public static int ofQuery(int length, int maxMessage) {
        if (length > maxMessage) {
            throw new Refusal(
                    Cause.LIMIT_EXCEEDED,
                    "a query of " + length + " bytes is over the limit of " + maxMessage + " (--max-message)");
        }
        return length;
    }

    /** For a message that starts with the names of a portal or a statement. */
    public static int ofNames(int length) {
        return Math.min(length, NAMES);
    }

    /** For what the server reports: a command tag, an error, a notice or a setting. */
    public static int ofReport(int length) {
        return Math.min(length, REPORT);
    }
}
