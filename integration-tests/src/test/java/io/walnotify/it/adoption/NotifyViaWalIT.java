package io.walnotify.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.RunningGateway;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** The NOTIFY statement, through a gateway in front of a primary. */
class NotifyViaWalIT {
    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.start(PRIMARY.uri(), "--notify-via-wal");

    private static final String[] STATEMENTS = {
        "NOTIFY C",
        "notify/* , */\"c\" , 'it''s'",
        "NOTIFY U&\"!0063\" UESCAPE '!', U&'d!0061t' UESCAPE '!'",
        "NOTIFY c, E'a\\n\\''; SELECT 1; NOTIFY \"é'\", $x$'); $$ $x$",
        "NOTIFY c, 'one'\n' two' -- done",
        "BEGIN; NOTIFY c, 'a'; SAVEPOINT s; NOTIFY c, 'b'; ROLLBACK TO s; NOTIFY c, 'a'; COMMIT",
        "BEGIN READ ONLY; NOTIFY c, 'undone'; ROLLBACK",
        "NOTIFY c, 'last'"
    };

    @ParameterizedTest
    @ValueSource(strings = {"preferQueryMode=simple", "prepareThreshold=1"})
    void itSendsWhatStockNotifyWouldButOnlyThroughTheWal(String mode) {
        try (Receiver receiver = Receiver.of(PRIMARY);
                Client stock = PRIMARY.connect().execute("LISTEN c", "LISTEN \"é'\"");
                Client writer = GATEWAY.connect(mode).execute("LISTEN c", "LISTEN \"é'\"")) {
            writer.execute(STATEMENTS);
            List<String> heard = texts(writer.awaitHeard(8));
            assertThat(receiver.notifications(PRIMARY))
                    .extracting(n -> n.channel() + ' ' + n.payload())
                    .isEqualTo(heard);
            assertThat(stock.execute("SELECT 1").heard()).isEmpty();

            assertThat(texts(stock.execute(STATEMENTS).awaitHeard(8))).isEqualTo(heard);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "NOTIFY",
                "NOTIFY c,",
                "NOTIFY c, 'a' || 'b'",
                "NOTIFY c, 1",
                "NOTIFY c 'a'",
                "NOTIFY 'c'",
                "NOTIFY c, 'a', 'b'"
            })
    void whatIsNoNotifyStaysASyntaxError(String sql) {
        try (Client client = GATEWAY.connect()) {
            assertThat(client.refusalOf(sql).state()).isEqualTo("42601");
        }
    }

    private static List<String> texts(List<PGNotification> heard) {
        return heard.stream().map(n -> n.getName() + ' ' + n.getParameter()).toList();
    }
}
