package io.walnotify.gateway.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.Startup;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ListenSettingsTest {
    private static final ListenSettings AT_START = new ListenSettings("start", "", "", "");

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SET walnotify.since = '30s'                    | 30s
            set SESSION WalNotify.Since TO ' 30s '         | 30s
            SET LOCAL "walnotify.since" = $$30s$$          | 30s
            SET "walnotify" . since = E'30s'               | 30s
            SET walnotify.since = "30s"                    | 30s
            SET walnotify.since TO DEFAULT                 | start
            RESET walnotify.since                          | start
            RESET ALL                                      | start
            SET walnotify.payload = envelope               | before
            SET walnotify.since = 30                       |
            SET SESSION walnotify.since = 'a', 'b'         |
            SELECT 1, set_config('walnotify.since', $1, f) |
            """)
    void aStatementGivesItsValueOrIsKnownToBeUnreadable(String sql, String since) {
        byte[] text = sql.getBytes(UTF_8);
        Script script = Script.parse(
                text,
                0,
                text.length,
                new Dialect(Encoding.UTF8, Encoding.UTF8, true),
                Script.Purpose.RELAY,
                bytes -> {});
        ListenSettings after = new ListenSettings("before", "", "", "")
                .with((Command.Assign) script.steps().get(0).command(), AT_START);

        assertThat(after.problem().isPresent() ? null : after.since()).isEqualTo(since);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            options         | -c walnotify.since=30s                           | 30s  |
            options         | -cWalNotify.Since=30\\ s -c work_mem=1MB         | 30 s | -c work_mem=1MB
            options         | -c a.b=x\\ -c\\ walnotify.since=1s               |      | -c a.b=x\\ -c\\ walnotify.since=1s
            options         | --walnotify.since=1s -d 1 --walnotify.since=30s  | 30s  | -d 1
            WALNOTIFY.SINCE | 30s                                              | 30s  |
            """)
    void aStartUpPacketGivesItAndAPoolerIsSentTheRest(String name, String value, String since, String rest) {
        Startup startup = startup(name, value);

        assertThat(ListenSettings.of(startup::setting).since()).isEqualTo(Objects.toString(since, ""));
        assertThat(startup.without(ListenSettings.NAMES).packet())
                .isEqualTo((rest == null ? startup() : startup("options", rest)).packet());
    }

    private static Startup startup(String... parameters) {
        Message.Builder packet = Message.of(' ').int32(3 << 16).raw("user").raw("ann");
        Stream.of(parameters).forEach(packet::raw);
        byte[] typed = packet.int8(0).build().encode();
        return new Startup(Arrays.copyOfRange(typed, 1, typed.length));
    }
}
