package io.walnotify.gateway.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufUtil;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FramerTest {
    /** Reads all of a W, four bytes of a P, the header of an H, and nothing of the rest. */
    private static final Framer.Policy POLICY = (type, length) -> switch (type) {
        case 'W' -> length;
        case 'P' -> Math.min(length, 4);
        case 'H' -> 0;
        default -> Framer.OPAQUE;
    };

    @RegisterExtension
    final Buffers buffers = new Buffers();

    private final Random random = new Random(1);

    /** What came out: all bytes in order, the messages seen, and the offsets at which the framer claimed a boundary. */
    private static final class Outcome {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        final List<String> seen = new ArrayList<>();
        final Set<Integer> boundaries = new HashSet<>();
        boolean refused;
    }

    @Test
    void anySplitGivesTheSameBytesMessagesAndBoundaries() {
        for (int run = 0; run < 300; run++) {
            List<Message> messages = messages();
            List<String> wanted = new ArrayList<>();
            Set<Integer> ends = new HashSet<>(Set.of(0));
            int end = 0;
            for (Message message : messages) {
                end += 5 + message.length();
                ends.add(end);
                int read = POLICY.wanted(message.type(), message.length());
                if (read != Framer.OPAQUE) {
                    wanted.add(HexFormat.of().formatHex(message.encode(), 0, 5 + read));
                }
            }

            Outcome outcome = frame(Buffers.split(join(messages), random));

            assertThat(outcome.bytes.toByteArray()).isEqualTo(join(messages));
            assertThat(outcome.seen).isEqualTo(wanted);
            assertThat(outcome.boundaries).contains(end).isSubsetOf(ends);
        }
    }

    @Test
    void damagedOrTruncatedInputComesOutAlikeHoweverItIsSplit() {
        int refusals = 0;
        for (int run = 0; run < 300; run++) {
            byte[] stream = join(messages());
            for (int hits = random.nextInt(12); hits > 0; hits--) {
                stream[random.nextInt(stream.length)] = (byte) random.nextInt();
            }
            stream = Arrays.copyOf(stream, 1 + random.nextInt(stream.length));

            Outcome whole = frame(List.of(stream));
            Outcome split = frame(Buffers.split(stream, random));

            assertThat(split.bytes.toByteArray())
                    .isEqualTo(whole.bytes.toByteArray())
                    .isEqualTo(Arrays.copyOf(stream, whole.bytes.size()));
            assertThat(split.seen).isEqualTo(whole.seen);
            assertThat(split.refused).isEqualTo(whole.refused);
            refusals += whole.refused ? 1 : 0;
        }
        assertThat(refusals).isBetween(1, 299);
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 0, -1, Integer.MIN_VALUE})
    void anImpossibleLengthIsRefused(int length) {
        assertThat(frame(List.of(header('D', length))).refused).isTrue();
    }

    @Test
    void aClaimedLengthTakesNoMemory() {
        Outcome outcome = frame(List.of(header('W', Integer.MAX_VALUE), new byte[100]));

        assertThat(outcome.seen).isEmpty();
        assertThat(outcome.refused).isFalse();
    }

    @Test
    void messagesThatPassUnseenComeOutAsOnePiece() {
        byte[] rows = join(Collections.nCopies(50, Message.of('D').int32(7).build()));

        assertThat(frame(List.of(rows)).boundaries).containsExactly(rows.length);
    }

    private Outcome frame(List<byte[]> parts) {
        Framer framer = new Framer(bytes -> {});
        Outcome outcome = new Outcome();
        try {
            for (byte[] part : parts) {
                framer.add(buffers.of(part));
                // Input also piles up, as it does while a message waits.
                if (random.nextBoolean()) {
                    drain(framer, outcome);
                }
            }
            drain(framer, outcome);
        } catch (Refusal refusal) {
            assertThat(refusal.reason()).isEqualTo(Cause.PROTOCOL_VIOLATION);
            outcome.refused = true;
        }
        framer.release();
        return outcome;
    }

    private static void drain(Framer framer, Outcome outcome) {
        for (Framer.Piece piece = framer.next(POLICY); piece != null; piece = framer.next(POLICY)) {
            if (piece instanceof Framer.Seen seen) {
                outcome.bytes.writeBytes(seen.message().encode());
                outcome.seen.add(HexFormat.of().formatHex(seen.message().encode()));
            } else if (piece instanceof Framer.Bytes bytes) {
                outcome.bytes.writeBytes(ByteBufUtil.getBytes(bytes.content()));
                bytes.content().release();
            }
            if (framer.isAtBoundary()) {
                outcome.boundaries.add(outcome.bytes.size());
            }
        }
    }

    private List<Message> messages() {
        List<Message> messages = new ArrayList<>();
        for (int left = 1 + random.nextInt(8); left > 0; left--) {
            byte[] body = new byte[random.nextInt(1 << random.nextInt(6))];
            random.nextBytes(body);
            messages.add(
                    Message.of("WPHDDÿ".charAt(random.nextInt(6))).bytes(body).build());
        }
        return messages;
    }

    private static byte[] join(List<Message> messages) {
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        messages.forEach(message -> stream.writeBytes(message.encode()));
        return stream.toByteArray();
    }

    private static byte[] header(char type, int length) {
        return ByteBuffer.allocate(5).put((byte) type).putInt(length).array();
    }
}
