package io.walnotify.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.Published;
import io.walnotify.Seeds;
import io.walnotify.reader.MalformedException;
import io.walnotify.reader.NotifyData;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LogPartsTest {
    private static final Instant TIME = Instant.parse("2026-01-02T03:04:05.678901Z");
    private static final int GOLDEN_PART = 400;

    private static final Provenance START = Provenance.start(16_384, new Lsn(0x100), TIME.minusSeconds(1));
    private static final Provenance COMMIT = Provenance.commit(16_384, new Lsn(0x130), TIME);
    private static final Provenance UNORDERED =
            new Provenance(16_384, Provenance.Kind.UNORDERED, new Lsn(0x190), 0x21059358);
    private static final LogBatch GOLDEN = golden(START, COMMIT, UNORDERED);

    private static LogBatch golden(Provenance start, Provenance commit, Provenance unordered) {
        return new LogBatch(
                "app",
                TIME.plusSeconds(1),
                at(1, 0x100, 0, start),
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
                                at(1, 0x130, 1, commit)),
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
                                at(1, 0x130, 2, commit)),
                        new Gap("t-0000000000000130-3-6475ef6574f35", "copy", "away", TIME, at(1, 0x130, 3, commit)),
                        new Progress(at(1, 0x160, 0, commit)),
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
                                at(2, 0x190, 0, unordered))));
    }

    @Test
    void format1IsReadAsInItsGoldenFile() throws Exception {
        assertThat(read(Files.readAllLines(Path.of("src/test/resources/golden/log-1.txt"))))
                .containsExactly(golden(null, null, null));
    }

    @Test
    void format2IsWrittenAndReadAsInItsGoldenFile() throws Exception {
        List<String> golden = Files.readAllLines(Path.of("src/test/resources/golden/log-2.txt"));

        assertThat(LogParts.of(GOLDEN, GOLDEN_PART)).isEqualTo(golden).hasSize(2);
        assertThat(read(golden)).containsExactly(GOLDEN);
    }

    @Test
    void anEventKeepsItsTypeAndItsPartition() throws Exception {
        Published published = new Published(Published.Type.BYTES, 3, "c".repeat(63));
        Event event = new NotifyData(7, "c".repeat(64), "\\x00ff", "k", Map.of(), true, false, published)
                .toEvent("id", 9, TIME, at(1, 0x130, 1, COMMIT));
        LogBatch batch = new LogBatch("app", TIME, GOLDEN.from(), List.of(event));

        assertThat(read(LogParts.of(batch, GOLDEN_PART))).containsExactly(batch);
    }

    @Test
    void thePartsOfSeveralConnectorsMayBeInterleaved() {
        Seeds.check(300, random -> {
            List<LogBatch> batches = IntStream.range(0, 3)
                    .mapToObj(i -> new LogBatch("db" + i, TIME, GOLDEN.from(), GOLDEN.events()))
                    .toList();
            List<Iterator<String>> writers = new ArrayList<>(batches.stream()
                    .map(batch -> LogParts.of(batch, 80).iterator())
                    .toList());
            List<String> parts = new ArrayList<>();
            while (!writers.isEmpty()) {
                parts.add(writers.get(random.nextInt(writers.size())).next());
                writers.removeIf(writer -> !writer.hasNext());
            }

            assertThat(read(parts)).containsExactlyInAnyOrderElementsOf(batches);
        });
    }

    @Test
    void aCursorTellsARestoredServersCommitsFromRepeats() {
        LogCursor cursor = new LogCursor(GOLDEN);
        cursor.advance(new LogBatch("app", TIME, GOLDEN.from(), GOLDEN.events().subList(0, 4)));
        Provenance found = Provenance.start(16_384, new Lsn(0x100));
        Provenance early = Provenance.commit(16_384, new Lsn(0x110), TIME.plusSeconds(60));
        Provenance backdated = Provenance.commit(16_384, new Lsn(0x140), TIME.minusSeconds(60));
        Provenance newSlot = Provenance.start(16_384, new Lsn(0x150), TIME.plusSeconds(60));
        BiPredicate<Position, Position> continues = (from, end) ->
                cursor.isContinuedBy(new LogBatch("app", TIME.plusSeconds(99), from, List.of(new Progress(end))));

        assertThat(continues.test(at(1, 0x100, 0, found), at(1, 0x120, 0, found)))
                .as("a repeat's start")
                .isTrue();
        assertThat(continues.test(at(1, 0x130, 1, COMMIT), at(1, 0x200, 0, COMMIT)))
                .as("a repeat's end")
                .isTrue();
        assertThat(continues.test(at(1, 0x100, 0, found), at(1, 0x120, 0, early)))
                .as("a later commit at an earlier place")
                .isFalse();
        assertThat(continues.test(at(1, 0x150, 0, backdated), at(1, 0x200, 0, backdated)))
                .as("another commit")
                .isFalse();
        assertThat(continues.test(at(1, 0x100, 0, found), at(1, 0x200, 0, found)))
                .as("a commit that is gone")
                .isFalse();
        assertThat(continues.test(at(1, 0x150, 0, newSlot), at(1, 0x200, 0, newSlot)))
                .as("a new slot at an old place")
                .isFalse();
        Position otherDatabase = at(1, 0x160, 0, Provenance.start(5, new Lsn(0x160)));
        assertThat(continues.test(otherDatabase, otherDatabase))
                .as("another database")
                .isFalse();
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
                    catchThrowable(() -> LogBatch.decode(2, Arrays.copyOf(bytes, random.nextInt(bytes.length + 9))));

            assertThat(thrown == null || thrown instanceof MalformedException)
                    .as("%s", thrown)
                    .isTrue();
        });
    }

    @Test
    void aNewerFormatAndAConvertersQuotesAreNamed() {
        String part = LogParts.of(GOLDEN, 10_000).get(0);

        assertThatThrownBy(() -> read(List.of("3" + part.substring(1)))).hasMessageContaining("newer walnotify");
        assertThatThrownBy(() -> read(List.of('"' + part + '"'))).hasMessageContaining("not as the connector made it");
    }

    @Test
    void aCursorDropsRepeatsAndNoticesHolesAndLostTimelines() {
        LogCursor cursor = new LogCursor(at(1, 0x130, 2, null), TIME);

        assertThat(cursor.isContinuedBy(GOLDEN)).isTrue();
        assertThat(cursor.advance(GOLDEN)).isEqualTo(GOLDEN.events().subList(2, 5));
        assertThat(cursor.isContinuedBy(GOLDEN)).isTrue();
        assertThat(cursor.advance(GOLDEN)).isEmpty();
        assertThat(new LogCursor(at(1, 0xFF, 0, null), TIME).isContinuedBy(GOLDEN))
                .as("a hole")
                .isFalse();
        assertThat(new LogCursor(at(1, 0x200, 0, null), TIME).isContinuedBy(GOLDEN))
                .as("read past the end of timeline 1")
                .isFalse();
        assertThat(new LogCursor(new Position(8, 1, new Lsn(0x100), 0), TIME).isContinuedBy(GOLDEN))
                .as("another cluster")
                .isFalse();
    }

    private static List<LogBatch> read(List<String> texts) throws MalformedException {
        LogParts parts = new LogParts();
        List<LogBatch> batches = new ArrayList<>();
        for (String text : texts) {
            Optional.ofNullable(parts.add(text.getBytes(UTF_8), 0))
                    .map(LogParts.Joined::batch)
                    .ifPresent(batches::add);
        }
        return batches;
    }

    private static Position at(int timeline, long lsn, long ordinal, Provenance provenance) {
        return new Position(-9, timeline, new Lsn(lsn), ordinal, provenance);
    }
}
