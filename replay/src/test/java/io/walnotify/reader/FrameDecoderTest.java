package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Seeds;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FrameDecoderTest {
    private final FrameDecoder frames = new FrameDecoder();

    @Test
    void anySplitOfTheBytesGivesTheSameFrames() {
        Seeds.check(60, random -> {
            int scale = 1 << random.nextInt(21);
            ByteArrayOutputStream socket = new ByteArrayOutputStream();
            List<FrameDecoder.Frame> sent = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                byte[] body = new byte[random.nextInt(scale + 1)];
                random.nextBytes(body);
                sent.add(new FrameDecoder.Frame((byte) i, ByteBuffer.wrap(body)));
                socket.write(header(i, body.length));
                socket.write(body);
            }
            InputStream in = new ByteArrayInputStream(socket.toByteArray()) {
                @Override
                public int read(byte[] into, int offset, int length) {
                    return super.read(
                            into, offset, Math.min(length, 1 + random.nextInt(random.nextBoolean() ? 5 : scale)));
                }
            };

            FrameDecoder splitter = new FrameDecoder();
            for (FrameDecoder.Frame frame : sent) {
                assertThat(next(splitter, in)).isEqualTo(frame);
            }
            assertThatThrownBy(() -> next(splitter, in)).isInstanceOf(EOFException.class);
        });
    }

    @Test
    void theLongestPossibleNotificationIsKeptWhole() throws Exception {
        InputStream in = between(header('d', NotifyData.MAX_LENGTH), new Filler(NotifyData.MAX_LENGTH), new byte[0]);

        assertThat(next(frames, in).body().remaining()).isEqualTo(NotifyData.MAX_LENGTH);
    }

    @ParameterizedTest
    @ValueSource(ints = {NotifyData.MAX_LENGTH + 1, 1 << 30})
    void anOversizedFrameIsCutAndItsRestDroppedInBoundedMemory(int length) throws Exception {
        Filler body = new Filler(length);
        InputStream in = between(header('d', length), body, header('c', 0));

        assertThat(next(frames, in).body().remaining()).isEqualTo(4096);
        assertThat(next(frames, in)).isEqualTo(new FrameDecoder.Frame((byte) 'c', ByteBuffer.allocate(0)));
        assertThat(body.largestBuffer).isLessThanOrEqualTo(256 * 1024);
    }

    @Test
    void aTimeoutInsideAFrameLosesNothing() throws Exception {
        InputStream silent = new InputStream() {
            @Override
            public int read() throws IOException {
                throw new SocketTimeoutException();
            }
        };
        frames.fill(new ByteArrayInputStream(header('d', 2)));

        assertThatThrownBy(() -> next(frames, silent)).isInstanceOf(SocketTimeoutException.class);
        assertThat(next(frames, new ByteArrayInputStream(new byte[] {7, 8})).body())
                .isEqualTo(ByteBuffer.wrap(new byte[] {7, 8}));
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, -5, Integer.MIN_VALUE})
    void anImpossibleLengthIsMalformed(int bodyLength) {
        assertThatThrownBy(() -> next(frames, new ByteArrayInputStream(header('d', bodyLength))))
                .isInstanceOf(MalformedException.class);
    }

    private static FrameDecoder.Frame next(FrameDecoder frames, InputStream in) throws IOException, MalformedException {
        FrameDecoder.Frame frame = frames.next();
        for (; frame == null; frame = frames.next()) {
            frames.fill(in);
        }
        return frame;
    }

    private static byte[] header(int type, int bodyLength) {
        return ByteBuffer.allocate(5).put((byte) type).putInt(4 + bodyLength).array();
    }

    private static InputStream between(byte[] before, InputStream middle, byte[] after) {
        return new SequenceInputStream(Collections.enumeration(
                List.of(new ByteArrayInputStream(before), middle, new ByteArrayInputStream(after))));
    }

    /** Supplies bytes without holding them, and notes how large a buffer it is asked to fill. */
    private static final class Filler extends InputStream {
        private int left;
        private int largestBuffer;

        Filler(int length) {
            left = length;
        }

        @Override
        public int read() {
            return read(new byte[1], 0, 1) < 0 ? -1 : 0;
        }

        @Override
        public int read(byte[] into, int offset, int length) {
            largestBuffer = Math.max(largestBuffer, into.length);
            int count = Math.min(left, length);
            Arrays.fill(into, offset, offset + count, (byte) 0);
            left -= count;
            return count == 0 ? -1 : count;
        }
    }
}
