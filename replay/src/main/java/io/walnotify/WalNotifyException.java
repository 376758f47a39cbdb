package io.walnotify;

import org.jspecify.annotations.Nullable;

/** An expected failure. The message gives the cause and then the remedy, and never holds a password. */
public final class WalNotifyException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** What is at fault. */
    public enum Kind {
        /** The server cannot be reached or cannot serve just now. Only this kind heals by trying again. */
        UNAVAILABLE,
        /** The URL is malformed, or names a database or TLS set-up that is not there. */
        URL,
        /** The password is wrong or missing. */
        PASSWORD,
        /** The server does not let this role in. */
        LOGIN,
        /** The role lacks a privilege. */
        PRIVILEGE,
        /** The server's version or settings will not do. */
        SERVER,
        /** The schema or the publication is missing, or of another version. */
        INSTALLATION,
        /** The slot is not one that walnotify can use. */
        SLOT,
        /** To go on would skip notifications. */
        GAP,
        /** Anything else. */
        OTHER
    }

    private final Kind kind;

    public WalNotifyException(Kind kind, String message) {
        this(kind, message, null);
    }

    public WalNotifyException(Kind kind, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
