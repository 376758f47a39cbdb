package io.walnotify.it.gateway;

import static io.walnotify.it.fixture.Wire.FLUSH;
import static io.walnotify.it.fixture.Wire.SYNC;
import static io.walnotify.it.fixture.Wire.bind;
import static io.walnotify.it.fixture.Wire.describe;
import static io.walnotify.it.fixture.Wire.execute;
import static io.walnotify.it.fixture.Wire.parse;
import static io.walnotify.it.fixture.Wire.query;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What drivers send, as raw messages through a gateway to a standby. Each must get its answers and nothing more. */
class ProtocolIT {
    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.onStandby(PRIMARY);

    @AutoClose
    private static final Client WRITER = PRIMARY.connect();

    @AutoClose
    private final WireClient client = WireClient.login(GATEWAY.port(), PRIMARY.name());

    @Test
    void asyncpgPreparesThenExecutesAndResetsInOneString() {
        client.send(parse("s", "LISTEN \"c\""), describe('S', "s"), FLUSH);
        assertThat(List.of(client.next(), client.next(), client.next())).containsExactly("1", "t", "n");
        assertThat(client.exchange(bind("", "s"), execute(""), SYNC)).containsExactly("2", "C LISTEN", "Z I");
        assertHears("c");

        assertThat(client.query("SELECT pg_advisory_unlock_all();\nCLOSE ALL;\nUNLISTEN *;\nRESET ALL;"))
                .containsExactly("T", "D ", "C SELECT 1", "C CLOSE CURSOR ALL", "C UNLISTEN", "C RESET", "Z I");
        assertDeafTo("c");
    }

    @Test
    void psycopgListensInATransactionRepeatsAPreparedStatementAndDiscardsAll() {
        client.exchange(parse("_pg3_0", "LISTEN c"), SYNC);
        for (String end : List.of("ROLLBACK", "COMMIT")) {
            assertDeafTo("c");
            assertThat(client.exchange(query("BEGIN"), bind("", "_pg3_0"), describe('P', ""), execute(""), SYNC))
                    .containsExactly("C BEGIN", "Z T", "2", "n", "C LISTEN", "Z T");
            client.query(end);
        }
        assertHears("c");

        assertThat(client.query("DISCARD ALL")).containsExactly("C DISCARD ALL", "Z I");
        assertDeafTo("c");
    }

    @Test
    void everyKindOfPingGetsOnlyItsOwnAnswer() {
        client.query("LISTEN c");
        for (String ping : List.of("", ";", "-- ping")) {
            assertThat(client.query(ping)).containsExactly("I", "Z I");
            assertHears("c");
        }
        assertThat(client.exchange(SYNC)).containsExactly("Z I");
        assertHears("c");
        assertThat(client.exchange(parse("", ""), bind("", ""), describe('P', ""), execute(""), SYNC))
                .containsExactly("1", "2", "n", "I", "Z I");
        client.send(FLUSH);
        assertHears("c");
    }

    @Test
    void npgsqlResetsWithManyQueriesAndCountsTheReplies() {
        client.query("LISTEN c");
        Message[] reset = Stream.of(
                        "SET SESSION AUTHORIZATION DEFAULT",
                        "RESET ALL",
                        "CLOSE ALL",
                        "UNLISTEN *",
                        "SELECT pg_advisory_unlock_all()",
                        "DISCARD PLANS")
                .map(Wire::query)
                .toArray(Message[]::new);

        assertThat(String.join(",", client.exchange(reset)))
                .isEqualTo("C SET,Z I,C RESET,Z I,C CLOSE CURSOR ALL,Z I,C UNLISTEN,Z I,"
                        + "T,D ,C SELECT 1,Z I,C DISCARD PLANS,Z I");
        assertDeafTo("c");
    }

    @Test
    void postgrexResubscribesWithADoBlock() {
        assertThat(client.query("DO $$BEGIN LISTEN \"public.oban_insert\";\nLISTEN \"jobs:insert\"; END$$"))
                .containsExactly("C DO", "Z I");
        assertHears("public.oban_insert");
        assertHears("jobs:insert");

        assertThat(client.query("DO 'BEGIN UNLISTEN *; LISTEN c; END'")).containsExactly("C DO", "Z I");
        assertHears("c");
        assertDeafTo("jobs:insert");
    }

    @Test
    void jobQueuesListenToSeveralChannelsInOneString() {
        assertThat(client.query("LISTEN \"jobs:insert\"; LISTEN \"worker:migrate\";"))
                .containsExactly("C LISTEN", "C LISTEN", "Z I");
        assertHears("jobs:insert");
        assertHears("worker:migrate");
    }

    @Test
    void actionCableAddsAndDropsChannelsAllTheTime() {
        Message[] churn = IntStream.range(0, 500)
                .mapToObj(i -> query(i % 2 == 0 ? "LISTEN \"room:" + i + '"' : "UNLISTEN \"room:" + (i - 3) + '"'))
                .toArray(Message[]::new);

        assertThat(client.exchange(churn)).filteredOn("C LISTEN"::equals).hasSize(250);
        assertThat(client.query("SELECT pg_listening_channels()"))
                .containsExactly("T", "D room:498", "C SELECT 1", "Z I");
        assertHears("room:498");
        assertDeafTo("room:496");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "NOTIFY c",
                "SELECT pg_notify('c', '')",
                "DO $$BEGIN EXECUTE 'LISTEN c'; END$$",
                "DO $$BEGIN IF true THEN LISTEN c; END IF; END$$",
                "DO $$DECLARE i int; BEGIN LISTEN c; END$$",
                "DO $$BEGIN LISTEN c; EXCEPTION WHEN division_by_zero THEN NULL; END$$"
            })
    void whatAStandbyCannotDoIsRefusedAndUndoesTheListenBeforeIt(String sql) {
        assertThat(client.query("LISTEN c; " + sql)).startsWith("C LISTEN").endsWith("E 25006", "Z I");
        assertDeafTo("c");
    }

    @Test
    void executeRunsAListenThatTheProtocolPrepared() {
        client.exchange(parse("s", "LISTEN c"), SYNC);

        assertThat(client.query("EXECUTE s")).containsExactly("C LISTEN", "Z I");
        assertHears("c");
    }

    @Test
    void aStatementStillReadsTheChannelsAfterAFailedAttemptToReplaceIt() {
        client.exchange(query("LISTEN c"), parse("s", "SELECT pg_listening_channels()"), SYNC);

        assertThat(client.exchange(parse("s", "SELECT 1"), SYNC, bind("", "s"), execute(""), SYNC))
                .containsExactly("E 42P05", "Z I", "2", "D c", "C SELECT 1", "Z I");
    }

    /** The expected bytes are the server's own conversion. In SJIS, BIG5 and GBK some end in a backslash's byte. */
    @ParameterizedTest
    @CsvSource({
        "LATIN1,é",
        "LATIN2,ř",
        "LATIN3,ĝ",
        "LATIN4,ā",
        "LATIN5,ğ",
        "LATIN7,ė",
        "LATIN9,€",
        "LATIN10,ș",
        "KOI8R,ж",
        "KOI8U,ї",
        "WIN866,ж",
        "WIN874,ก",
        "WIN1250,ř",
        "WIN1251,ж",
        "WIN1252,€",
        "WIN1253,λ",
        "WIN1254,ğ",
        "WIN1255,א",
        "WIN1256,ب",
        "WIN1257,ė",
        "WIN1258,ơ",
        "ISO_8859_5,ж",
        "ISO_8859_6,ب",
        "ISO_8859_7,λ",
        "ISO_8859_8,א",
        "SJIS,ｱ表",
        "BIG5,功",
        "GBK,昞",
        "GB18030,😀昞",
        "UHC,똠",
        "JOHAB,서",
        "EUC_JP,ｱ丂表",
        "EUC_CN,表",
        "EUC_KR,한",
        "EUC_TW,功",
        "SQL_ASCII,é",
        "LATIN6,ascii",
        "SHIFT_JIS_2004,ascii"
    })
    void channelsAndPayloadsAreInTheClientsEncoding(String encoding, String text) {
        byte[] bytes = HexFormat.of().parseHex(WRITER.query("SELECT encode(convert_to(?, ?), 'hex')", text, encoding));
        String raw = new String(bytes, ISO_8859_1);

        assertThat(client.exchange(
                        query("SET client_encoding = " + encoding),
                        query("SELECT E'%s'; LISTEN %<s".formatted(raw), ISO_8859_1)))
                .endsWith("C SELECT 1", "C LISTEN", "Z I");
        WRITER.send(text, text);

        Message.Reader notification = client.read().read();
        assertThat(List.of(notification.int32(), notification.raw(), notification.raw()))
                .containsExactly(WRITER.pid(), raw, raw);
    }

    @Test
    void aNotificationThatTheEncodingCannotHoldEndsTheConnection() {
        try (WireClient latin = WireClient.login(GATEWAY.port(), PRIMARY.name(), "client_encoding", "LATIN1")) {
            latin.query("LISTEN c");
            WRITER.execute("SELECT walnotify.notify('c', 'before'), walnotify.notify('c', '表')");

            assertThat(latin.untilClosed()).map(Wire::brief).containsExactly("A c before", "E 22P05");
        }
    }

    @Test
    void reportsLongerThanTheGatewayReadsArriveWhole() {
        String text = "x".repeat(200_000);
        List<String> replies = client.query(
                "LISTEN c; SET search_path = '%s'".formatted("x".repeat(50)) + (", " + "x".repeat(50)).repeat(3000));
        assertThat(replies).startsWith("C LISTEN", "C SET").endsWith("Z I");
        if (PRIMARY.server().major() >= 18) {
            assertThat(replies.get(2)).startsWith("S search_path x").hasSizeGreaterThan(150_000);
        }

        client.send(query("DO $$BEGIN RAISE NOTICE '%s'; RAISE '%<s'; END$$".formatted(text)));
        assertThat(client.read().read().rest(UTF_8)).contains("NOTICE", text);
        assertThat(client.read().read().rest(UTF_8)).contains("ERROR", text);
        assertThat(client.next()).isEqualTo("Z I");
        assertHears("c");
    }

    @Test
    void aRequestMayArriveAByteAtATimeAroundANotification() {
        client.query("LISTEN c");
        byte[] request = query("LISTEN d").encode();
        for (int i = 0; i < request.length; i++) {
            assertHears("c");
            client.sendBytes(new byte[] {request[i]});
        }
        assertThat(client.untilReady(1)).containsExactly("C LISTEN", "Z I");
    }

    @Test
    void malformedMessagesGetTheServersAnswer() {
        Stream.of('Q', 'P', 'B', 'E', 'C', 'D').forEach(type -> {
            client.send(Message.of(type).bytes("LISTEN c".getBytes(UTF_8)).build(), SYNC);
            assertThat(client.untilReady(type == 'Q' ? 2 : 1)).startsWith("E 08P01", "Z I");
        });
        assertDeafTo("c");
        assertThat(client.send(Message.of('?').build()).untilClosed())
                .map(Wire::brief)
                .containsExactly("E 08P01");
    }

    /** The notification is the very next message, though the client sends nothing. */
    private void assertHears(String channel) {
        WRITER.send(channel, "hello");
        assertThat(client.next()).isEqualTo("A " + channel + " hello");
    }

    /** A later notification comes, with none before it. */
    private void assertDeafTo(String channel) {
        assertThat(client.query("LISTEN later")).containsExactly("C LISTEN", "Z I");
        WRITER.send(channel, "unheard");
        assertHears("later");
    }
}
