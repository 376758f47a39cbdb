package io.walnotify.bench.load;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LedgerTest {
    @ParameterizedTest
    @ValueSource(strings = {"02", "01", "0112", "0122", "021", "0123"})
    void aLossARepeatAndASwapAreCaught(String arrivals) {
        assertThatThrownBy(() -> check(arrivals)).hasMessageContaining("in place of");
    }

    @Test
    void theWholeSequencePasses() {
        assertThatCode(() -> check("012")).doesNotThrowAnyException();
    }

    private static void check(String arrivals) {
        Ledger ledger = new Ledger(300);
        byte[] stamp = new byte[1 + Stamp.LENGTH];
        for (char sequence : arrivals.toCharArray()) {
            Stamp.write(stamp, 1, 299, sequence - '0', -1);
            ledger.arrived(stamp, 1);
        }
        ledger.requireAll(299, 3);
    }
}
