package io.walnotify.hub.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.hub.Denial;
import java.time.Instant;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PlaceTest {
    private static final int LONGEST_ID = 200;

    @Test
    void theIdsThatHaveBeenStoredKeepTheirMeaning() {
        QueuePoint point = new QueuePoint(0x84161f81, Instant.parse("2026-01-01T00:00:00.000001Z"), 7, 46, 0xf848f0e9);
        Provenance provenance = new Provenance(0x4000, Provenance.Kind.COMMIT, new Lsn(0x1d6a2f0), 9);
        Place place =
                new Place(new Position(0xab, 2, new Lsn(0x1d6a2f0), 12, provenance), Instant.ofEpochMilli(255), point);
        String queue = "q-84161f81.6474846204001.7.2e.f848f0e9";

        assertThat(place.id()).isEqualTo("p-0000000001d6a2f0-2-ab-4000.t.1d6a2f0.9-ff-n12-" + queue);
        assertThat(Since.parse(queue)).isEqualTo(new Since.WithQueue(null, point));
        assertThat(Since.parse("t-0000000001d6a2f0-1-9-" + queue))
                .isEqualTo(new Since.WithQueue(Since.parse("t-0000000001d6a2f0-1-9"), point));
    }

    @Test
    void everyPlaceIsReadBackAndADamagedIdIsReadOrRefused() {
        Random random = new Random(1);
        for (int i = 0; i < 5000; i++) {
            Place place = anyPlace(random);
            assertThat(place.id()).hasSizeLessThanOrEqualTo(LONGEST_ID);
            assertThat(Since.parse(place.id())).isEqualTo(place.since());

            int at = random.nextInt(place.id().length());
            String damaged = new StringBuilder(place.id())
                    .replace(at, at + random.nextInt(3), "f-.qn0".substring(random.nextInt(6)))
                    .toString();
            assertThat(Stream.ofNullable(catchThrowable(() -> Since.parse(damaged))))
                    .as(damaged)
                    .allMatch(Denial.class::isInstance);
        }
    }

    private static Place anyPlace(Random random) {
        Instant time = Instant.ofEpochMilli(random.nextLong(1L << 42));
        Provenance provenance = Provenance.commit(random.nextLong(1L << 32), new Lsn(random.nextLong()), time);
        Position wal = new Position(
                random.nextLong(),
                1 + random.nextInt(99_999),
                new Lsn(random.nextLong()),
                random.nextInt(3) * random.nextLong(1L << 32),
                provenance);
        QueuePoint queue =
                new QueuePoint(random.nextInt(), time, random.nextInt(), random.nextLong(1L << 48), random.nextInt());
        int parts = random.nextInt(3);
        return new Place(parts == 0 ? null : wal, time, parts == 1 ? null : queue);
    }
}
