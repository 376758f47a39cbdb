package io.walnotify.gateway.proxy;

import io.walnotify.Printable;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.net.Session;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.gateway.protocol.MessageLimits;

/**
 * A session that the feed does not cover: one in another database, or a replication connection. Nothing is rewritten,
 * so a standby refuses LISTEN itself. On a primary LISTEN succeeds, and the client is warned of what it will not hear.
 */
public record PassThroughSession(ConnectionPair connection, String servedDatabase) implements Session {
    @Override
    public int wantedFromClient(char type, int length) {
        return type == Frontend.TERMINATE ? 0 : Framer.OPAQUE;
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return switch (type) {
            case Backend.COMMAND_COMPLETE, Backend.PARAMETER_STATUS, Backend.ERROR_RESPONSE ->
                MessageLimits.ofReport(length);
            default -> Framer.OPAQUE;
        };
    }

    @Override
    public boolean fromClient(FrontendMessage message) {
        connection.toServer(message.frame());
        return true;
    }

    @Override
    public void fromServer(BackendMessage message) {
        if (message instanceof BackendMessage.CommandComplete complete
                && complete.tag().equals("LISTEN")) {
            connection.toClient(Backend.warning(
                    "this LISTEN is left to the server, which delivers only stock NOTIFY, and nothing through a pooler in transaction mode. "
                            + "The gateway serves LISTEN to sessions in database "
                            + Printable.quote(servedDatabase),
                    connection.parameters().encoding()));
        }
        connection.toClient(
                message instanceof BackendMessage.ParameterStatus status
                        ? connection.parameters().observe(status)
                        : message.frame());
    }
}
