package io.walnotify.hub.topology;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JdbcProbeTest {
    @ParameterizedTest
    @CsvSource({
        "0/1000028, 0/1000000",
        "0/1002018, 0/1002000",
        "0/1002020, 0/1002000",
        "0/1002030, 0/1002030",
        "0/1003FF8, 0/1003FF8"
    })
    void anInsertPositionJustPastAPageHeaderStandsForThePagesStart(String insert, String end) {
        assertThat(JdbcProbe.endOfLastRecord(Lsn.parse(insert), 8192)).isEqualTo(Lsn.parse(end));
    }
}
