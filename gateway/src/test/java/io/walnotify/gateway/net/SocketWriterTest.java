package io.walnotify.gateway.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.walnotify.gateway.protocol.Message;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SocketWriterTest {
    private final EmbeddedChannel socket = new EmbeddedChannel();
    private final SocketWriter writer = new SocketWriter(socket);

    @Test
    void shortMessagesAndBuffersGoOutAsOne() {
        writer.write(new byte[] {1});
        writer.write(Unpooled.directBuffer().writeByte(2));
        writer.write(Message.of('S').build());
        writer.flush();

        assertThat(written()).containsExactly(new byte[] {1, 2, 'S', 0, 0, 0, 4});
    }

    @Test
    void anyMixOfSizesAndKindsKeepsItsOrder() {
        Random random = new Random(16);
        int[] sizes = {0, 1, 512, 513, SocketWriter.PIECE, SocketWriter.PIECE + 1};
        ByteArrayOutputStream sent = new ByteArrayOutputStream();
        for (int i = 0; i < 1000; i++) {
            byte[] bytes = new byte[sizes[random.nextInt(sizes.length)]];
            random.nextBytes(bytes);
            sent.writeBytes(bytes);
            switch (random.nextInt(3)) {
                case 0 -> writer.write(bytes);
                case 1 -> writer.write(Unpooled.wrappedBuffer(bytes));
                default -> writer.write(Unpooled.directBuffer().writeBytes(bytes));
            }
            if (random.nextInt(4) == 0) {
                writer.flush();
            }
        }
        writer.flush();

        ByteArrayOutputStream arrived = new ByteArrayOutputStream();
        written().forEach(arrived::writeBytes);
        assertThat(Arrays.mismatch(arrived.toByteArray(), sent.toByteArray())).isEqualTo(-1);
    }

    private List<byte[]> written() {
        List<byte[]> buffers = new ArrayList<>();
        for (ByteBuf buffer = socket.readOutbound(); buffer != null; buffer = socket.readOutbound()) {
            buffers.add(ByteBufUtil.getBytes(buffer));
            buffer.release();
        }
        return buffers;
    }
}
