package io.walnotify.hub.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class SlotTrailTest {
    private static final Instant NOW = Instant.parse("2026-01-02T03:04:05Z");
    private final SlotTrail trail = new SlotTrail(Duration.ofSeconds(30));

    @Test
    void whatArrivesLateIsKeptAsLongAsAnything() {
        trail.add(transaction(10, NOW.minusSeconds(3600)), false, NOW);

        assertThat(trail.takeExpired(NOW.plusSeconds(29), 0)).isEmpty();
        assertThat(trail.takeExpired(NOW.plusSeconds(30), 0)).contains(at(11, 0));
    }

    @Test
    void whatIsReadAgainCountsFromItsCommit() {
        trail.add(transaction(10, NOW.minusSeconds(40)), true, NOW);
        trail.add(transaction(20, NOW.minusSeconds(20)), true, NOW);
        trail.add(List.of(new Progress(at(30, 0))), true, NOW);

        assertThat(trail.takeExpired(NOW, 0)).contains(at(11, 0));
        assertThat(trail.takeExpired(NOW.plusSeconds(60), 0)).contains(at(21, 0));
    }

    @Test
    void theLastPositionOfABurstIsNotLeftBehind() {
        trail.add(transaction(10, NOW), false, NOW);
        trail.add(transaction(20, NOW), false, NOW.plusMillis(1));
        trail.add(List.of(), false, NOW.plusSeconds(1));

        assertThat(trail.takeExpired(NOW.plusSeconds(31), 0)).contains(at(21, 0));
    }

    private static List<Event> transaction(long lsn, Instant committed) {
        return List.of(
                new Notification("id", "a", "", null, Map.of(), 7, 1, committed, true, false, at(lsn, 1)),
                new Progress(at(lsn + 1, 0)));
    }

    private static Position at(long lsn, long ordinal) {
        return new Position(1, 1, new Lsn(lsn), ordinal);
    }
}
