package io.walnotify.gateway.protocol;

/** Why the gateway ends a connection, with the SQLSTATE that the client is given. */
public enum Cause {
    ADDRESS_NOT_ALLOWED("28000"),
    TLS_REQUIRED("28000"),
    NO_CHALLENGE("28000"),
    AUTHENTICATION_FAILED("28000"),
    LOGIN_REVOKED("28000"),
    FORBIDDEN("42501"),
    NOT_SERVED("0A000"),
    TOO_MANY_CONNECTIONS("53300"),
    LOGIN_TIMEOUT("57014"),
    PROTOCOL_VIOLATION("08P01"),
    LIMIT_EXCEEDED("54000"),
    SERVER_LOST("08006"),
    FORWARDING_FAILED("08007"),
    NOT_READY("55000"),
    FEED_BROKEN("58000"),
    STALE("58000"),
    RELAY_GAP("58000"),
    CANNOT_RESUME("WN002"),
    TAKEN_OVER("WN004"),
    SLOW_LISTENER("53000"),
    OUT_OF_MEMORY("53200"),
    UNTRANSLATABLE("22P05"),
    SHUTDOWN("57P01"),
    INTERNAL_ERROR("XX000");

    private final String sqlState;

    Cause(String sqlState) {
        this.sqlState = sqlState;
    }

    public String sqlState() {
        return sqlState;
    }
}
