package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.walnotify.Lsn;
import io.walnotify.Seeds;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PgOutputTest {
    private static final String XLOG_DATA = "77" + "00".repeat(24);
    private static final String BEGIN = XLOG_DATA + "42 00000016b374d848 00000000000f4241 fffffffe";
    private static final String COMMIT = XLOG_DATA + "43 00 00000016b374d848 00000016b374d878 00000000000f4241";
    private static final String KEEPALIVE = "6b 00000016b374d878 00000000000f4241 01";

    @Test
    void beginHasTheCommitsPlaceAndTime() throws Exception {
        assertThat(decode(hex(BEGIN)))
                .isEqualTo(new WalMessage.Begin(
                        Lsn.parse("16/B374D848"), Instant.parse("2000-01-01T00:00:01.000001Z"), -2));
    }

    @Test
    void commitHasTheEndOfItsRecord() throws Exception {
        assertThat(decode(hex(COMMIT))).isEqualTo(new WalMessage.Commit(Lsn.parse("16/B374D878")));
    }

    @Test
    void aKeepaliveMayAskForAReply() throws Exception {
        assertThat(decode(hex(KEEPALIVE))).isEqualTo(new WalMessage.Keepalive(Lsn.parse("16/B374D878"), true));
    }

    @Test
    void aMessageKeepsItsContentAndItsDeclaredLength() {
        Seeds.check(300, random -> {
            byte[] content = new byte[random.nextInt(100)];
            random.nextBytes(content);
            var sent = new WalMessage.Message(
                    random.nextBoolean(), new Lsn(random.nextLong()), content, content.length + random.nextInt(2));

            assertThat(decode(encode("walnotify", sent)))
                    .usingRecursiveComparison()
                    .isEqualTo(sent);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "walnotif", "walnotify2", "WALNOTIFY", "\u0081"})
    void otherPrefixesAreIgnoredInAnyEncoding(String prefix) throws Exception {
        assertThat(decode(encode(prefix, new WalMessage.Message(true, Lsn.ZERO, new byte[20], 20))))
                .isNull();
    }

    @ParameterizedTest
    @ValueSource(chars = {'O', 'R', 'Y', 'I', 'U', 'D', 'T'})
    void originsAndTableChangesAreIgnored(char type) throws Exception {
        assertThat(decode(hex(XLOG_DATA + Integer.toHexString(type) + "00000000")))
                .isNull();
    }

    @Test
    void aCutBeginOrKeepaliveIsMalformed() {
        for (byte[] whole : List.of(hex(BEGIN), hex(KEEPALIVE))) {
            for (int length = 0; length < whole.length; length++) {
                byte[] cut = Arrays.copyOf(whole, length);
                assertThatThrownBy(() -> decode(cut), "cut to %d bytes", length).isInstanceOf(MalformedException.class);
            }
        }
    }

    @Test
    void damageThrowsNothingButMalformedException() {
        List<byte[]> samples = List.of(
                hex(BEGIN),
                hex(COMMIT),
                hex(KEEPALIVE),
                encode("walnotify", new WalMessage.Message(true, Lsn.ZERO, new byte[4], 4)));
        Seeds.check(3000, random -> {
            byte[] sample = samples.get(random.nextInt(samples.size()));
            byte[] damaged = Arrays.copyOf(sample, 1 + random.nextInt(sample.length + 20));
            for (int hits = random.nextInt(8); hits > 0; hits--) {
                damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
            }
            assertThat(catchThrowable(() -> decode(damaged)))
                    .satisfiesAnyOf(
                            none -> assertThat(none).isNull(),
                            some -> assertThat(some).isInstanceOf(MalformedException.class));
        });
    }

    @Test
    void aStreamThatDeliversOtherPrefixesIsToldOfAllAndWhichAreItsOwn() throws Exception {
        var sent = new WalMessage.Message(true, new Lsn(8), new byte[] {1, 2}, 2);
        for (String prefix : List.of("outbox", "outbo", "outbox2", "", "\u0081")) {
            assertThat(PgOutput.decode(ByteBuffer.wrap(encode(prefix, sent)), Set.of("outbox")))
                    .usingRecursiveComparison()
                    .isEqualTo(new WalMessage.OtherMessage(prefix.equals("outbox") ? prefix : null, sent));
        }
        ByteBuffer cutInsideItsPrefix = ByteBuffer.wrap(encode("p".repeat(5000), sent), 0, 4096);
        assertThat(PgOutput.decode(cutInsideItsPrefix, Set.of("outbox")))
                .extracting("prefix")
                .isNull();
    }

    private static WalMessage decode(byte[] body) throws MalformedException {
        return PgOutput.decode(ByteBuffer.wrap(body), Set.of());
    }

    private static byte[] encode(String prefix, WalMessage.Message message) {
        return ByteBuffer.allocate(40 + prefix.length() + message.content().length)
                .put(hex(XLOG_DATA + "4d"))
                .put((byte) (message.transactional() ? 1 : 0))
                .putLong(message.lsn().value())
                .put((prefix + '\0').getBytes(ISO_8859_1))
                .putInt(message.length())
                .put(message.content())
                .array();
    }

    private static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }
}
