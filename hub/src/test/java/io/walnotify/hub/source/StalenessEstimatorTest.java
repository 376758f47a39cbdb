package io.walnotify.hub.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class StalenessEstimatorTest {
    private final StalenessEstimator estimator = new StalenessEstimator(0);

    @Test
    void anIdlePrimaryIsNotAStaleStandbyEvenIfThatIsCutOffOrPaused() {
        assertThat(standby(1, 100L, 100, false, true).age()).isZero();
        assertThat(standby(3600, 100L, 100, false, true).age()).isZero();
    }

    @Test
    void itIsTheAgeOfTheOldestWalThatHasNotBeenReached() {
        standby(10, 200L, 100, true, true);
        assertThat(standby(20, 300L, 100, true, true))
                .isEqualTo(new Staleness(Duration.ofSeconds(10), "The standby's replay is paused."));
        assertThat(standby(25, 300L, 250, true, false))
                .isEqualTo(new Staleness(Duration.ofSeconds(5), "The standby's replay is behind."));
        assertThat(standby(26, 300L, 300, true, false).age()).isZero();
    }

    @Test
    void aFeedThatIsBehindItsServerIsStale() {
        var primary = new StalenessEstimator.Server(false, new Lsn(200), new Lsn(200), false);
        estimator.observe(primary, null, false, new Lsn(100), 0);

        assertThat(estimator
                        .observe(primary, null, false, new Lsn(100), TimeUnit.SECONDS.toNanos(7))
                        .describe())
                .contains("7 s behind", "The feed is behind");
    }

    @Test
    void withoutThePrimaryItIsTheTimeSinceTheStandbyHadOneOrMovedOn() {
        standby(10, null, 100, true, false);
        assertThat(standby(40, null, 100, false, false))
                .isEqualTo(new Staleness(Duration.ofSeconds(30), "The standby is not connected to a primary."));
        assertThat(standby(41, null, 200, false, false).age())
                .as("restored from an archive")
                .isZero();
    }

    @Test
    void anEndAtAPageCountsOnlyOnceTheWalHasMovedPastIt() {
        standby(1, 8192L, 8000, true, false);
        assertThat(standby(11, 8192L, 8000, true, false).age()).isZero();
        assertThat(standby(12, 16384L, 8000, true, false).age()).hasSeconds(1);
    }

    @Test
    void theLossOfThePrimaryHidesNothingUntilTheStandbyHasANewOne() {
        standby(1, 500L, 100, false, false);
        assertThat(standby(61, null, 100, false, false).age()).hasSeconds(60);
        assertThat(estimator
                        .unobserved("No answer.", TimeUnit.SECONDS.toNanos(71))
                        .age())
                .hasSeconds(70);
        assertThat(standby(72, null, 150, true, false).age()).isZero();
    }

    @Test
    void aPrimaryThatStopsAnsweringHidesNothingWhileTheLinkOnlySeemsToBeUp() {
        standby(1, 500L, 100, true, false);

        assertThat(standby(41, null, 100, true, false).age()).hasSeconds(40);
    }

    private Staleness standby(int second, Long primary, long replayed, boolean receiving, boolean paused) {
        Lsn lsn = new Lsn(replayed);
        return estimator.observe(
                new StalenessEstimator.Server(true, lsn, lsn, paused),
                primary == null ? null : new Lsn(primary),
                receiving,
                lsn,
                TimeUnit.SECONDS.toNanos(second));
    }
}
