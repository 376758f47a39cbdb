package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import java.util.List;
import org.junit.jupiter.api.Test;

class DecodingDelayTest {
    private final FakeTicker ticker = new FakeTicker();
    private final StreamGauges gauges = new StreamGauges();
    private boolean busy = true;
    private final DecodingDelay delay = new DecodingDelay(new Source(), gauges, ticker);

    @Test
    void itGrowsUntilTheServerHasPassedWhereItsWalEndedAtFirst() {
        assertThat(List.of(after(100, 900), after(200, 950), after(899, 990), after(900, 990), after(950, 990)))
                .containsExactly(0L, 1L, 2L, 0L, 1L);
    }

    @Test
    void aWalsenderThatWaitsOrSendsNotificationsIsNotDelayed() {
        after(100, 900);
        delay.notificationReceived();
        assertThat(after(200, 900)).isZero();

        busy = false;
        assertThat(after(200, 900)).isZero();
    }

    /** The delay at the next second's check. */
    private long after(long reached, long walEnd) {
        ticker.pause(1_000_000_000);
        delay.check(new Lsn(reached), new Lsn(walEnd));
        return gauges.decodingDelay().toSeconds();
    }

    private final class Source implements SourceMonitor {
        @Override
        public DatabaseUrl url() {
            return DatabaseUrl.parse("postgresql://server/app");
        }

        @Override
        public Lsn checkServer() {
            return Lsn.ZERO;
        }

        @Override
        public boolean isWalsenderBusy() {
            return busy;
        }

        @Override
        public void releaseClaims() {}

        @Override
        public long spilledBytes() {
            return 0;
        }
    }
}
