package io.walnotify.gateway.forward;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Refusal;
import io.walnotify.reader.NotifyData;
import java.util.HexFormat;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class OutgoingTest {
    private static final NotifyData DATA = new NotifyData(7, "c", "é", "key", Map.of("h", "1"), true, false);
    private static final String HEX = HexFormat.of().formatHex(DATA.encode());

    @Test
    void onlyTheReservedSqlStateReportsANotification() {
        assertThat(Outgoing.reportedBy(notice("WN001", "w" + HEX))).isEqualTo(new Outgoing(Outgoing.Kind.WAL, DATA));
        assertThat(Outgoing.reportedBy(notice("00000", "w" + HEX))).isNull();
    }

    @Test
    void aDamagedReportIsReadOrRefusedWithItsCause() {
        Random random = new Random(1);
        int refused = 0;
        for (int i = 0; i < 5000; i++) {
            StringBuilder text = new StringBuilder("s" + HEX);
            text.setCharAt(random.nextInt(text.length()), "0f7xs".charAt(random.nextInt(5)));
            text.setLength(random.nextBoolean() ? text.length() : random.nextInt(text.length()));
            try {
                assertThat(Outgoing.reportedBy(notice("WN001", text.toString())))
                        .isNotNull();
            } catch (Refusal refusal) {
                assertThat(refusal).hasMessageContaining("malformed");
                refused++;
            }
        }
        assertThat(refused).isBetween(1000, 4900);
    }

    private static Message notice(String sqlState, String text) {
        return Message.of('N')
                .raw("SINFO")
                .raw("C" + sqlState)
                .raw("M" + text)
                .int8(0)
                .build();
    }
}
