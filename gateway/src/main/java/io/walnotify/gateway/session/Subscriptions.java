package io.walnotify.gateway.session;

import io.netty.buffer.ByteBuf;
import io.walnotify.gateway.feed.Listener;
import io.walnotify.gateway.sql.Command;
import java.util.List;

/** What joins a session to its listener, with or without a server connection. */
final class Subscriptions {
    private static final int WRITE_SIZE = 32 * 1024;

    private Subscriptions() {}

    static void commit(List<Command.Change> changes, Listener listener) {
        ChannelDelta delta = ChannelDelta.of(changes, listener.channels());
        if (listener.channels().isEmpty()) {
            // Its place in the stream starts here. That of one who already listens stays until the next delivery.
            listener.markBusy();
        }
        listener.update(delta.added(), delta.removed());
    }

    /** Writes until the socket's buffer is full. The rest follows when it has room again. */
    static void deliver(Listener listener, Link link) {
        while (listener.hasQueued() && link.client().isWritable()) {
            ByteBuf out = link.client().alloc().ioBuffer((int) Math.min(listener.lag(), 2 * WRITE_SIZE));
            try {
                listener.drainTo(out, WRITE_SIZE, link.parameters.dialect().client());
            } finally {
                link.toClient(out);
            }
        }
    }
}
