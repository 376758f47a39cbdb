package io.walnotify.it.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Sends the same random messages to a stock primary and through the gateway to a standby, and expects the same answers,
 * notifications included. It does so for the WAL, for {@code --hear stock --forward-notify}, for the defaults, and, once the
 * module is built, for a primary that captures. Try other messages with
 * {@code -Dwalnotify.seed=N} and {@code -Dwalnotify.scripts=N}.
 */
@Tag("postgres")
@ParameterizedClass
@MethodSource("setUps")
class DifferentialIT {
    private static final long SEED = Long.getLong("walnotify.seed", 1);
    private static final int SCRIPTS = Integer.getInteger("walnotify.scripts", 50);
    private static final int ROUNDS = 40;

    /** How many answers a pipeline gets depends on its errors, so these mark the end. They work in any state. */
    private static final List<Message> END = List.of(Wire.SYNC, Wire.close('S', "end"), Wire.SYNC);

    enum SetUp {
        WAL,
        STOCK,
        /** The session and the listener on the primary connect straight to it. */
        CAPTURE_BOTH,
        /** They connect through a gateway in front of the primary. */
        CAPTURE_WAL,
        /** The session connects through a gateway without options, in front of the primary. */
        DEFAULTS;

        boolean captures() {
            return this == CAPTURE_BOTH || this == CAPTURE_WAL;
        }

        /** Whether a session hears its own notifications before its commit is answered. */
        boolean hearsOwn() {
            return this == STOCK || this == CAPTURE_BOTH || this == DEFAULTS;
        }
    }

    /** A session in a database of its own, with a writer and a listener on the primary. */
    private record Side(WireClient session, Client writer, int writersPid, WireClient onPrimary)
            implements AutoCloseable {
        static Side of(Database database, int port, int primaryPort) {
            WireClient onPrimary = WireClient.login(primaryPort, database.name());
            onPrimary.query("LISTEN " + RandomRequests.OWN_CHANNEL);
            Client writer = database.connect();
            return new Side(WireClient.login(port, database.name()), writer, writer.pid(), onPrimary);
        }

        @Override
        public void close() {
            session.close();
            writer.close();
            onPrimary.close();
        }
    }

    private static Postgres withModule;
    private static RunningGateway gateway;
    private static Side stock;
    private static Side proxied;
    private static WireClient witness;
    private static Client keeper;

    @Parameter
    private SetUp setUp;

    private final List<String> history = new ArrayList<>();
    private final Set<String> seen = new HashSet<>();

    static Stream<SetUp> setUps() {
        return Stream.of(SetUp.values()).filter(each -> !each.captures() || Sandbox.hasModule(Sandbox.defaultMajor()));
    }

    @BeforeParameterizedClassInvocation
    static void connect(SetUp setUp) {
        withModule = setUp.captures() ? Shared.primaryWithModule(Map.of()) : null;
        Database database = setUp.captures()
                ? Database.capturing(withModule, setUp == SetUp.CAPTURE_WAL ? "wal" : "both")
                : Database.installed();
        gateway = switch (setUp) {
            case WAL -> RunningGateway.onStandby(database);
            case STOCK -> RunningGateway.onStandby(database, "--hear", "stock", "--forward-notify");
            case DEFAULTS -> RunningGateway.start(database.uri(), RunningGateway.DEFAULT_HEARING);
            case CAPTURE_BOTH, CAPTURE_WAL -> RunningGateway.start(database.uri());
        };
        int direct = database.server().port();
        stock = Side.of(
                Database.empty(Shared.primary(), "UTF8"),
                Shared.primary().port(),
                Shared.primary().port());
        proxied = Side.of(
                database,
                setUp == SetUp.CAPTURE_BOTH ? direct : gateway.port(),
                setUp == SetUp.CAPTURE_WAL ? gateway.port() : direct);
        witness = WireClient.login(gateway.port(), database.name());
        witness.query("LISTEN witness");
        // A stock session that adds a channel hears it from the start of its transaction. The shared connection can do
        // that only for a channel which it already listens to.
        keeper = gateway.connect();
        RandomRequests.CHANNELS.forEach(channel -> keeper.execute("LISTEN \"" + channel.replace("\"", "\"\"") + '"'));
    }

    @AfterParameterizedClassInvocation
    static void disconnect() {
        stock.close();
        proxied.close();
        witness.close();
        keeper.close();
        gateway.close();
        if (withModule != null) {
            withModule.close();
        }
    }

    @BeforeEach
    void reset() {
        compare(List.of(Wire.query("ROLLBACK"), Wire.query("DISCARD ALL")));
    }

    @Test
    void whatIsHeldOutlastsAChainOfTransactions() {
        compare(List.of(Wire.query("LISTEN a; BEGIN")));
        compare(List.of(Wire.query("COMMIT AND CHAIN")));
        notifyBothSides(0);
        compare(List.of(Wire.query("UNLISTEN a; LISTEN x; COMMIT AND CHAIN; LISTEN a; LISTEN b; COMMIT")));
        assertThat(seen).contains("A a 0", "A b 0");
    }

    @Test
    void aPipelinedSettingGovernsWhatIsParsedAfterIt() {
        assumeTrue(Shared.primary().major() < 19, "From 19, strings always conform to the standard");
        compare(List.of(
                Wire.query("SET client_encoding = LATIN1; SET standard_conforming_strings = off"),
                Wire.parse("", "LISTEN é"),
                Wire.bind("", ""),
                Wire.execute(""),
                Wire.SYNC,
                Wire.query("LISTEN a; SELECT '\\'; LISTEN b; --', pg_listening_channels()")));
        assertThat(seen).contains("N 22P06", "D '; LISTEN b; --");
    }

    @Test
    void theGatewayAnswersAsAStockPrimaryDoes() {
        assumeTrue(Shared.primary().major() < 19, "From 19, the server lists its channels in no particular order");
        for (long seed = SEED; seed < SEED + SCRIPTS; seed++) {
            history.clear();
            history.add("-Dwalnotify.seed=" + seed + " -Dwalnotify.scripts=1");
            run(new Random(new SplittableRandom(seed).nextLong()));
        }
        if (SCRIPTS >= 50) {
            assertThat(seen)
                    .as("the scripts reach what they are meant to")
                    .contains("C LISTEN", "C UNLISTEN", "C DO", "C DISCARD ALL", "C RELEASE", "Z T", "Z E", "s", "I")
                    .contains("E 42601", "E 25P02", "E 3B001", "N 42622", "D a")
                    .containsAll(RandomRequests.CHANNELS.stream()
                            .map(channel -> "A " + channel + " 0")
                            .toList())
                    .containsAll(setUp == SetUp.WAL ? List.of() : List.of("C NOTIFY", "E 22023"))
                    .containsAll(setUp.hearsOwn() ? List.of("A own ", "A own 1", "A own it's") : List.of());
        }
    }

    private void run(Random random) {
        RandomRequests requests = new RandomRequests(random, setUp != SetUp.WAL);
        reset();
        for (int round = 0; round < ROUNDS; round++) {
            if (setUp.hearsOwn() && round % 10 == 0) {
                awaitFeed();
                compare(List.of(Wire.query("LISTEN " + RandomRequests.OWN_CHANNEL)));
            }
            compare(requests.pipeline());
            if (random.nextInt(8) == 0) {
                notifyBothSides(round % 2);
                compare(List.of());
            }
            if (random.nextInt(4) == 0) {
                compare(List.of(Wire.query("SELECT pg_listening_channels()")));
            }
        }
        awaitFeed();
        assertThat(proxied.onPrimary().query(""))
                .as(() -> String.join("\n", history))
                .isEqualTo(stock.onPrimary().query(""));
    }

    /** Returns when both sessions have been handed the notifications, whether or not they may pass them on yet. */
    private void notifyBothSides(int payload) {
        history.add("notify every channel");
        String[] channels = RandomRequests.CHANNELS.toArray(String[]::new);
        stock.writer().query("SELECT pg_notify(c, ?) FROM unnest(?) AS c", "" + payload, channels);
        proxied.writer().query("SELECT " + notifyFunction() + "(c, ?) FROM unnest(?) AS c", "" + payload, channels);
        awaitFeed();
    }

    /** The witness may be on another event loop. Once it has a second batch, every loop has taken the first. */
    private void awaitFeed() {
        for (int i = 0; i < 2; i++) {
            proxied.writer().query("SELECT " + notifyFunction() + "('witness', '')");
            assertThat(witness.next()).startsWith("A witness");
        }
    }

    private String notifyFunction() {
        return setUp == SetUp.WAL ? "walnotify.notify" : "pg_notify";
    }

    private void compare(List<Message> pipeline) {
        Message[] messages = Stream.concat(pipeline.stream(), END.stream()).toArray(Message[]::new);
        history.add(pipeline.stream().map(DifferentialIT::inFull).toList().toString());
        stock.session().send(messages);
        proxied.session().send(messages);
        List<String> expected = answers(stock);
        assertThat(answers(proxied)).as(() -> String.join("\n", history)).isEqualTo(expected);
    }

    private List<String> answers(Side side) {
        List<String> answers = new ArrayList<>();
        Map<Integer, String> senders = Map.of(
                side.writersPid(),
                "the writer",
                ByteBuffer.wrap(side.session().key()).getInt(),
                "itself");
        for (String types = ""; !types.endsWith("Z3Z"); ) {
            Message reply = side.session().read();
            types += reply.type();
            answers.add(
                    reply.type() == 'A'
                            ? inFull(reply.splice(0, 4, new byte[0])) + " from "
                                    + senders.get(reply.read().int32())
                            : inFull(reply));
            seen.add(Wire.brief(reply));
            assertThat(inFull(reply)).as(() -> String.join("\n", history)).doesNotStartWith("E [FATAL");
        }
        return answers;
    }

    /** Every byte, except that a report is its severity, SQLSTATE, message and position. */
    private static String inFull(Message message) {
        boolean report = "EN".indexOf(message.type()) >= 0 && message.read().int8() == 'S';
        return message.type() + " "
                + (report
                        ? Stream.of('V', 'C', 'M', 'P')
                                .map(code -> Backend.field(message, code))
                                .toList()
                        : message.read().rest(ISO_8859_1).replace('\0', '|'));
    }
}
