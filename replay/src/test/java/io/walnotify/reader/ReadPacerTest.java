package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ReadPacerTest {
    /** The server's clock, in µs, has nothing to do with the reader's. */
    private static final long SERVER = 851_000_000_000_000L;

    private final ReadPacer pacer = new ReadPacer(Duration.ofMillis(5));

    @Test
    void aReaderThatHasCaughtUpNeverSleeps() {
        assertThat(pauseMillis(0, 1, 1)).isZero();
        assertThat(pauseMillis(10, 13, 13)).isZero();
    }

    @Test
    void aStandbysClockThatIsAheadCausesNoPause() {
        assertThat(pacer.nextPauseNanos(3, SERVER, SERVER + 80_000, 0)).isZero();
    }

    @Test
    void aPauseIsAFractionOfTheLagAndHasALimit() {
        assertThat(pauseMillis(0, 40, 40)).isEqualTo(10);
        assertThat(pauseMillis(0, 60_000, 60_000)).isEqualTo(20);
    }

    @Test
    void thereIsNoPauseUntilWhatCameDuringTheLastHasBeenRead() {
        assertThat(pauseMillis(0, 1000, 1000)).isEqualTo(20);
        assertThat(pauseMillis(0, 1001, 1020)).isZero();
        assertThat(pauseMillis(0, 1015, 1021)).isZero();
        assertThat(pauseMillis(0, 1022, 1022)).isEqualTo(20);
    }

    @Test
    void onlyABusyStreamIsGathered() {
        long now = 0;
        for (int interval : new int[] {2, 1, 2}) {
            long pause = 0;
            for (long end = now + 200; now < end; now += interval) {
                pacer.countCommit();
                pause = pauseMillis(now, now, now);
            }
            assertThat(pause).isEqualTo(interval == 1 ? 5 : 0);
        }
    }

    @Test
    void aBusyStreamThatIsFarBehindIsNotGathered() {
        ReadPacer gathering = new ReadPacer(Duration.ofMillis(50));
        for (long millis = 0; millis <= 100; millis++) {
            gathering.countCommit();
            gathering.nextPauseNanos(3, SERVER + 1000 * millis, SERVER + 1000 * millis, 1_000_000 * millis);
        }

        assertThat(gathering.nextPauseNanos(5000, SERVER + 90_000, SERVER + 100_000, 100_000_000))
                .isEqualTo(50_000_000);
        assertThat(gathering.nextPauseNanos(5000, SERVER, SERVER + 100_000, 100_000_000))
                .isEqualTo(20_000_000);
    }

    private long pauseMillis(long committed, long sent, long read) {
        return pacer.nextPauseNanos(5000, SERVER + 1000 * committed, SERVER + 1000 * sent, 1_000_000 * read)
                / 1_000_000;
    }
}
