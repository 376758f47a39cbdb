package io.walnotify.gateway.proxy;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.walnotify.gateway.fanout.ChannelDelta;
import io.walnotify.gateway.fanout.Listener;
import io.walnotify.gateway.fanout.SubscriberRegistry;
import io.walnotify.gateway.net.ConnectionPair;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.source.ServerIdentity;
import io.walnotify.gateway.sql.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Joins a session to its {@link Listener}, with or without a server connection: it commits the session's LISTENs, and
 * writes its notifications.
 */
public final class Subscriptions {

    /** After this much, a fast reader that is far behind waits until the event loop has served the others. */
    private static final int MOST_AT_ONCE = 1 << 20;

    private static final String OTHER_SERVER =
            "This connection has reached another server than the gateway's feed, so it could hear "
                    + "ahead of its data. Connect again, or give the gateway one server's own address in --db. "
                    + "With --server, connections must reach that server or its primary.";

    private final ConnectionPair connection;
    private final SubscriberRegistry registry;
    private final Listener listener;
    private final Transaction transaction = new Transaction(this::commit);
    private Listener.Mark answering = new Listener.Mark(0, 0);

    private final ListenAdmission admission;
    private boolean warnsOfStock;

    /** Says whether the session's server shows all that the feed's does. */
    private Predicate<ServerIdentity> followsFeed = feed -> true;

    Subscriptions(ConnectionPair connection, SubscriberRegistry registry, boolean warnsOfStock) {
        this.connection = connection;
        this.registry = registry;
        this.warnsOfStock = warnsOfStock;
        this.admission = new ListenAdmission(connection, registry, this::outage);
        this.listener = new Listener(
                registry, new Listener.Connection(connection.client().eventLoop(), connection::wake, connection::end));
    }

    public ListenAdmission admission() {
        return admission;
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

    private @Nullable String outage() {
        String outage = registry.outage();
        if (outage != null) {
            return "LISTEN is refused while the feed is down. " + outage;
        }
        return isOnOtherServer() ? "LISTEN is refused. " + OTHER_SERVER : null;
    }

    void connectedTo(Predicate<ServerIdentity> showsAllOf) {
        followsFeed = showsAllOf;
    }

    private boolean isOnOtherServer() {
        ServerIdentity feed = registry.server();
        return feed != null && !followsFeed.test(feed);
    }

    /** Call it before the tag of a LISTEN that the server was not given. */
    public void warnOfStockOnce() {
        if (warnsOfStock) {
            warnsOfStock = false;
            connection.toClient(Backend.warning(
                    "stock NOTIFY and pg_notify() are not heard here, only walnotify.notify() and relays. To hear them, start "
                            + "the gateway with --hear both. To turn this warning off, start it with --hear wal.",
                    connection.parameters().encoding()));
        }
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
        ChannelDelta delta = ChannelDelta.of(changes);
        listener.commit(delta, answering);
        // A LISTEN that is run by EXECUTE cannot be made to fail in the server.
        if (!admission.isInForce(delta.added())) {
            throw new Refusal(
                    Cause.FEED_BROKEN,
                    "a LISTEN has committed, and the gateway does not hear its channel on the primary.");
        }
    }

    /** Writes until the socket is full. The rest follows when it has room again. */
    public void deliver(Listener.HeardDirectly heardDirectly) {
        if (isOnOtherServer() && !listener.channels().isEmpty()) {
            throw new Refusal(Cause.FEED_BROKEN, "listening has to end. " + OTHER_SERVER);
        }
        Encoding encoding = connection.parameters().encoding();
        int written = 0;
        for (boolean more = true; more && listener.hasUnread() && connection.isClientWritable(); ) {
            if (written >= MOST_AT_ONCE) {
                connection.wakeLater();
                return;
            }
            Batch batch = new Batch();
            try {
                more = listener.deliver(connection.writeSize(), encoding, heardDirectly, batch);
            } finally {
                written += batch.finish();
            }
            if (!connection.isClientWritable()) {
                connection.flushClient();
            }
        }
    }

    /** Copies short messages into one buffer, and hands long ones over as they are. */
    private final class Batch implements Listener.Output {
        private final List<byte[]> gathered = new ArrayList<>();
        private int gatheredBytes;
        private int total;

        @Override
        public void write(byte[] message, boolean shared) {
            total += message.length;
            if (message.length <= ConnectionPair.LONG_MESSAGE) {
                gathered.add(message);
                gatheredBytes += message.length;
                return;
            }
            finish();
            if (shared) {
                connection.toClientShared(message);
            } else {
                connection.toClient(Unpooled.wrappedBuffer(message));
            }
        }

        /** Writes what has been gathered, and returns the size of all messages so far. */
        int finish() {
            if (gatheredBytes > 0) {
                ByteBuf buffer = connection.client().alloc().ioBuffer(gatheredBytes);
                gathered.forEach(buffer::writeBytes);
                connection.toClient(buffer);
                gathered.clear();
                gatheredBytes = 0;
            }
            return total;
        }
    }
}
