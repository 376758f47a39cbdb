package io.walnotify.gateway.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StartupTest {
    private static final int PROTOCOL_3_0 = 196608;

    @RegisterExtension
    final Buffers buffers = new Buffers();

    @Test
    void aPacketIsTakenOnlyOnceItIsWholeAndWhatFollowsIsLeft() {
        byte[] packet = packet(PROTOCOL_3_0, "user|ann|database|app||");
        ByteBuf in = buffers.of(new byte[0]);
        for (byte next : packet) {
            assertThat(Startup.read(in)).isNull();
            in.writeByte(next);
        }

        Startup startup = requireNonNull(Startup.read(in.writeByte('Q')));

        assertThat(startup.packet()).isEqualTo(packet);
        assertThat(in.readableBytes()).isOne();
        in.release();
    }

    @ParameterizedTest
    @CsvSource({"80877102,CANCEL", "80877103,TLS", "80877104,GSS", "196608,SESSION", "196610,SESSION", "0,SESSION"})
    void theCodeSaysWhatIsAsked(int code, Startup.Kind kind) {
        assertThat(new Startup(packet(code, "")).kind()).isEqualTo(kind);
    }

    @ParameterizedTest
    @CsvSource({
        "user|ann||, ann, false",
        "user|ann|database|||, ann, false",
        "database|one|user|ann|database|two||, two, false",
        "user|database|application_name|replication||, database, false",
        "user|ann|replication|database||, ann, true",
        "user|ann|replication|on||, ann, true",
        "user|ann|replication|OFF||, ann, false",
        "user|ann|replication|fal||, ann, false"
    })
    void parametersAreReadAsTheServerReadsThem(String parameters, String database, boolean replication) {
        Startup startup = new Startup(packet(PROTOCOL_3_0, parameters));

        assertThat(startup.database()).isEqualTo(database);
        assertThat(startup.isReplication()).isEqualTo(replication);
    }

    @ParameterizedTest
    @ValueSource(ints = {7, 0, -1, 10_001, Integer.MAX_VALUE})
    void aWrongLengthIsRefusedFromItsFourBytes(int length) {
        ByteBuf in = buffers.of(ByteBuffer.allocate(4).putInt(length).array());

        assertThatThrownBy(() -> Startup.read(in))
                .isInstanceOf(Refusal.class)
                .hasMessageEndingWith("claims " + Integer.toUnsignedString(length));
        in.release();
    }

    @Test
    void garbageOfAPossibleLengthIsReadWithinItsBounds() {
        Random random = new Random(1);
        for (int run = 0; run < 500; run++) {
            StringBuilder garbage = new StringBuilder();
            random.ints(random.nextInt(12), 0, 6)
                    .forEach(i -> garbage.append(List.of("|", "|", "user", "database", "replication", "ÿ")
                            .get(i)));
            byte[] packet = packet(random.nextInt(), garbage.toString());
            ByteBuf in = buffers.of(new byte[0]);
            Startup startup = null;
            for (byte[] part : Buffers.split(packet, random)) {
                assertThat(startup).isNull();
                startup = Startup.read(in.writeBytes(part));
            }
            in.release();

            assertThat(requireNonNull(startup).packet()).isEqualTo(packet);
            assertThat(new String(packet, 8, packet.length - 8, UTF_8)).contains(startup.user(), startup.database());
            assertThat(!startup.isReplication() || garbage.indexOf("replication|") >= 0)
                    .isTrue();
        }
    }

    /** A bar stands for a NUL. */
    private static byte[] packet(int code, String parameters) {
        byte[] rest = parameters.replace('|', '\0').getBytes(ISO_8859_1);
        return ByteBuffer.allocate(8 + rest.length)
                .putInt(8 + rest.length)
                .putInt(code)
                .put(rest)
                .array();
    }
}
