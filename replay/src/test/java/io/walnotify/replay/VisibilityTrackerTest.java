package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.WalMessage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;

/** Guarantee 4: a transaction is held back until queries can see it. */
class VisibilityTrackerTest {
    private static final WalMessage.Begin COMMIT = commit(1000, 50);
    private static final Position START =
            new Position(FakeServer.SYSTEM_ID, 1, new Lsn(500), 0, Provenance.start(5, Lsn.ZERO));

    private final FakeTicker ticker = new FakeTicker();
    private final StreamGauges gauges = new StreamGauges();
    private final List<StandbyTracker> standbys = new ArrayList<>();
    private FakeServer decoded = new FakeServer();

    @Test
    void aPrimarysCommitIsHeldUntilItLeavesTheRunningTransactions() {
        decoded.setRunning(50L);
        ticker.atSecond(8, () -> assertThat(stall().toMillis()).isBetween(7900L, 8000L));
        ticker.atSecond(9, decoded::setRunning);

        assertThat(secondAtWhichVisible(tracker())).isEqualTo(9);
        assertThat(stall()).isZero();
    }

    @Test
    void oneSnapshotClearsABacklogUntilItExpires() {
        VisibilityTracker tracker = tracker();
        assertThat(secondAtWhichVisible(tracker)).isZero();

        assertThat(tracker.isKnownVisible(commit(2000, 99))).isTrue();
        assertThat(tracker.isKnownVisible(commit(3000, 100))).isFalse();
        assertThat(decoded.queries).isOne();

        tracker.expire();
        assertThat(tracker.isKnownVisible(COMMIT)).isFalse();
    }

    @Test
    void whatAStandbyDecodesIsVisibleThereAlready() {
        decoded = FakeServer.standbyAt(2000);

        assertThat(tracker().isKnownVisible(COMMIT)).isTrue();
    }

    @Test
    void aDecodedStandbyIsJudgedBySnapshotOnceItIsPromoted() {
        decoded = FakeServer.standbyAt(900);
        VisibilityTracker tracker = tracker();
        decoded.promote();
        decoded.setRunning(50L);
        ticker.atSecond(2, decoded::setRunning);

        assertThat(tracker.timelines()).isEqualTo(FakeServer.forkedAt(900));
        assertThat(secondAtWhichVisible(tracker)).isEqualTo(2);
    }

    @Test
    void aDecodedStandbyFollowsAPromotionUpstream() {
        decoded = FakeServer.standbyAt(2000);
        VisibilityTracker tracker = tracker();
        decoded.timelines = FakeServer.forkedAt(900);

        assertThat(tracker.timelines().current()).isEqualTo(2);
        assertThat(tracker.isKnownVisible(COMMIT)).isTrue();
    }

    @Test
    void everyListedStandbyMustReplayPastTheStartOfTheCommitRecord() {
        FakeServer first = listedStandby(0);
        FakeServer second = listedStandby(1000);
        ticker.atSecond(1, () -> first.replayed = new Lsn(1040));
        ticker.atSecond(3, () -> second.replayed = new Lsn(1040));
        VisibilityTracker tracker = tracker();

        assertThat(secondAtWhichVisible(tracker)).isEqualTo(3);
        assertThat(tracker.isKnownVisible(commit(1020, 51))).isTrue();
        assertThat(tracker.isKnownVisible(commit(1040, 52))).isFalse();

        tracker.close();
        assertThat(List.of(first, second)).noneMatch(server -> server.open);
    }

    @Test
    void anUnreachableStandbyIsWaitedForAndTriedTwiceASecond() {
        FakeServer standby = listedStandby(2000);
        standby.failure = Kind.UNAVAILABLE;
        ticker.atSecond(60, () -> standby.failure = null);

        assertThat(secondAtWhichVisible(tracker())).isEqualTo(60);
        assertThat(standby.connectionAttempts).isBetween(100, 122);
    }

    @Test
    void aStandbyThatRefusesTheLoginIsNotWaitedFor() {
        listedStandby(2000).failure = Kind.PASSWORD;

        assertThatThrownBy(() -> secondAtWhichVisible(tracker())).hasFieldOrPropertyWithValue("kind", Kind.PASSWORD);
    }

    @Test
    void aStandbyOfAnotherClusterIsRefused() {
        listedStandby(2000).systemId = 8;

        assertThatThrownBy(() -> secondAtWhichVisible(tracker()))
                .hasFieldOrPropertyWithValue("kind", Kind.SERVER)
                .hasMessageContaining("another cluster");
    }

    @Test
    void replayAlongATimelineThatDivergedBeforeTheCommitDoesNotCount() {
        FakeServer standby = listedStandby(5000);
        standby.timelines = FakeServer.forkedAt(1000);
        ticker.atSecond(4, () -> standby.timelines = decoded.timelines);

        assertThat(secondAtWhichVisible(tracker())).isEqualTo(4);
    }

    @Test
    void replayAlongATimelineThatDivergedAfterTheCommitCounts() {
        listedStandby(5000).timelines = FakeServer.forkedAt(1040);

        assertThat(secondAtWhichVisible(tracker())).isZero();
    }

    @Test
    void aListedStandbyThatBecameThePrimaryIsJudgedBySnapshot() {
        FakeServer promoted = listedStandby(900);
        promoted.promote();
        promoted.setRunning(50L);
        decoded = FakeServer.standbyAt(2000);
        decoded.timelines = promoted.timelines;
        ticker.atSecond(2, promoted::setRunning);
        VisibilityTracker tracker = tracker();

        assertThat(secondAtWhichVisible(tracker)).isEqualTo(2);

        tracker.expire();
        assertThat(tracker.isKnownVisible(COMMIT)).isFalse();
    }

    @Test
    void thePromotionOfTheServedStandbyIsNoticedWhileNothingCommits() {
        FakeServer served = addStandby(900, true);
        VisibilityTracker tracker = tracker();
        tracker.expire();
        served.promote();

        assertThatThrownBy(tracker::expire)
                .hasFieldOrPropertyWithValue("kind", Kind.UNAVAILABLE)
                .hasMessageContaining("was promoted");
    }

    @Test
    void theStartWaitsForTheServedStandbyAlone() {
        listedStandby(0);
        FakeServer served = addStandby(499, true);
        ticker.atSecond(3, () -> served.replayed = START.lsn());

        tracker().awaitStart(START, () -> {});

        assertThat(ticker.seconds()).isEqualTo(3);
    }

    @Test
    void theCallerCanEndAWait() {
        decoded.setRunning(50L);

        assertThatThrownBy(() -> tracker().await(COMMIT, () -> {
                    throw new CancellationException();
                }))
                .isInstanceOf(CancellationException.class);
    }

    private FakeServer listedStandby(long replayed) {
        return addStandby(replayed, false);
    }

    private FakeServer addStandby(long replayed, boolean served) {
        FakeServer server = FakeServer.standbyAt(replayed);
        standbys.add(new StandbyTracker(server.url(), FakeServer.SYSTEM_ID, served, server::connect, ticker));
        return server;
    }

    private VisibilityTracker tracker() {
        StartedStream started = new StartedStream(
                new FakeStream(ticker),
                START,
                ResumeCheckTest.check(START, START.lsn()),
                decoded.timelines,
                decoded.standby,
                false);
        return new VisibilityTracker(decoded, started, standbys, gauges, ticker);
    }

    private long secondAtWhichVisible(VisibilityTracker tracker) {
        tracker.await(COMMIT, () -> {});
        return ticker.seconds();
    }

    private Duration stall() {
        return gauges.status(null, null, Instant.EPOCH).stall();
    }

    private static WalMessage.Begin commit(long lsn, int xid) {
        return new WalMessage.Begin(new Lsn(lsn), Instant.EPOCH, xid);
    }
}
