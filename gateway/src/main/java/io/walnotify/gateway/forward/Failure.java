package io.walnotify.gateway.forward;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import org.jspecify.annotations.Nullable;

/** Why a transaction's notifications were not committed on the primary, or may not have been. */
public record Failure(String sqlState, String text) {
    private static final String CONNECTION_FAILURE = "08006";

    /** The primary has surely committed none of them. A refusal of the gateway's login must not pass for one of the client's. */
    public static Failure notSent(String cause, @Nullable String sqlState) {
        return new Failure(
                sqlState == null || isConnectionLoss(sqlState) || sqlState.startsWith("28")
                        ? CONNECTION_FAILURE
                        : sqlState,
                "the transaction's notifications were not sent. " + cause);
    }

    static Failure unknown(String cause) {
        return new Failure(
                Cause.FORWARDING_FAILED.sqlState(),
                "it is not known whether the transaction's notifications were sent. " + cause);
    }

    /** For a transaction during which its server was promoted, and so may have committed later notifications itself. */
    public Failure inPart() {
        return new Failure(
                Cause.FORWARDING_FAILED.sqlState(),
                text + " The server has been promoted, and may have sent some itself.");
    }

    /** Class 57 is that of a server which is shutting down, or has ended the backend. */
    static boolean isConnectionLoss(String sqlState) {
        return sqlState.startsWith("08") || sqlState.startsWith("57");
    }

    public Message toError(Encoding encoding) {
        return Backend.error("ERROR", sqlState, text, encoding);
    }

    /** For where the protocol has no room for an error, since the server has gone on to the client's next statement. */
    public Refusal toRefusal() {
        return new Refusal(Cause.FORWARDING_FAILED, text);
    }
}
