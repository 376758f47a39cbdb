package io.walnotify.gateway.proxy;

import static io.walnotify.gateway.net.EmbeddedPair.query;
import static io.walnotify.gateway.protocol.Backend.commandComplete;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.walnotify.gateway.net.Cancellations;
import io.walnotify.gateway.net.ConnectionMemory;
import io.walnotify.gateway.net.EmbeddedPair;
import io.walnotify.gateway.net.ScriptedHub;
import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.BackendMessage;
import io.walnotify.gateway.protocol.Encoding;
import io.walnotify.gateway.protocol.Frontend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.gateway.protocol.TransactionStatus;
import io.walnotify.gateway.sql.ListenSettings;
import io.walnotify.hub.Hear;
import io.walnotify.hub.source.SourceEvent;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The test plays a standby. */
class ProxySessionTest {
    private static final Message IDLE = TransactionStatus.IDLE.toReadyForQuery();
    private static final Message IN_TRANSACTION = TransactionStatus.IN_TRANSACTION.toReadyForQuery();
    private static final Message SYNC = Message.of('S').build();

    private final ScriptedHub feed = new ScriptedHub();
    private final Cancellations cancellations = new Cancellations();

    @AutoClose
    private final EmbeddedPair sockets = new EmbeddedPair(own -> {
        feed.setEventLoop(own.client::runPendingTasks);
        own.pair.parameters().observe((BackendMessage.ParameterStatus)
                BackendMessage.decode(Backend.parameterStatus("in_hot_standby", "on")));
        return new ProxySession(
                own.pair,
                feed.hub,
                new ProxyOptions(
                        16 << 20,
                        Hear.WAL,
                        new SessionBackend.Own(),
                        new NotifyRoute.Server(),
                        Set::of,
                        cancellations,
                        InstantSource.system()),
                "role",
                ListenSettings.DEFAULT);
    });

    @Test
    void listenGoesOutAsUnlistenAndComesBackAsListen() {
        assertThat(sockets.clientSends(query("LISTEN a"))).containsExactly("Q UNLISTEN a");
        assertThat(sockets.serverSends(commandComplete("UNLISTEN"), IDLE)).containsExactly("C LISTEN", "Z I");

        feed.append("a", "hello");
        assertThat(sockets.toClient()).containsExactly("A a hello");
    }

    @Test
    void aListenIsInForceFromWhenTheServerCouldHaveCommittedIt() {
        sockets.clientSends(query("BEGIN; LISTEN a; COMMIT; SELECT pg_sleep(2)"));
        feed.append("a", "during the sleep");

        assertThat(sockets.serverSends(
                        commandComplete("BEGIN"),
                        commandComplete("UNLISTEN"),
                        commandComplete("COMMIT"),
                        commandComplete("SELECT 1"),
                        IDLE))
                .endsWith("C SELECT 1", "A a during the sleep", "Z I");
    }

    @Test
    void soIsAPreparedOne() {
        sockets.clientSends(
                Frontend.runAs("s", "LISTEN a".getBytes(UTF_8)).subList(1, 4).toArray(Message[]::new));
        sockets.clientSends(SYNC);
        feed.append("a", "early");
        IntStream.range(0, 6).forEach(i -> feed.append("other", "x".repeat(1 << 20)));

        assertThat(sockets.serverSends(
                        Message.of('1').build(), Message.of('2').build(), commandComplete("UNLISTEN"), IDLE))
                .containsExactly("1", "2", "C LISTEN", "A a early", "Z I");
    }

    @Test
    void deliveryGoesOnByItselfOnceAFullSocketHasTakenALongNotification() {
        sockets.clientSends(query("LISTEN a"));
        sockets.serverSends(commandComplete("UNLISTEN"), IDLE);
        sockets.client.setFull(true);
        feed.append("a", "x".repeat(200_000));
        feed.append("a", "next");
        assertThat(sockets.toClient()).isEmpty();

        sockets.client.setFull(false);

        assertThat(sockets.toClient()).hasSize(2).endsWith("A a next");
    }

    @Test
    void anErrorUndoesTheListenBeforeIt() {
        sockets.clientSends(query("LISTEN a; SELECT 1/0"));
        feed.append("a", "unheard");

        assertThat(sockets.serverSends(commandComplete("UNLISTEN"), error("22012"), IDLE))
                .containsExactly("C LISTEN", "E ERROR 22012", "Z I");
        assertThat(feed.listeners()).isZero();
    }

    @Test
    void notificationsWaitForTheEndOfATransaction() {
        sockets.clientSends(query("LISTEN a"), query("BEGIN"));
        sockets.serverSends(commandComplete("UNLISTEN"), IDLE, commandComplete("BEGIN"), IN_TRANSACTION);
        feed.append("a", "held");
        assertThat(sockets.toClient()).isEmpty();

        sockets.clientSends(query("COMMIT"));
        assertThat(sockets.serverSends(commandComplete("COMMIT"), IDLE)).containsExactly("C COMMIT", "A a held", "Z I");
    }

    @Test
    void whileTheFeedIsDownAListenWaitsAndSaysWhy() {
        feed.dispatch(new SourceEvent.Unavailable("It was cut."));

        assertThat(sockets.clientSends(query("LISTEN a"))).isEmpty();
        sockets.pass(Duration.ofSeconds(1));
        assertThat(sockets.toClient()).singleElement().asString().contains("WARNING", "It was cut.");

        feed.dispatch(ScriptedHub.READY);
        sockets.pass(Duration.ofSeconds(1));
        assertThat(sockets.toServer()).containsExactly("Q UNLISTEN a");
    }

    @Test
    void theServerIsMadeToFailAListenThatIsCancelled() {
        feed.dispatch(new SourceEvent.Unavailable("It was cut."));
        sockets.clientSends(query("LISTEN a"));

        cancellations.cancel(sockets.pair.parameters().cancelKey());

        assertThat(sockets.toServer()).singleElement().asString().startsWith("Q CLOSE");
        assertThat(sockets.serverSends(error("34000"), IDLE)).containsExactly("E ERROR 57014", "Z I");
    }

    @Test
    void aBindNeverWaitsForTheAnswerToALoneParse() {
        List<Message> run = Frontend.runAs("s", "SELECT count(*) FROM pg_listening_channels()".getBytes(UTF_8));

        assertThat(sockets.clientSends(run.get(1), run.get(2), run.get(3), SYNC))
                .endsWith("E s", "S");
    }

    @Test
    void aServerThatLeavesTheGatewaysOwnQueryUnansweredEndsTheListener() {
        sockets.clientSends(query("LISTEN a"));
        sockets.serverSends(commandComplete("UNLISTEN"), Backend.parameterStatus("in_hot_standby", "off"), IDLE);
        feed.append("a", "not held behind that query");
        assertThat(sockets.toClient()).containsExactly("A a not held behind that query");

        sockets.pass(BackgroundQueries.TIMEOUT);

        assertThat(sockets.toClient()).containsExactly("E FATAL 08006");
    }

    @Test
    void afterAPromotionTheServerIsGivenTheChannelsUnseenByTheClient() {
        sockets.clientSends(query("LISTEN a"));
        sockets.serverSends(commandComplete("UNLISTEN"), Backend.parameterStatus("in_hot_standby", "off"), IDLE);
        assertThat(sockets.toServer())
                .contains("P walnotify gateway LISTEN \"a\"")
                .endsWith("S");

        Message closed = Message.of('3').build();
        assertThat(sockets.serverSends(
                        closed,
                        Message.of('1').build(),
                        Message.of('2').build(),
                        commandComplete("LISTEN"),
                        closed,
                        closed,
                        IDLE))
                .singleElement()
                .asString()
                .contains("WARNING", "the server was promoted");
    }

    @Test
    void aDeepPipelineWaitsForAnswers() {
        Message[] syncs = Collections.nCopies(1500, SYNC).toArray(Message[]::new);
        assertThat(sockets.clientSends(syncs)).hasSize(1025).endsWith("S", "H");

        sockets.serverSends(Collections.nCopies(1024, IDLE).toArray(Message[]::new));
        assertThat(sockets.toServer()).hasSize(1500 - 1024);
    }

    @ParameterizedTest
    @ValueSource(strings = {"SELECT 1 /* a query of 7 MB */;", "LISTEN a;"})
    void aQueryThatNeedsMoreMemoryThanIsLeftEndsItsConnectionWithTheCause(String statement) {
        int repeats = statement.startsWith("LISTEN") ? 50_000 : 7_000_000 / statement.length();

        assertThat(sockets.clientSends(query(statement.repeat(repeats)))).isEmpty();
        IntStream.range(0, 100).forEach(i -> sockets.pass(Duration.ofMillis(100)));
        assertThat(sockets.toClient()).containsExactly("E FATAL 53200");
        assertThat(sockets.budgets.heap().used()).isLessThan(10_000);
    }

    @Test
    void aLongQueryWaitsForMemoryThatAnotherConnectionGivesBack() {
        EmbeddedChannel other = new EmbeddedChannel();
        new ConnectionMemory(other, sockets.budgets).reserve(5 << 20);
        assertThat(sockets.clientSends(query("LISTEN a;".repeat(5000)))).isEmpty();

        other.close();
        sockets.pass(Duration.ofMillis(100));

        assertThat(sockets.toServer()).singleElement().asString().startsWith("Q UNLISTEN a;");
    }

    @Test
    void whileManySocketsAreFullLittleIsBufferedForEach() {
        sockets.clientSends(query("LISTEN a"));
        sockets.serverSends(commandComplete("UNLISTEN"), IDLE);
        Runnable release = sockets.holdBuffers(3 << 20);
        sockets.client.setFull(true);
        IntStream.range(0, 1000).forEach(i -> feed.append("a", "x".repeat(100)));
        assertThat(sockets.toClient()).isEmpty();
        assertThat(sockets.budgets.buffers().used()).isLessThan((3 << 20) + 10_000);

        sockets.client.setFull(false);
        assertThat(sockets.toClient()).hasSize(1000);
        release.run();
    }

    private static Message error(String sqlState) {
        return Backend.error("ERROR", sqlState, "no", Encoding.UTF8);
    }
}
