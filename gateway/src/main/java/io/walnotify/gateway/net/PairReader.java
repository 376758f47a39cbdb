package io.walnotify.gateway.net;

import io.netty.buffer.ByteBuf;
import io.netty.util.concurrent.Ticker;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.FrontendMessage;
import io.walnotify.hub.Footprint;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Moves what has been read from each socket of a pair through the session, and decides which sockets to read next. Each
 * side is read only while the other can be written to.
 */
final class PairReader {
    /** After this long, a connection leaves the rest of its input until the event loop has served the others. */
    private static final long TURN_NANOS = 10_000_000;

    private static final int MOST_READ_AHEAD = 128 * 1024;

    private final Peer client;
    private final ConnectionMemory memory;
    private final Ticker ticker;

    /** Told of a message after which its sender will close the connection. */
    private final Runnable closeAnnounced;

    /** A client's message that the session is not ready for. */
    private @Nullable FrontendMessage deferred;

    /** Whether either side may have input to work through. Without any, a delivery need not visit what reads it. */
    private boolean hasInput = true;

    private long peakFootprint;

    PairReader(Peer client, ConnectionMemory memory, Runnable closeAnnounced) {
        this.client = client;
        this.memory = memory;
        this.ticker = client.channel().eventLoop().ticker();
        this.closeAnnounced = closeAnnounced;
    }

    /** Whether a message of the gateway's own would land between two of the client's. */
    boolean canInterjectToServer() {
        return client.input().isAtBoundary() && deferred == null;
    }

    /**
     * Works through what has been read, for one turn.
     *
     * @param session gives the present one, since a message can end a login
     * @param server null if the session has no server connection
     * @return false if work is left, so that this must be called again
     */
    boolean read(Supplier<Session> session, @Nullable Peer server) {
        boolean done = !hasInput || readBoth(session, server);
        if (server == null || server.input().isAtBoundary()) {
            session.get().mayWrite();
        }
        boolean wasFull = !client.output().isWritable();
        client.output().flush();

        if (server != null) {
            server.output().flush();
            server.setReading(
                    done && !session.get().pausesServer() && client.output().isWritable());
        }
        Peer receiver = server == null ? client : server;
        client.setReading(done
                && (session.get().pausesClient()
                        ? client.input().unread() <= MOST_READ_AHEAD
                        : deferred == null || mayReadAhead(session.get()))
                && receiver.output().isWritable());
        account(session.get(), server);
        // Netty reports room only for what it holds itself, and not when the writer's own queue has run empty.
        return done && !(wasFull && client.output().isWritable());
    }

    void received(Peer from, ByteBuf bytes) {
        from.input().add(bytes);
        hasInput = true;
    }

    private boolean readBoth(Supplier<Session> session, @Nullable Peer server) {
        long deadline = ticker.nanoTime() + TURN_NANOS;
        boolean done =
                (server == null || readServer(session, server, deadline)) && readClient(session, server, deadline);
        hasInput = deferred != null
                || !client.input().isEmpty()
                || (server != null && !server.input().isEmpty());
        return done;
    }

    private boolean mayReadAhead(Session session) {
        return session.mayBeAbandoned() && client.input().unread() <= MOST_READ_AHEAD;
    }

    /** Passes on what has come of the server's present message, and says whether that was all of it. */
    boolean finishMessage(Peer server) {
        Framer input = server.input();
        while (!input.isAtBoundary() && input.next((type, length) -> Framer.OPAQUE) instanceof Framer.Bytes bytes) {
            client.output().write(bytes.content());
        }
        client.output().flush();
        server.setReading(client.output().isWritable());
        return input.isAtBoundary();
    }

    void dropClientInput() {
        deferred = null;
        client.input().release();
    }

    private boolean readServer(Supplier<Session> session, Peer server, long deadline) {
        Framer.Policy policy = (type, length) -> session.get().wantedFromServer(type, length);
        while (!session.get().pausesServer()) {
            Framer.Piece piece = server.input().next(policy);
            if (piece == null) {
                break;
            }
            if (piece instanceof Framer.Seen seen) {
                BackendMessage message = BackendMessage.decode(seen.message());
                if (message instanceof BackendMessage.ErrorResponse error && error.fatal()) {
                    closeAnnounced.run();
                }
                session.get().fromServer(message);
            } else {
                client.output().write(((Framer.Bytes) piece).content());
            }
            if (ticker.nanoTime() - deadline > 0) {
                return false;
            }
        }
        return true;
    }

    private boolean readClient(Supplier<Session> session, @Nullable Peer server, long deadline) {
        Framer.Policy policy = (type, length) -> session.get().wantedFromClient(type, length);
        while (!session.get().pausesClient()
                && (deferred == null || session.get().fromClient(deferred))) {
            if (deferred instanceof FrontendMessage.Terminate) {
                closeAnnounced.run();
            }
            deferred = null;
            if (ticker.nanoTime() - deadline > 0) {
                return false;
            }
            Framer.Piece piece = client.input().next(policy);
            if (piece instanceof Framer.Seen seen) {
                deferred = FrontendMessage.decode(seen.message());
            } else if (piece instanceof Framer.Bytes bytes && server != null) {
                server.output().write(bytes.content());
            } else if (piece instanceof Framer.Bytes bytes) {
                bytes.content().release();
            } else {
                break;
            }
        }
        return true;
    }

    private void account(Session session, @Nullable Peer server) {
        long state = session.footprint();
        // Java's hash tables and lists keep their arrays when they are emptied.
        peakFootprint = Math.max(peakFootprint, state);
        long waiting = deferred == null ? 0 : Footprint.ofArray(deferred.frame().body().length);
        memory.update(
                state + peakFootprint / 16 + waiting + client.heapBytes() + (server == null ? 0 : server.heapBytes()),
                client.bufferBytes() + (server == null ? 0 : server.bufferBytes()));
    }
}
