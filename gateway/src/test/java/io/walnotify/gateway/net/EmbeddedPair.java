package io.walnotify.gateway.net;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.embedded.EmbeddedChannel;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Framer;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Startup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;

/** A {@link ConnectionPair} on two channels in memory. The test plays both the client and the server. */
public final class EmbeddedPair implements AutoCloseable {
    /** A socket that can be made to take nothing more. */
    public static final class Socket extends EmbeddedChannel {
        private final Framer framer = new Framer(bytes -> {});
        private boolean full;

        Socket() {
            SocketEnd.addTo(this);
        }

        public void setFull(boolean isFull) {
            full = isFull;
            flush();
        }

        @Override
        protected void doWrite(ChannelOutboundBuffer buffer) throws Exception {
            if (!full) {
                super.doWrite(buffer);
            }
        }

        /** The whole messages written since the last call, each as its type and what tells it apart. */
        List<String> written() {
            for (ByteBuf bytes = readOutbound(); bytes != null; bytes = readOutbound()) {
                framer.add(bytes);
            }
            List<String> messages = new ArrayList<>();
            while (framer.next((type, length) -> length) instanceof Framer.Seen seen) {
                Message message = seen.message();
                String detail = message.type() == 'E' && message.read().int8() == 'S'
                        ? Backend.field(message, 'V') + " " + Backend.field(message, 'C')
                        : message.read()
                                .rest(UTF_8)
                                .replaceAll("[\\x00-\\x1f]+", " ")
                                .strip();
                messages.add((message.type() + " " + detail).strip());
            }
            return messages;
        }
    }

    public final Socket client = new Socket();
    public final Socket server = new Socket();
    public final ConnectionStats stats = new ConnectionStats();
    public final ConnectionMemory.Budgets budgets = new ConnectionMemory.Budgets(
            new MemoryBudget(8 << 20, "add heap"), new MemoryBudget(8 << 20, "add buffers"));
    public final ConnectionPair pair =
            new ConnectionPair(client, new SessionParameters(false), new ConnectionMemory(client, budgets), stats);

    public EmbeddedPair(Function<EmbeddedPair, Session> session) {
        Stream.of(client, server).forEach(socket -> socket.pipeline().addLast(new ChannelInboundHandlerAdapter()));
        client.freezeTime();
        pair.open(session.apply(this), client.eventLoop().newSucceededFuture(server), new Startup(new byte[0]));
    }

    public static Message query(String sql) {
        return Message.of('Q').raw(sql).build();
    }

    /** The client sends these, and the server has then been sent the result. */
    public List<String> clientSends(Message... messages) {
        Stream.of(messages).forEach(message -> client.writeInbound(Unpooled.wrappedBuffer(message.encode())));
        return toServer();
    }

    /** The server sends these, and the client has then been sent the result. */
    public List<String> serverSends(Message... messages) {
        Stream.of(messages).forEach(message -> server.writeInbound(Unpooled.wrappedBuffer(message.encode())));
        return toClient();
    }

    public List<String> toClient() {
        runTasks();
        return client.written();
    }

    public List<String> toServer() {
        runTasks();
        return server.written();
    }

    /** Takes socket buffers as other connections would, until the result is run. */
    public Runnable holdBuffers(long bytes) {
        return budgets.buffers().open(bytes, refusal -> {})::close;
    }

    public void pass(Duration time) {
        Stream.of(client, server).forEach(socket -> socket.advanceTimeBy(time.toMillis(), TimeUnit.MILLISECONDS));
        runTasks();
    }

    /** Often enough for a connection that gives up its turn on a busy machine. */
    private void runTasks() {
        for (int i = 0; i < 100; i++) {
            client.runPendingTasks();
            server.runPendingTasks();
        }
    }

    @Override
    public void close() {
        client.finishAndReleaseAll();
        server.finishAndReleaseAll();
        assertThat(budgets.heap().used() + budgets.buffers().used())
                .as("memory not given back")
                .isZero();
    }
}
