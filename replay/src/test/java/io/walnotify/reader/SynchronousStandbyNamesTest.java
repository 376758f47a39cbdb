package io.walnotify.reader;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SynchronousStandbyNamesTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "*",
                "\"*\"",
                "walnotify",
                "s1,WalNotify",
                "2 (s1, *)",
                "FIRST 1 (s1, \"walnotify\")",
                "any 2(walnotify,s1)"
            })
    void countsTheReader(String setting) {
        assertThat(SynchronousStandbyNames.matches(setting, "walnotify")).isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "s1, s2", "walnotify2", "ANY 1 (s1, s2)", "\"s1, walnotify\"", "\"s*\""})
    void leavesTheReaderOut(String setting) {
        assertThat(SynchronousStandbyNames.matches(setting, "walnotify")).isFalse();
    }

    @Test
    void theReaderCanBeTakenOutButTheListIsNeverLeftEmpty() {
        assertThat(SynchronousStandbyNames.without("FIRST 2 (s1, *, WalNotify)", "walnotify", List.of("s1", "a\"b")))
                .contains("FIRST 2 (\"s1\", \"a\"\"b\")");
        assertThat(SynchronousStandbyNames.without("*", "walnotify", List.of("walnotify")))
                .isEmpty();
    }

    @Test
    void keywordsAreNotNamesAndQuotesAreDoubled() {
        assertThat(SynchronousStandbyNames.matches("FIRST 1 (s1)", "first")).isFalse();
        assertThat(SynchronousStandbyNames.matches("\"a \"\"b\"\"\"", "a \"b\""))
                .isTrue();
    }
}
