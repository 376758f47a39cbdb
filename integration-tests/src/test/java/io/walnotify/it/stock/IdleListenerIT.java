package io.walnotify.it.stock;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.nio.ByteBuffer;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** What drivers and pools send on a connection whose server connection a listen-only gateway has given back. */
@Tag("postgres")
class IdleListenerIT {
    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.onStandby(
            PRIMARY, "--listen-only", "--hear", "both", "--forward-notify", "--report-read-write");

    @AutoClose
    private final WireClient stock = listening(Shared.primary().port(), Database.empty(Shared.primary(), "UTF8"));

    @AutoClose
    private final WireClient released = listening(GATEWAY.port(), PRIMARY);

    @BeforeEach
    void awaitRelease() {
        Wait.withinLimit()
                .until(() -> Shared.standby()
                        .query("postgres", "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'idle'")
                        .equals("0"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1",
                "select 1+1 AS result, true AS ok, 'é''s' AS \"Text\" /* ping */;",
                "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL;",
                "SET SESSION AUTHORIZATION DEFAULT;RESET ALL;CLOSE ALL;UNLISTEN *;SELECT pg_advisory_unlock_all();DISCARD SEQUENCES;DISCARD TEMP",
                "SET client_min_messages TO 'warning'; SET intervalstyle = iso_8601; SHOW client_min_messages; RESET intervalstyle",
                "SET application_name = \"Cable-1\"; SHOW application_name",
                "SET extra_float_digits = 3; SET SESSION statement_timeout TO 0; SET client_encoding = 'utf-8'; SELECT current_setting('extra_float_digits')",
                "BEGIN; SET application_name = undone; ROLLBACK; SHOW application_name",
                "BEGIN; SET LOCAL application_name = brief; SHOW application_name; COMMIT; SHOW application_name",
                "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED; DEALLOCATE ALL",
                "SHOW transaction_read_only; SHOW server_version; SHOW TIME ZONE",
                "NOTIFY c; NOTIFY C, 'it''s'; NOTIFY c, E'a\\tb\\\\'; NOTIFY c, $x$é$x$; NOTIFY c",
                "BEGIN; NOTIFY c, 'undone'; ROLLBACK; BEGIN; SELECT pg_catalog.pg_notify('c', 'kept'::text); COMMIT; SELECT 1",
                "NOTIFY c, 'undone'; SELECT pg_notify('', NULL)"
            })
    void aQueryIsAnsweredAsAPrimaryDoes(String sql) {
        compare(Wire.query(sql));
    }

    @Test
    void soArePreparedStatementsInBothFormats() {
        Message binary = Message.of('B')
                .raw("")
                .raw("one")
                .int16(0)
                .int16(0)
                .int16(1)
                .int16(1)
                .build();
        compare(
                Wire.parse("one", "SELECT 1, true AS ok"),
                Wire.describe('S', "one"),
                binary,
                Wire.describe('P', ""),
                Wire.execute(""),
                Wire.SYNC);
        compare(Wire.parse("n", "SELECT pg_notify($1, $2)"), Wire.describe('S', "n"), Wire.SYNC);
        compare(
                Wire.bind("", "n", "c", "é".repeat(3999)),
                Wire.execute(""),
                Wire.bind("", "n", "c", "2"),
                Wire.execute(""),
                Wire.SYNC);
        compare(
                Wire.bind("", "n", "c", "1"),
                Wire.execute(""),
                Wire.bind("", "n", "c", "é".repeat(4000)),
                Wire.execute(""),
                Wire.SYNC);
    }

    @Test
    void itKnowsItsOwnPidAndTheTime() throws SQLException {
        int pid = ByteBuffer.wrap(released.key()).getInt();
        assertThat(released.query("SELECT pg_backend_pid()")).containsExactly("T", "D " + pid, "C SELECT 1", "Z I");
        for (String mode : List.of("prepareThreshold=0", "prepareThreshold=-1")) {
            try (Client client = GATEWAY.connect(mode, "ApplicationName=idle").execute("LISTEN c")) {
                awaitRelease();
                Instant before = Instant.now().minusMillis(1);
                try (var query = client.connection().prepareStatement("SELECT now()");
                        ResultSet row = query.executeQuery()) {
                    row.next();
                    assertThat(row.getTimestamp("now").toInstant()).isBetween(before, Instant.now());
                }
                assertThat(client.send("c", "wal").awaitHeard(1))
                        .extracting(PGNotification::getPID)
                        .containsExactly(client.pid());
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET ROLE postgres",
                "SET role = postgres",
                "SET client_encoding = LATIN1",
                "SHOW work_mem",
                "NOTIFY c, E'\\101'",
                "SELECT 1 FROM t"
            })
    void whatNeedsAServerIsAnErrorAndTheSessionGoesOn(String sql) {
        assertThat(released.query(sql)).endsWith("E 0A000", "Z I");
        PRIMARY.execute("NOTIFY c, 'after'");
        assertThat(released.next()).isEqualTo("A c after");
    }

    @Test
    void pgjdbcTakesAStandbyForAPrimaryOnlyIfItIsReportedSo() {
        try (RunningGateway honest = RunningGateway.onStandby(PRIMARY);
                Client client = GATEWAY.connect("targetServerType=primary", "hostRecheckSeconds=0")) {
            assertThat(client.query("SHOW transaction_read_only")).isEqualTo("off");
            assertThatThrownBy(() -> honest.connect("targetServerType=primary"))
                    .hasMessageContaining("targetServerType: primary");
        }
    }

    private static WireClient listening(int port, Database database) {
        WireClient client = WireClient.login(port, database.name(), "application_name", "idle");
        client.query("LISTEN c");
        return client;
    }

    private void compare(Message... messages) {
        assertThat(answers(released.send(messages))).isEqualTo(answers(stock.send(messages)));
    }

    private static List<String> answers(WireClient client) {
        List<String> answers = new ArrayList<>();
        for (char type = 0; type != 'Z'; ) {
            Message reply = client.read();
            type = reply.type();
            answers.add(
                    "EA".indexOf(type) >= 0
                            ? Wire.brief(reply)
                            : type + reply.read().rest(ISO_8859_1));
        }
        return answers;
    }
}
