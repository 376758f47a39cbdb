package io.walnotify.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Provenance;
import io.walnotify.Rejection;
import io.walnotify.Seeds;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.NotifyData;
import io.walnotify.reader.Timelines;
import io.walnotify.reader.WalMessage;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class ReplayerTest {
    private static final Instant COMMITTED = Instant.parse("2026-01-02T03:04:05.678901Z");
    private static final Instant READ = Instant.parse("2026-02-03T00:00:00Z");
    private static final Timelines ONE_TIMELINE = Timelines.parse(1, "");
    private static final Position LOG_START =
            new Position(9, 1, RandomLog.START, 0, Provenance.start(5, RandomLog.START));

    @Test
    void deliversInCommitOrderAndFoldsWithinATransaction() {
        Seeds.check(300, random -> {
            RandomLog log = new RandomLog(random);

            assertThat(replay(LOG_START, log))
                    .filteredOn(event -> !(event instanceof Progress))
                    .map(event -> event instanceof Notification sent
                            ? sent.payload()
                            : event.getClass().getSimpleName())
                    .isEqualTo(log.expected());
        });
    }

    @Test
    void positionsGrow() {
        Seeds.check(
                300,
                random -> assertThat(replay(LOG_START, new RandomLog(random)))
                        .map(Event::position)
                        .doesNotHaveDuplicates()
                        .isSortedAccordingTo(Comparator.comparing(Position::lsn).thenComparing(Position::ordinal)));
    }

    @Test
    void resumeIsExact() {
        Seeds.check(300, random -> {
            RandomLog log = new RandomLog(random);
            List<Event> all = replay(LOG_START, log);
            for (int i = 0; i < all.size(); i++) {
                Position stored = all.get(i).position();
                assertThat(replay(stored, log)).as("after %s", stored).isEqualTo(all.subList(i + 1, all.size()));
            }
        });
    }

    @Test
    void idsAreUnique() {
        Seeds.check(
                300,
                random -> assertThat(replay(LOG_START, new RandomLog(random)))
                        .filteredOn(event -> !(event instanceof Progress))
                        .extracting("id")
                        .doesNotHaveDuplicates());
    }

    @Test
    void anUnorderedMessageAndACommitAtOneLsnDifferInIdAndPosition() {
        assertThat(replay(at(0x10, 0), unordered(0x100), begin(0x100), ordered("p"), commit(0x130)))
                .containsExactly(
                        new Notification(
                                "u-0000000000000100-21059358",
                                "c",
                                "p",
                                null,
                                Map.of(),
                                7,
                                0,
                                READ,
                                false,
                                false,
                                new Position(
                                        9,
                                        1,
                                        new Lsn(0x100),
                                        0,
                                        new Provenance(5, Provenance.Kind.UNORDERED, new Lsn(0x100), 0x21059358))),
                        new Notification(
                                "t-0000000000000100-1-6475ef6574f35",
                                "c",
                                "p",
                                null,
                                Map.of(),
                                7,
                                4294967294L,
                                COMMITTED,
                                true,
                                false,
                                after(0x100, 0x100, 1)),
                        new Progress(after(0x100, 0x130, 0)));
    }

    @Test
    void aCommitThatStartsWhereTheLastEndedIsDelivered() {
        assertThat(replay(at(0x130, 0), begin(0x130), ordered("p"), commit(0x160)))
                .map(Event::position)
                .containsExactly(after(0x130, 0x130, 1), after(0x130, 0x160, 0));
    }

    @Test
    void ordinalsAreCountedBeforeFolding() {
        assertThat(replay(at(0x10, 0), begin(0x100), ordered("a"), ordered("a"), ordered("b")))
                .map(Event::position)
                .containsExactly(after(0x100, 0x100, 1), after(0x100, 0x100, 3));
    }

    @Test
    void keepalivesMoveThePositionOnlyForwardAndBetweenTransactions() {
        assertThat(replay(
                        at(0x10, 0), keepalive(0x8), keepalive(0x20), keepalive(0x20), begin(0x100), keepalive(0x200)))
                .containsExactly(new Progress(at(0x20, 0)));
    }

    @Test
    void aMalformedRecordIsRejectedWithAPrintableExcerpt() {
        byte[] content = ("\3\\é" + "x".repeat(600)).getBytes(UTF_8);

        assertThat(replay(at(0x10, 0), begin(0x100), new WalMessage.Message(true, Lsn.ZERO, content, content.length)))
                .containsExactly(new Rejection(
                        "t-0000000000000100-1-6475ef6574f35",
                        "unknown format version 3",
                        "\\x03\\x5c\\xc3\\xa9" + "x".repeat(508),
                        COMMITTED,
                        after(0x100, 0x100, 1)));
    }

    @Test
    void aPositionInsideATransactionThatTheLogLacksIsAGap() {
        assertGap(() -> replay(at(0x100, 2), begin(0x108)));
        assertGap(() -> replay(at(0x100, 2), keepalive(0x108)));
        assertGap(() -> replay(at(0x100, 2), begin(0x100), ordered("only one"), commit(0x130)));
    }

    @Test
    void positionsAfterAPromotionAreOnTheNewTimeline() {
        List<Event> events = new ArrayList<>();
        Replayer replayer = new Replayer(at(0x10, 0), ONE_TIMELINE, Clock.systemUTC(), events::add);

        replayer.setTimelines(Timelines.parse(2, "1\t0/130\tpromoted"));
        Stream.of(begin(0x100), ordered("a"), commit(0x130), begin(0x130), ordered("b"), commit(0x160))
                .forEach(replayer::accept);

        assertThat(events).map(event -> event.position().timeline()).containsExactly(1, 1, 2, 2);
    }

    @Test
    void theLastPositionOnATimelineIsWhereItEnds() {
        List<Event> events = new ArrayList<>();
        Replayer replayer = new Replayer(at(0x10, 0), ONE_TIMELINE, Clock.systemUTC(), events::add);
        replayer.setTimelines(Timelines.parse(3, "1\t0/80\tpromoted\n2\t0/90\tpromoted"));
        Stream.of(begin(0x100), ordered("a")).forEach(replayer::accept);

        assertThat(events)
                .map(event ->
                        event.position().timeline() + " " + event.position().lsn())
                .containsExactly("1 0/80", "2 0/90", "3 0/100");
    }

    private static void assertGap(ThrowingCallable replay) {
        assertThatThrownBy(replay)
                .isInstanceOfSatisfying(
                        WalNotifyException.class, e -> assertThat(e.kind()).isEqualTo(Kind.GAP));
    }

    private static List<Event> replay(Position start, RandomLog log) {
        return replay(start, log.sentFrom(start.lsn()).toArray(WalMessage[]::new));
    }

    private static List<Event> replay(Position start, WalMessage... messages) {
        List<Event> events = new ArrayList<>();
        Replayer replayer = new Replayer(start, ONE_TIMELINE, Clock.fixed(READ, ZoneOffset.UTC), events::add);
        for (WalMessage message : messages) {
            replayer.accept(message);
            if (message instanceof WalMessage.Keepalive) {
                replayer.reportProgress();
            }
        }
        return events;
    }

    private static Position at(long lsn, long ordinal) {
        return new Position(9, 1, new Lsn(lsn), ordinal, Provenance.start(5, new Lsn(0x10)));
    }

    /** A position whose last record is of the transaction that commits at {@code commitLsn}. */
    private static Position after(long commitLsn, long lsn, long ordinal) {
        return new Position(9, 1, new Lsn(lsn), ordinal, Provenance.commit(5, new Lsn(commitLsn), COMMITTED));
    }

    private static WalMessage begin(long commitLsn) {
        return new WalMessage.Begin(new Lsn(commitLsn), COMMITTED, -2);
    }

    private static WalMessage commit(long endLsn) {
        return new WalMessage.Commit(new Lsn(endLsn));
    }

    private static WalMessage keepalive(long lsn) {
        return new WalMessage.Keepalive(new Lsn(lsn), false);
    }

    private static WalMessage ordered(String payload) {
        return message(true, 0x18, payload);
    }

    private static WalMessage unordered(long lsn) {
        return message(false, lsn, "p");
    }

    private static WalMessage message(boolean transactional, long lsn, String payload) {
        byte[] content = new NotifyData(7, "c", payload, null, Map.of(), true, false).encode();
        return new WalMessage.Message(transactional, new Lsn(lsn), content, content.length);
    }
}
