package io.walnotify.gateway.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.walnotify.gateway.fanout.ChannelDelta;
import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.sql.Command;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Joins a session to its {@link Listener}, with or without a server connection: it commits the session's LISTENs, and
 * writes its notifications.
 */
public final class Subscriptions {
    private static final String NOT_IN_PREREQUISITE_STATE = "55000";

    /** After this much, a fast reader that is far behind waits until the event loop has served the others. */
    private static final int MOST_AT_ONCE = 1 << 20;

    private final ConnectionPair connection;
    private final SubscriberRegistry registry;
    private final Listener listener;
    private final Transaction transaction = new Transaction(this::commit);
    private Listener.Mark answering = new Listener.Mark(0, 0);

    public Subscriptions(ConnectionPair connection, SubscriberRegistry registry) {
        this.connection = connection;
        this.registry = registry;
        this.listener = new Listener(
                registry, new Listener.Connection(connection.client().eventLoop(), connection::wake, connection::end));
    }

    public Listener listener() {
        return listener;
    }

    public Transaction transaction() {
        return transaction;
    }

    public long footprint() {
        return listener.footprint() + transaction.footprint();
    }

    /** How often the feed has seen a promotion. */
    public long promotions() {
        return registry.promotions();
    }

    /** Why LISTEN cannot be served just now, or null if it can. */
    public @Nullable String outage() {
        return registry.outage();
    }

    /** The error for a LISTEN that came during an outage, which may be over by now. */
    public Message refusal() {
        return Backend.error(
                "ERROR",
                NOT_IN_PREREQUISITE_STATE,
                "LISTEN is refused while the feed is down. " + requireNonNullElse(outage(), "It is back now."),
                connection.parameters().encoding());
    }

    /** Says which request the following answers belong to, and so when a commit among them could have taken place. */
    public void answering(Listener.Mark request) {
        answering = request;
    }

    /** Takes a ReadyForQuery outside a transaction. */
    public void transactionEnded() {
        transaction.end();
        listener.transactionEnded(answering);
    }

    private void commit(List<Command.Change> changes) {
        listener.commit(ChannelDelta.of(changes), answering);
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    public void deliver(Listener.HeardDirectly heardDirectly) {
        Encoding encoding = connection.parameters().encoding();
        int written = 0;
        for (boolean more = true; more && listener.hasUnread() && connection.isClientWritable(); ) {
            if (written >= MOST_AT_ONCE) {
                connection.wakeLater();
                return;
            }
            List<byte[]> messages = new ArrayList<>();
            try {
                more = listener.deliver(ConnectionPair.WRITE_SIZE, encoding, heardDirectly, messages::add);
            } finally {
                written += write(messages, encoding);
            }
            if (!connection.isClientWritable()) {
                connection.flushClient();
            }
        }
    }

    /** Short messages are copied into one buffer. Only the last can be long. */
    private int write(List<byte[]> messages, Encoding encoding) {
        int bytes = 0;
        for (byte[] message : messages) {
            bytes += message.length;
        }
        byte[] last = messages.isEmpty() ? new byte[0] : messages.get(messages.size() - 1);
        boolean isLong = last.length > ConnectionPair.WRITE_SIZE;
        if (messages.size() > (isLong ? 1 : 0)) {
            ByteBuf gathered = connection.client().alloc().ioBuffer(isLong ? bytes - last.length : bytes);
            messages.subList(0, messages.size() - (isLong ? 1 : 0)).forEach(gathered::writeBytes);
            connection.toClient(gathered);
        }
        if (isLong && encoding.charset().equals(UTF_8)) {
            connection.toClientShared(last);
        } else if (isLong) {
            connection.toClient(Unpooled.wrappedBuffer(last));
        }
        return bytes;
    }
}
