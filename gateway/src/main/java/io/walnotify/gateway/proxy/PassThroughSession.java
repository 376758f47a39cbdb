package io.walnotify.gateway.proxy;

import io.walnotify.Printable;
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
 * A session that the feed does not cover: one in another database, or a replication connection. Nothing is rewritten,
 * so a standby refuses LISTEN itself. A primary serves it, and the client is warned of what it will not hear. Behind a pooler it would
 * hear nothing, so the connection ends.
 */
public final class PassThroughSession implements Session {
    private final ConnectionPair connection;
    private final SessionBackend backend;
    private final String servedDatabase;

    /** A COPY leaves a Sync unanswered, after which the session is never taken for idle. */
    private int unanswered;

    private boolean betweenTransactions = true;
    private boolean unsynced;

    public PassThroughSession(ConnectionPair connection, SessionBackend backend, String servedDatabase) {
        this.connection = connection;
        this.backend = backend;
        this.servedDatabase = servedDatabase;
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
            case Backend.COMMAND_COMPLETE, Backend.PARAMETER_STATUS, Backend.ERROR_RESPONSE, Backend.READY_FOR_QUERY ->
                MessageLimits.ofReport(length);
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
        } else if (message instanceof BackendMessage.CommandComplete complete
                && complete.tag().equals("LISTEN")) {
            String served = "The gateway serves LISTEN to sessions in database " + Printable.quote(servedDatabase);
            if (backend.pooler() != null) {
                throw new Refusal(Cause.NOT_SERVED, "this LISTEN would hear nothing through a pooler. " + served);
            }
            connection.toClient(Backend.warning(
                    "this LISTEN is left to the server, which delivers only stock NOTIFY. " + served,
                    connection.parameters().encoding()));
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
