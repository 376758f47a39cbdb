package io.walnotify.connect.value;

/** A value that its format cannot hold. The message says why, to whoever reads the rejected topic. */
public final class UnfitValueException extends Exception {
    private static final long serialVersionUID = 1;

    private final String reason;

    UnfitValueException(String reason, String detail) {
        super(detail);
        this.reason = reason;
    }

    static UnfitValueException json(String detail) {
        return new UnfitValueException("invalid-json", detail);
    }

    /** The rejected record's {@code reason}. */
    public String reason() {
        return reason;
    }
}
