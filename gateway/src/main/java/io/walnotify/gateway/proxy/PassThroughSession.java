package io.walnotify.gateway.proxy;

import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.MessageLimits;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.TransactionStatus;

/**
 * A session that has no hub: a replication connection, or one that does not say which database it is in, as a pooler's console does.
 * Nothing is rewritten, so a standby refuses LISTEN itself. Anywhere else it would miss notifications, so the connection ends.
 */
public final class PassThroughSession implements Session {
    private final ConnectionPair connection;

    /** A COPY leaves a Sync unanswered, after which the session is never taken for idle. */
    private int unanswered;

    private boolean betweenTransactions = true;
    private boolean unsynced;

    public PassThroughSession(ConnectionPair connection) {
        this.connection = connection;
    }

    @Override
    public int wantedFromClient(char type, int length) {
        return switch (type) {
            case Frontend.TERMINATE, Frontend.QUERY, Frontend.SYNC, Frontend.FUNCTION_CALL -> 0;
            case Frontend.PARSE, Frontend.BIND, Frontend.EXECUTE -> MessageLimits.ofNames(length);
            default -> Framer.OPAQUE;
        };
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return switch (type) {
            case Backend.COMMAND_COMPLETE,
                    Backend.PARAMETER_STATUS,
                    Backend.ERROR_RESPONSE,
                    Backend.READY_FOR_QUERY,
                    Backend.NOTIFICATION_RESPONSE -> MessageLimits.ofReport(length);
            default -> Framer.OPAQUE;
        };
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        boolean endsWhenReady = message instanceof FrontendMessage.Query
                || message instanceof FrontendMessage.Sync
                || message instanceof FrontendMessage.FunctionCall;
        unanswered += endsWhenReady ? 1 : 0;
        unsynced = !endsWhenReady;
        connection.toServer(message.frame());
        return true;
    }

    @Override
    public void fromServer(BackendMessage message) {
        if (message instanceof BackendMessage.ReadyForQuery ready) {
            unanswered--;
            betweenTransactions = ready.status() == TransactionStatus.IDLE;
        } else if (message instanceof BackendMessage.NotificationResponse
                || (message instanceof BackendMessage.CommandComplete complete
                        && complete.tag().equals("LISTEN"))) {
            throw new Refusal(
                    Cause.NOT_SERVED,
                    "the gateway serves no LISTEN on a replication connection, or on one that has not told it its database");
        }

        connection.toClient(
                message instanceof BackendMessage.ParameterStatus status
                        ? connection.parameters().observe(status)
                        : message.frame());
    }

    @Override
    public boolean isIdle() {
        return unanswered == 0 && betweenTransactions && !unsynced;
    }
}
