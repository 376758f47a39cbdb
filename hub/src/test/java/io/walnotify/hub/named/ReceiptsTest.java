package io.walnotify.hub.named;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.hub.history.Place;
import io.walnotify.hub.named.Receipts.Ending;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each second the client is handed one notification of a hundred bytes, unless a test says otherwise. */
class ReceiptsTest {
    private final Receipts receipts = new Receipts(Duration.ofSeconds(10), 0);
    private int second;
    private int delivered;

    @Test
    void whatThePeerHasAcknowledgedSettlesASecondLater() {
        pass(5, Long.MAX_VALUE);

        assertThat(receipts.received().delivered()).isEqualTo(4);
        assertThat(at(Ending.CLOSED)).isEqualTo(4);
        assertThat(receipts.isAllSettled()).isFalse();
    }

    @Test
    void whatOnlyTheKernelHasTakenNeverDoes() {
        pass(60, 300);

        assertThat(at(Ending.CUT)).isEqualTo(3);
    }

    @Test
    void aLateAcknowledgementStartsThatSecondAnew() {
        pass(3, 100);
        pass(1, Long.MAX_VALUE);
        assertThat(at(Ending.CLOSED)).isEqualTo(1);

        pass(1, Long.MAX_VALUE);
        assertThat(at(Ending.CLOSED)).isEqualTo(4);
    }

    @Test
    void nothingSettlesHoweverLongAClientWaitsForOneAnswer() {
        pass(3, Long.MAX_VALUE);
        pass(60, Receipts.NOTHING);
        pass(1, Long.MAX_VALUE);

        assertThat(at(Ending.CLOSED)).isEqualTo(2);
    }

    @Test
    void aClientThatRunsOneSlowQueryAfterAnotherStillMovesOn() {
        for (int query = 0; query < 30; query++) {
            pass(1, Long.MAX_VALUE);
            pass(1, Receipts.NOTHING);
        }

        assertThat(receipts.received()).isNotNull();
        assertThat(at(Ending.CLOSED)).isBetween(60L - 20, 60L - 4);
    }

    @Test
    void aResetGoesBackFurtherThanABalancerTakesToGiveUp() {
        pass(45, Long.MAX_VALUE);

        assertThat(at(Ending.LEFT_UNREAD)).isBetween(45L - 21, 45L - 10);
    }

    @Test
    void withoutAnAnswerOnlyWhatARequestHasProvenCounts() {
        pass(3, Long.MAX_VALUE);
        receipts.answerSent(progress());
        pass(30, Long.MAX_VALUE);
        assertThat(receipts.receivedAt(Ending.UNANSWERED)).isNull();

        receipts.requestArrived();
        assertThat(at(Ending.UNANSWERED)).isEqualTo(3);
    }

    @ParameterizedTest
    @EnumSource
    void aChannelThatHasHadNothingIsCurrentHoweverItEnds(Ending ending) {
        for (second = 1; second < 100; second++) {
            assertThat(receipts.needsCounters(progress())).isFalse();
            receipts.idle(progress(), Duration.ofSeconds(second).toNanos());
        }
        receipts.ended(progress());

        assertThat(receipts.receivedAt(ending)).isEqualTo(progress());
    }

    private void pass(int seconds, long acknowledgedAtMost) {
        for (int i = 0; i < seconds; i++) {
            second++;
            delivered++;
            receipts.observe(
                    progress(),
                    100L * delivered,
                    Math.min(100L * delivered, acknowledgedAtMost),
                    Duration.ofSeconds(second).toNanos());
        }
    }

    private Progress progress() {
        Place place = new Place(new Position(1, 1, new Lsn(second), 0), Instant.EPOCH, null);
        return new Progress(new Progress.Point(second, place), Map.of(), delivered);
    }

    private long at(Ending ending) {
        return receipts.receivedAt(ending).delivered();
    }
}
