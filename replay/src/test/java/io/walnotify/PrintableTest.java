package io.walnotify;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PrintableTest {
    @Test
    void leavesOrdinaryTextAlone() {
        assertThat(Printable.escape("größe \"注文\" 🐘")).isEqualTo("größe \"注文\" 🐘");
    }

    @Test
    void escapesLineBreaksAndItsOwnEscapeCharacter() {
        assertThat(Printable.quote("a\nb\r\t\\n")).isEqualTo("\"a\\nb\\r\\t\\\\n\"");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0000", "001b", "007f", "009b", "2028", "202e", "2066", "2069"})
    void escapesWhatATerminalActsOn(String hex) {
        assertThat(Printable.escape(Character.toString(Integer.parseInt(hex, 16))))
                .isEqualTo("\\u" + hex);
    }
}
