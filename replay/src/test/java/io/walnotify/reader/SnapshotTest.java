package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SnapshotTest {
    @ParameterizedTest
    @CsvSource({"99, true", "100, false", "101, true", "103, false", "104, true", "105, false", "106, false"})
    void showsWhatHadEnded(int xid, boolean shown) {
        assertThat(Snapshot.parse("100:105:100,103").shows(xid)).isEqualTo(shown);
    }

    @ParameterizedTest
    @CsvSource({
        "4294967289, true",
        "4294967290, false",
        "4294967295, true",
        "3, true",
        "4, false",
        "5, true",
        "6, false"
    })
    void holdsAcrossTheWrapAroundOf32BitIds(long xid, boolean shown) {
        assertThat(Snapshot.parse("4294967290:4294967302:4294967290,4294967300").shows((int) xid))
                .isEqualTo(shown);
    }

    @Test
    void anIdFromAfterTheWrapAroundIsNotTakenForAnOldOne() {
        Snapshot before = Snapshot.parse("4294967295:4294967295:");

        assertThat(before.shows(3)).isFalse();
        assertThat(before.shows((int) 4294967294L)).isTrue();
    }
}
