package io.walnotify.gateway.session;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.Future;
import io.walnotify.gateway.wire.Backend;
import io.walnotify.gateway.wire.Cause;
import io.walnotify.gateway.wire.Framer;
import io.walnotify.gateway.wire.Frontend;
import io.walnotify.gateway.wire.Message;
import io.walnotify.gateway.wire.Refusal;
import io.walnotify.gateway.wire.Startup;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A client's connection and its server connection, which share an event loop; nothing here is touched from elsewhere.
 *
 * <p>The link moves bytes, and its {@link Phase} sees the messages that it asks for. Each side is read only while the
 * other can be written to. There is one way to end, {@link #end}, which lets a message that is half passed on finish
 * first, so that the client can read the cause.
 */
final class Link {
    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    final Parameters parameters;

    private final Channel client;
    private final Census census;
    private final Framer fromClient = new Framer();
    private final Framer fromServer = new Framer();
    private @Nullable Channel server;
    private @Nullable Phase phase;
    private @Nullable Message waiting;
    private @Nullable Refusal ending;
    private boolean established;
    private boolean serverless;
    private boolean ended;
    /** Whether the last word was the server's FATAL or the client's Terminate, after which a close needs no cause. */
    private boolean closeExpected;

    Link(Channel client, Parameters parameters, Census census) {
        this.client = client;
        this.parameters = parameters;
        this.census = census;
    }

    void enter(Phase next) {
        established = phase != null;
        phase = next;
    }

    void connect(Future<Channel> connecting, Startup startup) {
        client.pipeline().replace(Reception.HANDLER, Reception.HANDLER, new Side(fromClient));

        client.closeFuture().addListener(closed -> connecting.cancel(false));
        connecting.addListener(done -> run(() -> {
            if (!done.isSuccess()) {
                throw new Refusal(
                        Cause.SERVER_LOST,
                        "cannot connect to the server: " + done.cause().getMessage(),
                        done.cause());
            }
            server = connecting.getNow();
            server.pipeline().replace(Reception.HANDLER, Reception.HANDLER, new Side(fromServer));
            server.write(Unpooled.wrappedBuffer(startup.packet()));
        }));
        connecting.addListener(done -> {
            if (ended && done.isSuccess()) {
                connecting.getNow().close();
            }
        });
    }

    boolean canReleaseServer() {
        return canInterjectToServer() && fromServer.isAtBoundary() && ending == null;
    }

    /** Says goodbye to the server, and leaves it to the next phase to answer the client. */
    void releaseServer(Phase next) {
        Farewell.close(
                requireNonNull(server),
                Unpooled.wrappedBuffer(Message.of(Frontend.TERMINATE).build().encode()),
                Farewell.BRIEF);
        fromServer.release();
        server = null;
        serverless = true;
        phase = next;
    }

    Channel client() {
        return client;
    }

    @Nullable
    SslHandler serverTls() {
        return server == null ? null : server.pipeline().get(SslHandler.class);
    }

    void toClient(Message message) {
        closeExpected |= message.type() == Backend.ERROR_RESPONSE && Backend.isFatal(message);
        toClient(Unpooled.wrappedBuffer(message.encode()));
    }

    void toClient(ByteBuf bytes) {
        client.write(bytes, client.voidPromise());
    }

    void toServer(Message message) {
        closeExpected |= message.type() == Frontend.TERMINATE;
        toServer(Unpooled.wrappedBuffer(message.encode()));
    }

    private void toServer(ByteBuf bytes) {
        if (serverless) {
            bytes.release();
        } else {
            requireNonNull(server).write(bytes, server.voidPromise());
        }
    }

    /** Whether a message of the gateway's own would land between two of the client's. */
    boolean canInterjectToServer() {
        return fromClient.isAtBoundary() && waiting == null;
    }

    /** Lets the phase send what it has, outside the reading of either side. */
    void wake() {
        run(() -> {});
    }

    /** Runs an action on behalf of the session, and then whatever it has made possible. Any failure ends the session. */
    void run(Runnable action) {
        if (ended) {
            return;
        }
        try {
            action.run();
            pump();
        } catch (Refusal refusal) {
            end(refusal);
        } catch (RuntimeException e) {
            end(new Refusal(Cause.INTERNAL_ERROR, "internal error; the gateway's log has the details", e));
        }
    }

    private void pump() {
        for (Framer.Piece piece = nextFromServer(); piece != null; piece = nextFromServer()) {
            if (piece instanceof Framer.Seen seen) {
                phase().fromServer(seen.message());
            } else {
                toClient(((Framer.Bytes) piece).content());
            }
        }
        if (ending != null) {
            end(ending);
        }
        if ((server != null || serverless) && ending == null) {
            pumpClient();
            if (fromServer.isAtBoundary()) {
                phase().mayWrite();
            }
        }
        if (!ended) {
            client.flush();
            boolean room = serverless ? client.isWritable() : server != null && server.isWritable();
            client.config().setAutoRead(room && waiting == null && ending == null);
            if (server != null) {
                server.flush().config().setAutoRead(client.isWritable());
            }
        }
    }

    private Framer.@Nullable Piece nextFromServer() {
        return ending != null && fromServer.isAtBoundary() ? null : fromServer.next(phase()::wantedFromServer);
    }

    private void pumpClient() {
        while (waiting == null || phase().fromClient(waiting)) {
            waiting = null;
            Framer.Piece piece = fromClient.next(phase()::wantedFromClient);
            if (piece instanceof Framer.Seen seen) {
                waiting = seen.message();
            } else if (piece instanceof Framer.Bytes bytes) {
                toServer(bytes.content());
            } else {
                return;
            }
        }
    }

    /** Ends the session with a FATAL error. */
    void end(Refusal refusal) {
        if (ending == null && !ended) {
            ending = refusal;
            phase().end();
            if (!fromServer.isAtBoundary()) {
                // A client that has stopped reading inside a message would keep its server connection for good.
                Farewell.closeAfter(client, phase instanceof Settling ? Farewell.BRIEF : Farewell.PATIENT);
            }
        }
        if (!ended && fromServer.isAtBoundary()) {
            release();
            Farewell.refuse(
                    client,
                    requireNonNull(ending),
                    parameters.dialect().client(),
                    established ? Farewell.PATIENT : Farewell.BRIEF,
                    census);
        }
    }

    /** One side has closed. The other is closed once it has been sent what was on its way. */
    private void closed(Channel side) {
        if (ended) {
            return;
        }
        if (side != client && client.isActive() && !closeExpected && fromServer.isAtBoundary()) {
            end(new Refusal(Cause.SERVER_LOST, "the server closed the connection"));
            return;
        }
        if (ending == null) {
            phase().end();
        }
        release();
        Farewell.close(client, Unpooled.EMPTY_BUFFER, established ? Farewell.PATIENT : Farewell.BRIEF);
    }

    private void release() {
        ended = true;
        fromClient.release();
        fromServer.release();
        if (server != null) {
            server.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        }
    }

    private Phase phase() {
        return requireNonNull(phase);
    }

    private final class Side extends ChannelInboundHandlerAdapter {
        private final Framer framer;

        Side(Framer framer) {
            this.framer = framer;
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object input) {
            if (ended) {
                ((ByteBuf) input).release();
            } else {
                run(() -> framer.add((ByteBuf) input));
            }
        }

        /** Later, since a write or a flush in the midst of pumping can cause this. */
        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            if (context.channel().isWritable()) {
                context.executor().execute(Link.this::wake);
            }
        }

        @Override
        public void userEventTriggered(ChannelHandlerContext context, Object event) {
            if (event instanceof Refusal refusal) {
                end(refusal);
            }
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            closed(context.channel());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable error) {
            LOG.debug("The connection to {} failed", context.channel().remoteAddress(), error);
            context.close();
        }
    }
}
