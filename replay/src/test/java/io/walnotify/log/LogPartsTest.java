package io.walnotify.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Seeds;
import io.walnotify.reader.MalformedException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LogPartsTest {
    private static final Instant TIME = Instant.parse("2026-01-02T03:04:05.678901Z");
    private static final int GOLDEN_PART = 400;

    private static final LogBatch GOLDEN = new LogBatch(
            "app",
            TIME.plusSeconds(1),
            at(1, 0x100, 0),
            List.of(
                    new Notification(
                            "t-0000000000000130-1-6475ef6574f35",
                            "orders",
                            "héllo",
                            "key",
                            Map.of("h", "v"),
                            7,
                            0xFFFF_FFFEL,
                            TIME,
                            true,
                            false,
                            at(1, 0x130, 1)),
                    new Notification(
                            "t-0000000000000130-2-6475ef6574f35",
                            "copy",
                            "",
                            null,
                            Map.of(),
                            8,
                            0xFFFF_FFFEL,
                            TIME,
                            true,
                            true,
                            at(1, 0x130, 2)),
                    new Gap("t-0000000000000130-3-6475ef6574f35", "copy", "away", TIME, at(1, 0x130, 3)),
                    new Progress(at(1, 0x160, 0)),
                    new Notification(
                            "u-0000000000000190-21059358",
                            "orders",
                            "now",
                            null,
                            Map.of(),
                            7,
                            0,
                            TIME,
                            false,
                            false,
                            at(2, 0x190, 0))));

    @Test
    void format1IsWrittenAndReadAsInItsGoldenFile() throws Exception {
        List<String> golden;
        try (InputStream in = getClass().getResourceAsStream("/golden/log-1.txt")) {
            golden = new String(in.readAllBytes(), UTF_8).lines().toList();
        }

        assertThat(LogParts.of(GOLDEN, GOLDEN_PART)).isEqualTo(golden).hasSize(2);
        assertThat(read(golden)).containsExactly(GOLDEN);
    }

    @Test
    void batchesComeThroughPartsOfAnySizeAndAProducersRepeats() {
        Seeds.check(300, random -> {
            int size = random.nextInt(40, 800);
            List<LogBatch> batches = IntStream.range(0, 4)
                    .mapToObj(i -> new LogBatch(
                            "db" + i, TIME, GOLDEN.from(), GOLDEN.events().subList(0, random.nextInt(6))))
                    .toList();
            List<String> parts = new ArrayList<>(batches.stream()
                    .flatMap(batch -> LogParts.of(batch, size).stream())
                    .toList());
            int end = random.nextInt(parts.size() + 1);
            parts.addAll(end, List.copyOf(parts.subList(random.nextInt(end + 1), end)));

            assertThat(parts).allMatch(part -> part.length() <= size);
            assertThat(read(parts).stream().distinct()).isEqualTo(batches);
        });
    }

    @Test
    void noDamageGivesAnotherBatch() {
        String part = LogParts.of(GOLDEN, 10_000).get(0);
        Seeds.check(3000, random -> {
            int at = random.nextInt(part.length());
            String damaged = part.substring(0, at)
                    + (random.nextBoolean() ? (char) random.nextInt(128) + part.substring(at + 1) : "");
            try {
                assertThat(read(List.of(damaged))).isSubsetOf(GOLDEN);
            } catch (MalformedException refused) {
                assertThat(refused).message().isNotEmpty();
            }
        });
    }

    @Test
    void garbageUnderAGoodChecksumIsRefusedOrRead() {
        Seeds.check(3000, random -> {
            byte[] bytes = GOLDEN.encode();
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
            Throwable thrown =
                    catchThrowable(() -> LogBatch.decode(Arrays.copyOf(bytes, random.nextInt(bytes.length + 9))));

            assertThat(thrown == null || thrown instanceof MalformedException)
                    .as("%s", thrown)
                    .isTrue();
        });
    }

    @Test
    void aNewerFormatAndAConvertersQuotesAreNamed() {
        String part = LogParts.of(GOLDEN, 10_000).get(0);

        assertThatThrownBy(() -> read(List.of("2" + part.substring(1)))).hasMessageContaining("newer walnotify");
        assertThatThrownBy(() -> read(List.of('"' + part + '"'))).hasMessageContaining("not as the connector made it");
    }

    @Test
    void aCursorDropsRepeatsAndNoticesHolesAndLostTimelines() {
        LogCursor cursor = new LogCursor(at(1, 0x130, 2));

        assertThat(cursor.isContinuedBy(GOLDEN)).isTrue();
        assertThat(cursor.advance(GOLDEN)).isEqualTo(GOLDEN.events().subList(2, 5));
        assertThat(cursor.isContinuedBy(GOLDEN)).isTrue();
        assertThat(cursor.advance(GOLDEN)).isEmpty();
        assertThat(new LogCursor(at(1, 0xFF, 0)).isContinuedBy(GOLDEN))
                .as("a hole")
                .isFalse();
        assertThat(new LogCursor(at(1, 0x200, 0)).isContinuedBy(GOLDEN))
                .as("read past the end of timeline 1")
                .isFalse();
        assertThat(new LogCursor(new Position(8, 1, new Lsn(0x100), 0)).isContinuedBy(GOLDEN))
                .as("another cluster")
                .isFalse();
    }

    private static List<LogBatch> read(List<String> texts) throws MalformedException {
        LogParts parts = new LogParts();
        List<LogBatch> batches = new ArrayList<>();
        for (String text : texts) {
            Optional.ofNullable(parts.add(text.getBytes(UTF_8))).ifPresent(batches::add);
        }
        return batches;
    }

    private static Position at(int timeline, long lsn, long ordinal) {
        return new Position(-9, timeline, new Lsn(lsn), ordinal);
    }
}
