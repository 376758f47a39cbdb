package io.walnotify.gateway.session;

import io.walnotify.Printable;
import io.walnotify.gateway.wire.Backend;
import io.walnotify.gateway.wire.Framer;
import io.walnotify.gateway.wire.Frontend;
import io.walnotify.gateway.wire.Message;

/**
 * A session that the feed does not cover: one in another database, or a replication connection. Nothing is rewritten,
 * so a standby refuses LISTEN itself. On a primary LISTEN succeeds, and the client is warned of what it will not hear.
 */
record Bystander(Link link, String servedDatabase) implements Phase {
    @Override
    public int wantedFromClient(char type, int length) {
        return type == Frontend.TERMINATE ? 0 : Framer.OPAQUE;
    }

    @Override
    public int wantedFromServer(char type, int length) {
        return switch (type) {
            case Backend.COMMAND_COMPLETE, Backend.PARAMETER_STATUS, Backend.ERROR_RESPONSE ->
                Math.min(length, Replies.MAX_SEEN);
            default -> Framer.OPAQUE;
        };
    }

    @Override
    public boolean fromClient(Message message) {
        link.toServer(message);
        return true;
    }

    @Override
    public void fromServer(Message message) {
        if (message.type() == Backend.COMMAND_COMPLETE && message.read().raw().equals("LISTEN")) {
            link.toClient(Backend.warning(
                    "only stock NOTIFY is heard here; walnotify.notify() is served to sessions in database "
                            + Printable.quote(servedDatabase),
                    link.parameters.dialect().client()));
        }
        link.toClient(message.type() == Backend.PARAMETER_STATUS ? link.parameters.observe(message) : message);
    }
}
