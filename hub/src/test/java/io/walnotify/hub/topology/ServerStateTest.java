package io.walnotify.hub.topology;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Lsn;
import io.walnotify.Position;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerStateTest {
    private static final Lsn REPLAYED = Lsn.parse("0/100");
    private static final ServerState STANDBY = new ServerState(
            new ServerIdentity(7, Instant.EPOCH),
            new ServerState.Database(5, "app"),
            1,
            REPLAYED,
            REPLAYED,
            new ServerState.Standby(false, 1, true),
            Instant.EPOCH);

    @ParameterizedTest
    @CsvSource({"0/100, 0, true", "0/101, 0, false", "0/FF, 1, true", "0/100, 1, false", "FFFFFFFF/FFFFFFFF, 1, false"})
    void aTransactionShowsOnlyPastTheStartOfItsCommitRecord(String lsn, long ordinal, boolean shown) {
        assertThat(STANDBY.shows(new Position(7, 1, Lsn.parse(lsn), ordinal), 0))
                .isEqualTo(shown);
    }
}
