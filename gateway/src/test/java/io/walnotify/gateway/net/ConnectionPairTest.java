package io.walnotify.gateway.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Cause;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.gateway.proxy.PassThroughSession;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The states of a pair, under a session that changes nothing. */
class ConnectionPairTest {
    private static final Refusal SHUTDOWN = new Refusal(Cause.SHUTDOWN, "shutting down");

    @AutoClose
    private final EmbeddedPair sockets = new EmbeddedPair(own -> new PassThroughSession(own.pair));

    @Test
    void anEndInsideAServersMessageLetsThatFinishFirst() {
        byte[] rows = ByteBuffer.allocate(20)
                .put(Message.of('D').raw("first").build().encode())
                .put(Message.of('D').raw("2nd").build().encode())
                .array();
        sockets.server.writeInbound(Unpooled.wrappedBuffer(rows, 0, 7));

        sockets.pair.end(SHUTDOWN);
        assertThat(sockets.clientSends(EmbeddedPair.query("too late"))).isEmpty();
        assertThat(sockets.server.isOpen()).isTrue();
        sockets.server.writeInbound(Unpooled.wrappedBuffer(rows, 7, 13));

        assertThat(sockets.toClient()).containsExactly("D first", "E FATAL 57P01");
        assertThat(sockets.server.isOpen()).isFalse();
        assertThat(sockets.stats.ended(Cause.SHUTDOWN)).isOne();
    }

    @Test
    void aServerThatClosesWithoutAWordIsReported() {
        sockets.server.close();

        assertThat(sockets.toClient()).containsExactly("E FATAL 08006");
    }

    @Test
    void aServersOwnFatalErrorIsTheLastWord() {
        sockets.server.writeInbound(Unpooled.wrappedBuffer(
                Backend.error("FATAL", "57P01", "bye", Encoding.UTF8).encode()));
        sockets.server.close();

        assertThat(sockets.toClient()).containsExactly("E FATAL 57P01");
        assertThat(sockets.stats.ended(Cause.SERVER_LOST)).isZero();
    }

    @Test
    void eachSideIsReadOnlyWhileTheOtherTakesWhatItIsSent() {
        Message large = Message.of('d').bytes(new byte[100_000]).build();
        sockets.client.setFull(true);
        sockets.serverSends(large);
        assertThat(List.of(
                        sockets.server.config().isAutoRead(),
                        sockets.client.config().isAutoRead()))
                .containsExactly(false, true);

        sockets.client.setFull(false);
        sockets.server.setFull(true);
        sockets.clientSends(large);
        assertThat(List.of(
                        sockets.server.config().isAutoRead(),
                        sockets.client.config().isAutoRead()))
                .containsExactly(true, false);
    }

    @Test
    void aServerThatDoesNotReadIsClosedSoonAfterTheClientHasGone() {
        sockets.server.setFull(true);
        sockets.clientSends(EmbeddedPair.query("SELECT 1"));

        sockets.client.close();
        assertThat(sockets.server.isOpen()).isTrue();
        sockets.pass(GracefulClose.SHORT_LINGER);

        assertThat(sockets.server.isOpen()).isFalse();
    }

    @Test
    void aLongMessageTakesLittleBufferAndArrivesWholeBeforeTheCause() {
        String payload = "x".repeat(1 << 20);
        sockets.client.setFull(true);
        sockets.pair.run(() ->
                sockets.pair.toClientShared(Message.of('A').raw(payload).build().encode()));
        assertThat(sockets.budgets.buffers().used()).isBetween(64_000L, 110_000L);
        assertThat(sockets.budgets.heap().used()).isLessThan(10_000);

        sockets.pair.end(SHUTDOWN);
        assertThat(sockets.budgets.heap().used()).isGreaterThan(1 << 20);
        sockets.client.setFull(false);

        assertThat(sockets.toClient()).containsExactly("A " + payload, "E FATAL 57P01");
    }

    @Test
    void anErrorInASessionEndsItsConnectionWithACause() {
        sockets.pair.run(() -> {
            throw new OutOfMemoryError("planted");
        });

        assertThat(sockets.toClient()).containsExactly("E FATAL XX000");
    }
}
