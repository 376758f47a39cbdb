package io.walnotify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LsnTest {
    @ParameterizedTest
    @CsvSource({
        "0/0, 0",
        "0/FFFFFFFF, 4294967295",
        "1/0, 4294967296",
        "16/B374D848, 97500059720",
        "FFFFFFFF/FFFFFFFF, -1"
    })
    void readsAndPrintsAsPostgresDoes(String text, long value) {
        assertThat(Lsn.parse(text)).isEqualTo(new Lsn(value)).hasToString(text);
    }

    @Test
    void readsLowerCaseAndLeadingZeros() {
        assertThat(Lsn.parse("00a/000000ff")).hasToString("A/FF");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "16", "16/", "/1", "G/0", "-1/0", "100000000/0", " 0/0"})
    void refusesOtherText(String text) {
        assertThatThrownBy(() -> Lsn.parse(text))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("is not an LSN");
    }

    @Test
    void orderIsUnsigned() {
        Lsn low = Lsn.parse("7FFFFFFF/FFFFFFFF");
        Lsn high = Lsn.parse("80000000/1");

        assertThat(high).isGreaterThan(low);
        assertThat(high.isAfter(high)).isFalse();
        assertThat(low.max(high)).isEqualTo(high);
        assertThat(high.bytesAfter(low)).isEqualTo(2);
        assertThat(low.bytesAfter(high)).isZero();
    }
}
