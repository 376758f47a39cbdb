package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimelinesTest {
    private final Timelines timelines = Timelines.parse(
            4, "1\t0/100\tno recovery target specified\n\n# 2 0/150\n3\t0/200\tat restore point \"9 0/9\"\n");

    @Test
    void readsOnlyTheEntriesOfAHistoryFile() {
        assertThat(timelines.ancestors())
                .containsExactly(
                        new Timelines.Ancestor(1, Lsn.parse("0/100")), new Timelines.Ancestor(3, Lsn.parse("0/200")));
    }

    @ParameterizedTest
    @CsvSource({
        "0/FF, true, 1",
        "0/100, false, 1",
        "0/100, true, 3",
        "0/101, false, 3",
        "0/200, false, 3",
        "0/200, true, 4",
        "0/201, false, 4"
    })
    void aSwitchPointEndsOneTimelineAndACommitThereIsOnTheNext(String lsn, boolean insideTransaction, int timeline) {
        assertThat(timelines.timelineOf(Lsn.parse(lsn), insideTransaction)).isEqualTo(timeline);
    }

    @Test
    void onlyAncestorsHaveAnEnd() {
        assertThat(timelines.endOf(3)).hasValue(Lsn.parse("0/200"));
        assertThat(timelines.endOf(2)).isEmpty();
        assertThat(timelines.endOf(4)).isEmpty();
    }
}
