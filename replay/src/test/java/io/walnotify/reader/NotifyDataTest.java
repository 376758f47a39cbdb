package io.walnotify.reader;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.walnotify.Lsn;
import io.walnotify.Published;
import io.walnotify.Published.Type;
import io.walnotify.Seeds;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class NotifyDataTest {
    private static final int[] CHARACTERS = {1, '\n', ' ', '"', 'a', 'z', 0x7F, 'é', '注', 0xFFFD, 0x1F418};

    static Stream<Arguments> format1() {
        Map<String, String> headers = new LinkedHashMap<>();
        headers.put("a", "1");
        headers.put("b", null);
        headers.put("c", "");
        return Stream.of(
                arguments("plain", new NotifyData(4242, "orders", "größe 🐘", null, Map.of(), true, false)),
                arguments("key", new NotifyData(4242, "orders", "", "k7", Map.of(), true, false)),
                arguments("headers", new NotifyData(4242, "orders", "p", null, headers, true, false)),
                arguments("do-not-fold", new NotifyData(4242, "orders", "p", null, Map.of(), false, false)),
                arguments("gap", new NotifyData(4242, "orders", "restarted", null, Map.of(), true, true)));
    }

    @ParameterizedTest
    @MethodSource
    void format1(String name, NotifyData data) throws Exception {
        assertGolden("1-" + name, data);
    }

    private static void assertGolden(String name, NotifyData data) throws Exception {
        String listing = Files.readString(Path.of("src/test/resources/golden/notify-data-" + name + ".hex"));
        byte[] golden = HexFormat.of().parseHex(listing.replaceAll("#.*|\\s", ""));

        assertThat(decode(golden)).isEqualTo(data);
        assertThat(data.encode()).isEqualTo(golden);
    }

    static Stream<Arguments> format2() {
        return Stream.of(
                arguments("text", event("orders", "é", null, Map.of(), new Published(Type.TEXT, null, "orders"))),
                arguments(
                        "json", event("orders", "{}", "k7", Map.of("a", "1"), new Published(Type.JSON, 258, "orders"))),
                arguments(
                        "bytes", event("orders", "\\x00ff80", null, Map.of(), new Published(Type.BYTES, 0, "orders"))),
                arguments(
                        "tombstone",
                        event("orders", "", "k7", Map.of(), new Published(Type.TOMBSTONE, null, "orders"))),
                arguments(
                        "long-channel",
                        event("é".repeat(32), "", null, Map.of(), new Published(Type.TEXT, null, "é".repeat(31)))));
    }

    @ParameterizedTest
    @MethodSource
    void format2(String name, NotifyData data) throws Exception {
        assertGolden("2-" + name, data);
    }

    @Test
    void anEventHasAChannelOf200BytesAndAValueOfAMillion() throws Exception {
        Published bytes = new Published(Type.BYTES, null, "c".repeat(63));
        String million = Type.BYTES.payloadOf(new byte[1_000_000]);

        assertThat(decode(event("c".repeat(200), million, null, Map.of(), bytes).encode())
                        .payload())
                .isEqualTo(million);
        assertMalformed(event("c".repeat(201), "\\x", null, Map.of(), bytes).encode(), "longer than 200 bytes");
        assertMalformed(event("c".repeat(200), million, "k", Map.of(), bytes).encode(), "more than 1000000 bytes");
    }

    @Test
    void decodingUndoesEncoding() {
        Seeds.check(1000, random -> {
            NotifyData data = any(random);
            assertThat(decode(data.encode())).isEqualTo(data);
        });
    }

    @Test
    void aCutRecordIsMalformedOrMeansExactlyItsBytes() {
        Seeds.check(100, random -> {
            byte[] whole = any(random).encode();
            for (int length = 0; length < whole.length; length++) {
                assertMalformedOrFaithful(Arrays.copyOf(whole, length));
            }
        });
    }

    @Test
    void aDamagedRecordIsMalformedOrMeansExactlyItsBytes() {
        Seeds.check(3000, random -> {
            byte[] bytes = any(random).encode();
            for (int hits = 1 << random.nextInt(7); hits > 0; hits--) {
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(random.nextBoolean() ? 3 : 256);
            }
            assertMalformedOrFaithful(bytes);
        });
    }

    @ParameterizedTest
    @CsvSource({
        "'', ends inside its header",
        "03, unknown format version 3",
        "01 08 00000001 6300 00, unknown flags 0x8",
        "01 00 00000001 00 00, the channel is empty",
        "01 00 00000001 6300 70, ends inside the payload",
        "01 01 00000001 6300 00, ends inside the key",
        "01 00 00000001 6300 c08000, the payload is not UTF-8",
        "01 00 00000001 6300 eda08000, the payload is not UTF-8",
        "01 00 00000001 6300 00 6100 02, no value marker",
        "01 00 00000001 6300 00 6100 00 6100 00, is repeated",
        "02 02 00000001 6300 01 01 ffffffff 00000000, unknown flags 0x2",
        "02 00 00000001 00 00 01 ffffffff 00000000, the channel is empty",
        "02 00 00000001 6300 01 01 ffff, ends inside the description",
        "02 00 00000001 636300 01 01 ffffffff 00000000, would not cut the channel to 1 bytes",
        "02 00 00000001 6300 01 04 ffffffff 00000000, unknown type of value 4",
        "02 00 00000001 6300 01 01 fffffffe 00000000, the partition is -2",
        "02 00 00000001 6300 01 03 ffffffff ffffffff 00, ends inside the value",
        "02 00 00000001 6300 01 00 ffffffff 00000001 61, a tombstone has a value",
        "02 00 00000001 6300 01 01 ffffffff 00000001 00, has a NUL",
        "02 00 00000001 6300 01 02 ffffffff 00000001 ff, is not UTF-8"
    })
    void saysWhatIsWrong(String hex, String reason) {
        assertMalformed(HexFormat.of().parseHex(hex.replace(" ", "")), reason);
    }

    @Test
    void aWriterCannotSetWalnotifysOwnHeaders() {
        assertMalformed(bytes("c", "", null, Map.of("walnotify.id", "forged")), "reserved");
    }

    @Test
    void aChannelHasUpTo63Characters() throws Exception {
        assertThat(decode(bytes("é".repeat(63), "", null, Map.of())).channel()).hasSize(63);
        assertMalformed(bytes("c".repeat(64), "", null, Map.of()), "longer than 63");
    }

    @Test
    void payloadKeyAndHeadersShareAMillionBytes() throws Exception {
        String payload = "é".repeat(499_998);

        assertThat(decode(bytes("c", payload, "kk", Map.of("h", "v"))).payload())
                .hasSameSizeAs(payload);
        assertMalformed(bytes("c", payload, "kk", Map.of("h", "vv")), "more than 1000000 bytes");
        assertMalformed(bytes("c", "p".repeat(1_000_001), null, Map.of()), "more than 1000000 bytes");
    }

    @Test
    void theStartOfAnOversizedRecordDoesNotPassForAWholeOne() {
        var cut = new WalMessage.Message(true, Lsn.ZERO, bytes("c", "p", null, Map.of()), 32_000_000);

        assertThatThrownBy(() -> NotifyData.decode(cut))
                .isInstanceOf(MalformedException.class)
                .hasMessageContaining("32000000 bytes");
    }

    static void assertMalformedOrFaithful(byte[] bytes) {
        Throwable thrown =
                catchThrowable(() -> assertThat(decode(bytes).encode()).isEqualTo(bytes));
        assertThat(thrown)
                .satisfiesAnyOf(
                        none -> assertThat(none).isNull(),
                        some -> assertThat(some).isInstanceOf(MalformedException.class));
    }

    private static void assertMalformed(byte[] bytes, String reason) {
        assertThatThrownBy(() -> decode(bytes))
                .isInstanceOf(MalformedException.class)
                .hasMessageContaining(reason);
    }

    private static NotifyData decode(byte[] content) throws MalformedException {
        return NotifyData.decode(new WalMessage.Message(true, Lsn.ZERO, content, content.length));
    }

    private static byte[] bytes(String channel, String payload, String key, Map<String, String> headers) {
        return new NotifyData(1, channel, payload, key, headers, true, false).encode();
    }

    private static NotifyData any(Random random) {
        Map<String, String> headers = new LinkedHashMap<>();
        for (int left = random.nextInt(4); left > 0; left--) {
            headers.put(text(random), random.nextBoolean() ? null : text(random));
        }
        if (random.nextBoolean()) {
            Type type = Type.values()[random.nextInt(Type.values().length)];
            byte[] value = type == Type.TOMBSTONE ? new byte[0] : text(random).getBytes(UTF_8);
            if (type == Type.BYTES) {
                random.nextBytes(value);
            }
            String listened = "c" + text(random);
            return event(
                    listened + "x".repeat(random.nextBoolean() ? 0 : 64),
                    type.payloadOf(value),
                    random.nextBoolean() ? null : text(random),
                    headers,
                    new Published(type, random.nextBoolean() ? null : random.nextInt(Integer.MAX_VALUE), listened));
        }
        return new NotifyData(
                random.nextInt(),
                "c" + text(random),
                text(random),
                random.nextBoolean() ? null : text(random),
                headers,
                random.nextBoolean(),
                random.nextBoolean());
    }

    private static NotifyData event(
            String channel, String payload, String key, Map<String, String> headers, Published published) {
        return new NotifyData(4242, channel, payload, key, headers, true, false, published);
    }

    private static String text(Random random) {
        int[] points = random.ints(random.nextInt(8), 0, CHARACTERS.length)
                .map(i -> CHARACTERS[i])
                .toArray();
        return new String(points, 0, points.length);
    }
}
