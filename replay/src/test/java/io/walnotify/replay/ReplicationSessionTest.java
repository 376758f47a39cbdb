package io.walnotify.replay;

import static io.walnotify.replay.FakeStream.transaction;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.DatabaseUrl;
import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ReplicationSessionTest {
    private static final Position START =
            new Position(FakeServer.SYSTEM_ID, 1, new Lsn(500), 0, Provenance.start(5, new Lsn(500)));

    /** What a session can be waiting for. */
    enum Wait {
        SOCKET,
        VISIBILITY,
        CONSUMER
    }

    private final FakeTicker ticker = new FakeTicker();
    private final FakeStream stream = new FakeStream(ticker);
    private final FakeSink sink = new FakeSink();
    private final FakeSource source = new FakeSource();
    private final StreamGauges gauges = new StreamGauges();
    private final List<StandbyTracker> standbys = new ArrayList<>();
    private FakeServer server = new FakeServer();
    private boolean temporary;
    private Position start = START;
    private int claimReleases;

    @Test
    void theStartComesFirstAndThenEachTransactionWithItsEnd() {
        stream.unread.add(transaction(1000, 50, "a"));

        runUntilSecond(1);

        assertThat(sink.events).map(event -> event.position().lsn().value()).containsExactly(500L, 1000L, 1040L);
        assertThat(sink.events.get(0)).isEqualTo(new Progress(START));
        assertThat(payloads()).containsExactly("a");
    }

    @Test
    void nothingIsDeliveredOrConfirmedUntilTheStartHasBeenChecked() {
        start = new Position(
                FakeServer.SYSTEM_ID, 1, new Lsn(2000), 0, Provenance.commit(5, new Lsn(1000), Instant.EPOCH));
        sink.confirmed = start.lsn();
        stream.unread.add(transaction(1000, 50, "delivered before"));
        ticker.atSecond(5, () -> {
            assertThat(sink.events).isEmpty();
            assertThat(stream.confirmations).isEmpty();
            assertThat(claimReleases).isZero();
            stream.unread.add(transaction(2000, 51, "new"));
        });

        runUntilSecond(9);

        assertThat(payloads()).containsExactly("new");
        assertThat(stream.confirmations).containsExactly(2000L);
        assertThat(claimReleases).isOne();
    }

    @Test
    void anInvisibleTransactionHoldsBackWhatFollowsButNotWhatPrecedes() {
        server.setRunning(51L);
        stream.unread.add(Stream.of(transaction(1000, 50, "a"), transaction(2000, 51, "b"), transaction(3000, 52, "c"))
                .flatMap(List::stream)
                .toList());
        ticker.atSecond(20, () -> {
            assertThat(payloads()).containsExactly("a");
            server.setRunning();
        });

        runUntilSecond(21);

        assertThat(payloads()).containsExactly("a", "b", "c");
    }

    @Test
    void nothingIsDeliveredUntilTheServedStandbyHasReachedTheStart() {
        FakeServer served = FakeServer.standbyAt(400);
        standbys.add(new StandbyTracker(served.url(), FakeServer.SYSTEM_ID, true, served::connect, ticker));
        ticker.atSecond(3, () -> {
            assertThat(sink.events).isEmpty();
            served.replayed = START.lsn();
        });

        runUntilSecond(4);

        assertThat(sink.events).containsExactly(new Progress(START));
    }

    @Test
    void positionsAfterAPromotionNameTheNewTimeline() {
        server = FakeServer.standbyAt(1500);
        stream.unread.add(transaction(1000, 50, "a"));
        ticker.atSecond(1, () -> {
            server.promote();
            stream.unread.add(transaction(2000, 51, "b"));
        });

        runUntilSecond(2);

        assertThat(sink.events).map(event -> event.position().timeline()).containsExactly(1, 1, 1, 1, 2, 2);
    }

    @Test
    void walWithoutNotificationsIsReportedAsProgress() {
        stream.unread.add(List.of(new WalMessage.Keepalive(new Lsn(900), false)));

        runUntilSecond(1);

        assertThat(sink.events).map(event -> event.position().lsn().value()).containsExactly(500L, 900L);
    }

    @Test
    void aDurableSlotIsToldOnceOfWhatTheConsumerHasStoredAndOfNothingElse() {
        stream.unread.add(transaction(1000, 50, "a"));
        stream.unread.add(transaction(2000, 51, "b"));
        ticker.atSecond(3, () -> sink.confirmed = new Lsn(1040));
        ticker.atSecond(5, () -> assertThat(stream.confirmations).containsExactly(1040L));

        runUntilSecond(9);

        assertThat(stream.confirmations).containsExactly(1040L);
    }

    @Test
    void aTemporarySlotFollowsWhatWasRead() {
        temporary = true;
        stream.unread.add(transaction(1000, 50, "a"));

        runUntilSecond(3);

        assertThat(stream.confirmations).endsWith(1040L);
    }

    @Test
    void aFullSinkStopsTheReadingAndLosesNothing() {
        ticker.atSecond(1, () -> {
            sink.full = true;
            stream.unread.add(transaction(1000, 50, "a"));
            stream.unread.add(transaction(2000, 51, "b"));
        });
        ticker.atSecond(60, () -> {
            assertThat(stream.unread.element().get(0))
                    .isEqualTo(transaction(2000, 51, "b").get(0));
            sink.full = false;
        });

        runUntilSecond(61);

        assertThat(payloads()).containsExactly("a", "b");
    }

    @ParameterizedTest
    @EnumSource
    void aPrimaryGetsAStatusUpdateEachSecondInEveryWait(Wait wait) {
        arrange(wait);

        runUntilSecond(60);

        assertThat(stream.statusUpdates).isBetween(55, 61);
    }

    @Test
    void aStandbysWalsenderIsWokenAfterEveryEmptyRead() {
        server = FakeServer.standbyAt(500);

        runUntilSecond(5);

        assertThat(stream.statusUpdates).isEqualTo(100);
    }

    @ParameterizedTest
    @EnumSource
    void closingEndsEveryWaitAndSendsTheLastConfirmation(Wait wait) {
        arrange(wait);
        ticker.atSecond(3, () -> {
            sink.confirmed = START.lsn();
            sink.closed = true;
        });

        assertThatThrownBy(session()::run).isInstanceOf(CancellationException.class);

        assertThat(Duration.ofNanos(ticker.nanoTime())).isLessThan(Duration.ofMillis(3100));
        assertThat(stream.confirmations).containsExactly(500L);
    }

    @ParameterizedTest
    @EnumSource
    void aServerThatShutsDownEndsEveryWait(Wait wait) {
        arrange(wait);
        ticker.atSecond(3, () -> source.shutDown = true);

        assertThatThrownBy(session()::run).hasMessage("The server is shutting down.");

        assertThat(ticker.seconds()).isBetween(3L, 4L);
    }

    @Test
    void aSilentLinkWithAnIdleWalsenderIsDeadAfterThreeChecks() {
        stream.answersRequests = false;

        assertThatThrownBy(session()::run)
                .hasFieldOrPropertyWithValue("kind", Kind.UNAVAILABLE)
                .hasMessageContaining("has been silent for 12 s");
    }

    @Test
    void aSilentWalsenderIsWaitedForWhileItIsBusy() {
        stream.answersRequests = false;
        ticker.atSecond(12, () -> source.busy = true);
        ticker.atSecond(100, () -> source.busy = false);

        assertThatThrownBy(session()::run).hasMessageContaining("has been silent for 102 s");
    }

    @Test
    void aMessageRestartsTheCountOfFailedChecks() {
        stream.answersRequests = false;
        ticker.atSecond(11, () -> stream.unread.add(transaction(1000, 50, "a")));

        assertThatThrownBy(session()::run).hasMessageContaining("has been silent for 12 s");

        assertThat(ticker.seconds()).isEqualTo(23);
    }

    private void arrange(Wait wait) {
        stream.unread.add(transaction(1000, 50, "a"));
        sink.full = wait == Wait.CONSUMER;
        if (wait == Wait.VISIBILITY) {
            server.setRunning(50L);
        }
    }

    private void runUntilSecond(int second) {
        ticker.atSecond(second, () -> sink.closed = true);
        assertThatThrownBy(session()::run).isInstanceOf(CancellationException.class);
    }

    private ReplicationSession session() {
        StartedStream started = new StartedStream(
                stream, start, ResumeCheckTest.check(start, START.lsn()), server.timelines, server.standby, temporary);
        VisibilityTracker visibility = new VisibilityTracker(server, started, standbys, gauges, ticker);
        return new ReplicationSession(
                started,
                source,
                visibility,
                sink,
                gauges,
                new ProgressPace(ProgressPace.SHORTEST, ticker),
                ticker,
                Clock.fixed(Instant.EPOCH, ZoneOffset.UTC));
    }

    private List<String> payloads() {
        return sink.events.stream()
                .filter(Notification.class::isInstance)
                .map(event -> ((Notification) event).payload())
                .toList();
    }

    private final class FakeSink implements EventSink {
        final List<Event> events = new ArrayList<>();
        Lsn confirmed = Lsn.ZERO;
        boolean full;
        boolean closed;

        @Override
        public boolean offer(List<Event> batch, Duration timeout) {
            if (full) {
                ticker.pause(timeout.toNanos());
                return false;
            }
            return events.addAll(batch);
        }

        @Override
        public @Nullable Position lastOffered() {
            return events.isEmpty() ? null : events.get(events.size() - 1).position();
        }

        @Override
        public Lsn confirmed() {
            return confirmed;
        }

        @Override
        public boolean isClosed() {
            return closed;
        }
    }

    private final class FakeSource implements SourceMonitor {
        boolean busy;
        boolean shutDown;

        @Override
        public DatabaseUrl url() {
            return server.url();
        }

        @Override
        public Lsn checkServer() {
            if (shutDown) {
                throw new WalNotifyException(Kind.UNAVAILABLE, "The server is shutting down.");
            }
            return Lsn.ZERO;
        }

        @Override
        public void releaseClaims() {
            claimReleases++;
        }

        @Override
        public long spilledBytes() {
            return 0;
        }

        @Override
        public boolean isWalsenderBusy() {
            return busy;
        }
    }
}
