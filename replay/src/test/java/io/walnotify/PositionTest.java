package io.walnotify;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PositionTest {
    private static final Lsn LSN = Lsn.parse("16/B374D848");

    @Test
    void text1IsWrittenAndReadAsInItsGoldenFile() throws IOException {
        List<Position> positions = List.of(
                new Position(
                        -2, 2, LSN, 3, Provenance.commit(16_384, LSN, Instant.parse("2026-01-02T03:04:05.678901Z"))),
                new Position(-2, 2, LSN, 0, new Provenance(0xFFFF_FFFFL, Provenance.Kind.UNORDERED, LSN, 0x21059358)),
                new Position(7, 1, LSN, 0, Provenance.start(5, new Lsn(0x100))),
                new Position(7, 1, LSN, 0));
        List<String> golden = Files.readAllLines(Path.of("src/test/resources/golden/position-1.txt"));

        assertThat(positions).map(Position::encode).isEqualTo(golden);
        assertThat(golden).map(Position::decode).isEqualTo(positions);
    }

    @Test
    void theLongestTextIsWithinItsStatedLimit() {
        Position longest = new Position(
                -1,
                999_999_999,
                new Lsn(-1),
                999_999_999_999_999_999L,
                new Provenance(0xFFFF_FFFFL, Provenance.Kind.COMMIT, new Lsn(-1), -1));

        assertThat(longest.encode()).hasSizeLessThanOrEqualTo(120);
        assertThat(Position.decode(longest.encode())).isEqualTo(longest);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "2 7 1 0/1 0",
                "1 7 0 0/1 0",
                "1 7 1 soon 0",
                "1 7 1 0/1 0 5.x.1.1",
                "1 99999999999999999999 1 0/1 0"
            })
    void anythingElseIsRefused(String text) {
        assertThatThrownBy(() -> Position.decode(text)).isInstanceOf(IllegalArgumentException.class);
    }
}
