package io.walnotify.it.gateway;

import static io.walnotify.it.fixture.Wire.COPY_DONE;
import static io.walnotify.it.fixture.Wire.SYNC;
import static io.walnotify.it.fixture.Wire.bind;
import static io.walnotify.it.fixture.Wire.copyData;
import static io.walnotify.it.fixture.Wire.execute;
import static io.walnotify.it.fixture.Wire.parse;
import static io.walnotify.it.fixture.Wire.query;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is not about LISTEN passes through: results and COPY of any size, cancel requests, and protocol 3.2. */
class TransparencyIT {
    /** Rows of 100 kB: twice what the gateway could buffer. */
    private static final int ROWS = 640;

    private static final String JVM = "-Xmx256m -XX:MaxDirectMemorySize=32m -XX:TieredStopAtLevel=1"
            + " -Dio.netty.leakDetection.level=paranoid -Dio.netty.leakDetection.targetRecords=0";

    @AutoClose
    private static final Database PRIMARY = Database.installed();

    /** In front of a primary, where COPY can go both ways. */
    @AutoClose
    private static final RunningGateway GATEWAY =
            RunningGateway.startProcess(JVM, PRIMARY.uri(), List.of("--max-message", "64kB"));

    @AutoClose
    private final WireClient client = WireClient.login(GATEWAY.port(), PRIMARY.name());

    @ParameterizedTest
    @ValueSource(strings = {"%s", "COPY (%s) TO STDOUT"})
    void aClientThatDoesNotReadHoldsTheServerBackAndNotificationsWaitForTheEnd(String form) {
        client.query("LISTEN c");
        client.send(query(form.formatted("SELECT repeat('x', 100000) FROM generate_series(1, " + ROWS + ")")));
        awaitEvent(client, "ClientWrite");
        PRIMARY.send("c", "meanwhile");
        Wait.throughout(Duration.ofMillis(500))
                .until(() -> activity(client, "state").equals("active"));

        assertThat(client.next()).isIn("T", "H");
        for (int i = 0; i < ROWS; i++) {
            assertThat(client.read().length()).isBetween(100_001, 100_006);
        }
        List<String> end = new ArrayList<>(client.untilReady(1));
        if (!end.contains("A c meanwhile")) {
            end.add(client.next());
        }
        assertThat(end).containsSubsequence(form.equals("%s") ? "C SELECT " + ROWS : "C COPY " + ROWS, "A c meanwhile");
    }

    @Test
    void aServerThatDoesNotReadHoldsACopyBack() {
        PRIMARY.execute("CREATE UNLOGGED TABLE big (t text)");
        Message row = copyData("x".repeat(100_000) + "\n");
        CompletableFuture<Void> sending;
        try (Client blocker = PRIMARY.connect().execute("BEGIN", "LOCK big")) {
            client.send(query("COPY big FROM STDIN; LISTEN c"));
            awaitEvent(client, "relation");
            sending = CompletableFuture.runAsync(() -> IntStream.range(0, ROWS).forEach(i -> client.send(row)));
            Wait.throughout(Duration.ofSeconds(1)).until(() -> !sending.isDone());
            blocker.execute("COMMIT");
        }
        sending.join();

        assertThat(client.send(COPY_DONE).untilReady(1)).containsExactly("G", "C COPY " + ROWS, "C LISTEN", "Z I");
        assertHears();
    }

    /** As libpq does it: the server ignores the first Sync. */
    @ParameterizedTest
    @CsvSource({"1, C COPY 1", "one, E 22P02"})
    void aCopyInTheExtendedProtocolLeavesTheSessionAbleToHear(String row, String outcome) {
        client.query("CREATE TEMP TABLE t (i int); LISTEN c");
        client.send(parse("", "COPY t FROM STDIN"), bind("", ""), execute(""), SYNC);
        assertThat(List.of(client.next(), client.next(), client.next())).containsExactly("1", "2", "G");

        assertThat(client.exchange(copyData(row + "\n"), COPY_DONE, SYNC)).containsExactly(outcome, "Z I");
        assertHears();
    }

    /** The COPY fails before it has read the Sync that it would have ignored, so that Sync is answered too. */
    @ParameterizedTest
    @ValueSource(strings = {"LISTEN c", "LISTEN c; LISTEN d", "SELECT 1; UNLISTEN d; LISTEN c"})
    void requestsBehindACopyThatFailsAtOnceGetTheirOwnAnswers(String sql) {
        Message[] requests = {
            query("CREATE TEMP VIEW v AS SELECT 1 AS i"),
            parse("", "COPY v FROM STDIN"),
            bind("", ""),
            execute(""),
            SYNC,
            COPY_DONE,
            SYNC,
            query(sql),
            query("UNLISTEN d")
        };
        try (WireClient stock = WireClient.login(PRIMARY.server().port(), PRIMARY.name())) {
            assertThat(client.exchange(requests))
                    .isEqualTo(stock.exchange(requests))
                    .contains("E 42809");
        }
        assertHears();
    }

    @Test
    void theBackendOfAClientThatPipelinesStopsReadingAndDiesEnds() {
        Message request = query("SELECT repeat('x', 1000000) -- " + " ".repeat(60_000));
        var sending = CompletableFuture.runAsync(() -> IntStream.range(0, 1000).forEach(i -> client.send(request)));
        awaitEvent(client, "ClientWrite");
        Wait.throughout(Duration.ofMillis(500)).until(() -> !sending.isDone());

        client.close();

        Wait.withinLimit().until(() -> activity(client, "state") == null);
    }

    @Test
    void aQueryInTheMidstOfACopyIsTheServersToRefuse() {
        client.query("CREATE TEMP TABLE t (i int)");
        client.send(query("COPY t FROM STDIN"), query("SELECT pg_listening_channels()"));

        assertThat(List.of(client.next(), client.next())).containsExactly("G", "E 08P01");
    }

    @ParameterizedTest
    @ValueSource(ints = {WireClient.PROTOCOL_3_0, WireClient.PROTOCOL_3_2})
    void aCancelRequestStopsAQueryAndUndoesItsListen(int protocol) {
        try (WireClient sleeper =
                new WireClient(GATEWAY.port()).start(protocol, PRIMARY.name()).authenticate()) {
            boolean newer = protocol == WireClient.PROTOCOL_3_2;
            boolean granted = newer && PRIMARY.server().major() >= 18;
            assertThat(sleeper.key()).hasSize(granted ? 36 : 8);
            assertThat(sleeper.welcome().get(0).type()).isEqualTo(newer && !granted ? 'v' : 'R');

            sleeper.send(query("LISTEN c; SELECT pg_sleep(80)"));
            awaitEvent(sleeper, "PgSleep");
            sleeper.cancel();

            assertThat(sleeper.untilReady(1)).containsExactly("C LISTEN", "T", "E 57014", "Z I");
            assertThat(sleeper.query("SELECT pg_listening_channels()")).containsExactly("T", "C SELECT 0", "Z I");
        }
    }

    @Test
    void maxMessageLimitsQueryTextButNotParameters() {
        String large = "x".repeat(1_000_000);
        assertThat(client.exchange(parse("", "SELECT length($1)"), bind("", "", large), execute(""), SYNC))
                .contains("D 1000000");
        assertThat(client.query(" ".repeat(64 * 1024 - 1))).containsExactly("I", "Z I");

        // The header is enough.
        client.sendBytes(Arrays.copyOf(query(" ".repeat(64 * 1024)).encode(), 5));
        assertThat(client.untilClosed())
                .singleElement()
                .satisfies(error -> assertThat(error.read().rest(UTF_8)).contains("FATAL", "54000", "--max-message"));
    }

    @Test
    void aStandbyIsReportedAsReadWriteOnlyOnRequest() {
        try (RunningGateway flagged = RunningGateway.onStandby(PRIMARY, "--report-read-write");
                WireClient direct = WireClient.login(Shared.standby().port(), PRIMARY.name());
                WireClient listener =
                        WireClient.login(flagged.port(), PRIMARY.name(), "default_transaction_read_only", "on");
                WireClient plain =
                        WireClient.login(GATEWAY.port(), PRIMARY.name(), "default_transaction_read_only", "on")) {
            assertThat(direct.welcome()).map(Wire::brief).contains("S in_hot_standby on");
            assertThat(plain.welcome()).map(Wire::brief).contains("S default_transaction_read_only on");
            assertThat(listener.welcome())
                    .map(Wire::brief)
                    .contains("S in_hot_standby off", "S default_transaction_read_only off");

            assertThat(listener.query("CREATE TABLE t ()")).containsExactly("E 25006", "Z I");
            assertThat(listener.query("LISTEN c")).containsExactly("C LISTEN", "Z I");
            PRIMARY.send("c", "hello");
            assertThat(listener.next()).isEqualTo("A c hello");
        }
    }

    private void assertHears() {
        PRIMARY.send("c", "hello");
        assertThat(client.next()).isEqualTo("A c hello");
    }

    private static void awaitEvent(WireClient session, String event) {
        Wait.withinLimit().until(() -> event.equals(activity(session, "wait_event")));
    }

    private static String activity(WireClient session, String column) {
        int pid = ByteBuffer.wrap(session.key()).getInt();
        return PRIMARY.query("SELECT " + column + " FROM pg_stat_activity WHERE pid = " + pid);
    }
}
