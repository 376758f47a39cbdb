package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class NapsTest {
    /** The server's clock, in µs, has nothing to do with the reader's. */
    private static final long SERVER = 851_000_000_000_000L;

    private final Naps naps = new Naps(Duration.ofMillis(5));

    @Test
    void aReaderThatHasCaughtUpNeverSleeps() {
        assertThat(napMillis(0, 1, 1)).isZero();
        assertThat(napMillis(10, 13, 13)).isZero();
    }

    @Test
    void aStandbysClockThatIsAheadCausesNoNap() {
        assertThat(naps.after(3, SERVER, SERVER + 80_000, 0)).isZero();
    }

    @Test
    void aNapIsAFractionOfTheLagAndHasALimit() {
        assertThat(napMillis(0, 40, 40)).isEqualTo(10);
        assertThat(napMillis(0, 60_000, 60_000)).isEqualTo(20);
    }

    @Test
    void thereIsNoNapUntilWhatCameDuringTheLastHasBeenRead() {
        assertThat(napMillis(0, 1000, 1000)).isEqualTo(20);
        assertThat(napMillis(0, 1001, 1020)).isZero();
        assertThat(napMillis(0, 1015, 1021)).isZero();
        assertThat(napMillis(0, 1022, 1022)).isEqualTo(20);
    }

    @Test
    void onlyABusyStreamIsGathered() {
        long now = 0;
        for (int interval : new int[] {2, 1, 2}) {
            long nap = 0;
            for (long end = now + 200; now < end; now += interval) {
                naps.countCommit();
                nap = napMillis(now, now, now);
            }
            assertThat(nap).isEqualTo(interval == 1 ? 5 : 0);
        }
    }

    private long napMillis(long committed, long sent, long read) {
        return naps.after(5000, SERVER + 1000 * committed, SERVER + 1000 * sent, 1_000_000 * read) / 1_000_000;
    }
}
