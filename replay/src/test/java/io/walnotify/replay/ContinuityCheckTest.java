package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.DatabaseUrl;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.SlotName;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.reader.Slot;
import io.walnotify.reader.SystemIdentity;
import io.walnotify.reader.Timelines;
import java.util.Optional;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ContinuityCheckTest {
    private static final SlotName SLOT = new SlotName("feed");
    private static final SystemIdentity SERVER =
            new SystemIdentity(9, Timelines.parse(3, "1\t0/100\tpromoted"), Lsn.parse("0/200"));

    private final ContinuityCheck continuity = new ContinuityCheck(SLOT, DatabaseUrl.parse("postgresql://db/app"));

    @ParameterizedTest
    @CsvSource({"3, 0/200, 0", "3, 0/1F8, 5", "1, 0/100, 0", "1, 0/F8, 5"})
    void goesOnFromAPositionInTheServersHistory(int timeline, String lsn, long ordinal) {
        assertThatCode(() -> continuity.requireHistory(at(timeline, lsn, ordinal), SERVER, false))
                .doesNotThrowAnyException();
    }

    @ParameterizedTest
    @CsvSource({
        "3, 0/201, 0, the server is at 0/200 on timeline 3",
        "3, 0/200, 1, lacks commits",
        "1, 0/101, 0, it left timeline 1 at 0/100",
        "1, 0/100, 1, it left timeline 1 at 0/100",
        "2, 0/80, 0, never on timeline 2",
        "4, 0/80, 0, never on timeline 4"
    })
    void anyOtherPositionIsAGap(int timeline, String lsn, long ordinal, String cause) {
        assertFails(
                () -> continuity.requireHistory(at(timeline, lsn, ordinal), SERVER, false),
                Kind.GAP,
                "\"feed\"",
                "from " + lsn,
                cause,
                "To accept the gap");
    }

    @Test
    void anotherClusterIsAGap() {
        assertFails(
                () -> continuity.requireHistory(new Position(-1, 3, Lsn.ZERO, 0), SERVER, true),
                Kind.GAP,
                "system id 9, not 18446744073709551615");
    }

    @Test
    void aStandbyThatIsBehindIsWaitedForUnlessItHasDiverged() {
        assertFails(() -> continuity.requireHistory(at(3, "0/300", 0), SERVER, true), Kind.UNAVAILABLE, "not reached");
        assertFails(() -> continuity.requireHistory(at(4, "0/300", 0), SERVER, true), Kind.UNAVAILABLE, "not reached");
        assertFails(() -> continuity.requireHistory(at(1, "0/300", 0), SERVER, true), Kind.GAP, "left timeline 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0/80", "0/100"})
    void aSlotAtOrBeforeThePositionWillDo(String confirmed) {
        Optional<Slot> slot = slot(confirmed, null);

        assertThat(continuity.requireSlot(at(1, "0/100", 2), slot)).isSameAs(slot.get());
    }

    @Test
    void aSlotThatIsMissingAheadOrInvalidatedIsAGap() {
        Position stored = at(1, "0/100", 0);

        assertFails(() -> continuity.requireSlot(stored, Optional.empty()), Kind.GAP, "does not exist");
        assertFails(() -> continuity.requireSlot(stored, slot("0/101", null)), Kind.GAP, "from 0/100", "is at 0/101");
        assertFails(() -> continuity.requireSlot(null, slot("0/80", "wal_removed")), Kind.GAP, "wal_removed");
    }

    private static void assertFails(ThrowingCallable check, Kind kind, String... phrases) {
        assertThatThrownBy(check)
                .isInstanceOfSatisfying(
                        WalNotifyException.class, e -> assertThat(e.kind()).isEqualTo(kind))
                .hasMessageContainingAll(phrases);
    }

    private static Position at(int timeline, String lsn, long ordinal) {
        return new Position(9, timeline, Lsn.parse(lsn), ordinal);
    }

    private static Optional<Slot> slot(String confirmed, String invalidation) {
        return Optional.of(new Slot(SLOT, true, 0, Lsn.parse(confirmed), invalidation, false, "pgoutput", false));
    }
}
