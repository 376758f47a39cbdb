package io.walnotify.gateway.net;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.net.ConnectionState.Closed;
import io.walnotify.gateway.net.ConnectionState.Closing;
import io.walnotify.gateway.net.ConnectionState.Connected;
import io.walnotify.gateway.net.ConnectionState.Connecting;
import io.walnotify.gateway.net.ConnectionState.Detached;
import io.walnotify.gateway.net.ConnectionState.Open;
import io.walnotify.gateway.net.ConnectionState.Terminating;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.protocol.Startup;
import io.walnotify.hub.Denial;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A client's connection and its server connection, which share an event loop; nothing here is touched from elsewhere.
 *
 * <p>The pair moves bytes, and its {@link Session} sees the messages that it asks for. The gateway has one way to end a connection, {@link #end}, which always gives the cause.
 * {@link ConnectionState} lists the states.
 */
public final class ConnectionPair {
    /** A longer message is written in pieces. */
    public static final int LONG_MESSAGE = SocketWriter.PIECE;

    private final Peer client;
    private final SessionParameters parameters;
    private final ConnectionMemory memory;
    private final ConnectionStats stats;
    private final PairReader reader;
    private ConnectionState state = new Closed();
    private final Later later;
    private @Nullable Refusal whenIdle;

    public ConnectionPair(
            Channel client, SessionParameters parameters, ConnectionMemory memory, ConnectionStats stats) {
        this.client = new Peer(client, memory);
        this.parameters = parameters;
        this.memory = memory;
        this.stats = stats;
        later = new Later(this, client.eventLoop());
        this.reader = new PairReader(this.client, memory, this::closeAnnounced);
    }

    /** Takes the client's socket over, and passes its start-up packet on once the server connection is open. */
    public void open(Session first, Future<Channel> connecting, Startup startup) {
        state = new Connecting(first);
        Peer.handOver(client.channel(), new PeerHandler(this, client));
        ChannelFutureListener cancel = closed -> connecting.cancel(false);
        client.channel().closeFuture().addListener(cancel);
        connecting.addListener(done -> {
            // It would keep the server's channel for as long as the client's, even once that is detached.
            client.channel().closeFuture().removeListener(cancel);
            if (done.isSuccess()) {
                connected(connecting.getNow(), startup);
            } else if (!done.isCancelled()) {
                end(new Refusal(
                        Cause.SERVER_LOST,
                        "cannot connect to the server: " + done.cause().getMessage(),
                        done.cause()));
            }
        });
    }

    private void connected(Channel channel, Startup startup) {
        if (!(state instanceof Connecting connecting)) {
            channel.close();
            return;
        }
        Peer server = new Peer(channel, memory);
        Peer.handOver(channel, new PeerHandler(this, server));
        state = new Connected(connecting.session(), server);
        run(() -> {
            if (serverTls() != null) {
                memory.addTls();
            }
            server.output().write(startup.packet());
        });
    }

    /** Gives the connection, which has its server, to the next session. */
    public void enter(Session next) {
        Peer server = requireNonNull(state.server());
        state = state instanceof Terminating ? new Terminating(next, server) : new Connected(next, server);
    }

    /** Closes the server connection, and leaves it to the next session to answer the client. False if a message is under way. */
    public boolean detach(Supplier<Session> next) {
        if (!(state instanceof Connected connected)
                || !client.input().isAtBoundary()
                || !connected.server().input().isAtBoundary()) {
            return false;
        }
        if (serverTls() != null) {
            memory.removeTls();
        }
        Peer server = connected.server();
        state = new Detached(next.get());
        server.input().release();
        server.output().write(Message.of(Frontend.TERMINATE).build());
        GracefulClose.close(server.channel(), server.output(), GracefulClose.SHORT_LINGER);
        return true;
    }

    public Channel client() {
        return client.channel();
    }

    public SessionParameters parameters() {
        return parameters;
    }

    public ConnectionMemory memory() {
        return memory;
    }

    /** Null if there is no server connection. */
    public @Nullable Channel server() {
        Peer server = state.server();
        return server == null ? null : server.channel();
    }

    public @Nullable SslHandler serverTls() {
        Channel server = server();
        return server == null ? null : server.pipeline().get(SslHandler.class);
    }

    public void toClient(Message message) {
        client.output().write(message);
    }

    public void toClient(byte[] bytes) {
        client.output().write(bytes);
    }

    /** Sends a long message that the caller keeps and accounts for, until {@link #isClientWritable} is true again. */
    public void toClientShared(byte[] message) {
        client.output().writeShared(message);
    }

    /** The size in which to gather short messages. It is small while many sockets are full, so that there is room for all. */
    public int writeSize() {
        return client.output().limitBuffering(memory.areBuffersScarce());
    }

    public void flushClient() {
        client.output().flush();
    }

    /** See {@link SocketWriter#unsentBytes}. */
    public long unsentToClient() {
        return client.output().unsentBytes();
    }

    public boolean isClientWritable() {
        return client.output().isWritable();
    }

    public void toServer(Message message) {
        requireNonNull(state.server()).output().write(message);
    }

    /** Whether a message of the gateway's own would land between two of the server's. */
    public boolean canInterjectToClient() {
        Peer server = state.server();
        return server == null || server.input().isAtBoundary();
    }

    /** Whether a message of the gateway's own would land between two of the client's. */
    public boolean canInterjectToServer() {
        return reader.canInterjectToServer();
    }

    /** Lets the session send what it has, outside the reading of either side. */
    public void wake() {
        run(() -> {});
    }

    public Later later() {
        return later;
    }

    /** Runs an action on behalf of the session, and then whatever it has made possible. Any failure ends the connection. */
    public void run(Runnable action) {
        try {
            if (state instanceof Open) {
                action.run();
            }
            if (state instanceof Open
                    && !(state instanceof Connecting)
                    && !reader.read(this::session, state.server())) {
                later.wake();
            } else if (whenIdle != null && isIdle() && session().drain()) {
                end(whenIdle);
            }
        } catch (Refusal refusal) {
            end(refusal);
        } catch (Denial denial) {
            end(Refusal.of(denial));
        } catch (RuntimeException | Error e) {
            end(new Refusal(Cause.INTERNAL_ERROR, "internal error; the gateway's log has the details", e));
        }
        if (state instanceof Closing closing && reader.finishMessage(closing.server())) {
            close(closing.cause(), closing.linger());
        }
    }

    void received(Peer from, ByteBuf bytes) {
        reader.received(from, bytes);
        wake();
        if (state instanceof Closed) {
            from.input().release();
        } else if (state instanceof Connecting) {
            // Not before, so that a client that hangs up while it waits is noticed.
            client().config().setAutoRead(false);
        }
    }

    private void closeAnnounced() {
        if (state instanceof Connected connected) {
            state = new Terminating(connected.session(), connected.server());
        }
    }

    /** See {@link Session#isIdle}. */
    public boolean isIdle() {
        return state instanceof Open open && open.session().isIdle();
    }

    private Session session() {
        return ((Open) state).session();
    }

    void endWhenIdle(Refusal refusal) {
        whenIdle = refusal;
        wake();
    }

    /** Ends the connection with a FATAL error. A session throws the {@link Refusal} instead. */
    public void end(Refusal refusal) {
        try {
            startClosing(refusal);
        } catch (RuntimeException | Error e) {
            // Better no cause than a connection that stays open and hears nothing.
            client().close();
            throw e;
        }
    }

    private void startClosing(Refusal refusal) {
        boolean memoryIsNeeded = refusal.reason() == Cause.OUT_OF_MEMORY;
        if (state instanceof Open open) {
            Session session = open.session();
            Peer server = open.server();
            session.end();
            if (server == null || server.input().isAtBoundary()) {
                close(refusal, session.linger());
                return;
            }
            state = new Closing(server, refusal, session.linger());
            reader.dropClientInput();
            client().config().setAutoRead(false);
            // A client that has stopped reading inside a message would keep its server connection for good.
            GracefulClose.closeAfter(client(), session.drainTimeout());
            later.wake();
        }
        if (state instanceof Closing && memoryIsNeeded) {
            GracefulClose.closeAfter(client(), GracefulClose.SHORT_LINGER);
        }
    }

    /** Ends the connection of a client that has said goodbye. */
    public void hangUp() {
        later.after(Duration.ZERO, () -> closed(client));
    }

    /** One side has closed. The other is closed once it has been sent what was on its way. */
    void closed(Peer side) {
        if (state instanceof Connected connected
                && side.equals(connected.server())
                && client().isActive()
                && side.input().isAtBoundary()) {
            end(new Refusal(Cause.SERVER_LOST, "the server closed the connection"));
        } else if (state instanceof Open open) {
            open.session().end();
            close(null, open.session().linger());
        } else if (state instanceof Closing closing) {
            stats.countEnded(client().remoteAddress(), closing.cause());
            close(null, closing.linger());
        }
    }

    private void close(@Nullable Refusal cause, Duration linger) {
        Peer server = state.server();
        state = new Closed();
        reader.dropClientInput();
        if (server != null) {
            server.input().release();
            GracefulClose.closeServer(server, cause == null);
        }
        if (cause != null) {
            stats.countEnded(client().remoteAddress(), cause);
            toClient(cause.toFatal(parameters.encoding()));
        }
        GracefulClose.closeClient(client, cause, linger, memory);
    }
}
