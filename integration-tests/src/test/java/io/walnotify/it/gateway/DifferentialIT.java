package io.walnotify.it.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Backend;
import io.walnotify.gateway.protocol.Message;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Sends the same random messages to a stock primary and through the gateway to a standby, and expects the same answers,
 * notifications included. Try others with {@code -Dwalnotify.seed=N} and {@code -Dwalnotify.scripts=N}.
 */
@Tag("postgres")
class DifferentialIT {
    private static final long SEED = Long.getLong("walnotify.seed", 1);
    private static final int SCRIPTS = Integer.getInteger("walnotify.scripts", 50);
    private static final int ROUNDS = 40;

    /** How many answers a pipeline gets depends on its errors, so these mark the end. They work in any state. */
    private static final List<Message> END = List.of(Wire.SYNC, Wire.close('S', "end"), Wire.SYNC);

    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.onStandby(PRIMARY);

    @AutoClose
    private static final WireClient STOCK = WireClient.login(PRIMARY.server().port(), PRIMARY.name());

    @AutoClose
    private static final WireClient PROXIED = WireClient.login(GATEWAY.port(), PRIMARY.name());

    @AutoClose
    private static final WireClient WITNESS = WireClient.login(GATEWAY.port(), PRIMARY.name());

    @AutoClose
    private static final Client WRITER = PRIMARY.connect();

    private final List<String> history = new ArrayList<>();
    private final Set<String> seen = new HashSet<>();

    @BeforeAll
    static void listen() {
        WITNESS.query("LISTEN witness");
    }

    @BeforeEach
    void reset() {
        compare(List.of(Wire.query("ROLLBACK"), Wire.query("DISCARD ALL")));
    }

    @Test
    void whatIsHeldOutlastsAChainOfTransactions() {
        compare(List.of(Wire.query("LISTEN a; BEGIN")));
        compare(List.of(Wire.query("COMMIT AND CHAIN")));
        notifyBothWays(0);
        compare(List.of(Wire.query("UNLISTEN a; LISTEN x; COMMIT AND CHAIN; LISTEN a; LISTEN b; COMMIT")));

        assertThat(seen).contains("A a 0", "A b 0");
    }

    @Test
    void aPipelinedSettingGovernsWhatIsParsedAfterIt() {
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
                            .toList());
        }
    }

    private void run(Random random) {
        RandomRequests requests = new RandomRequests(random);
        reset();
        for (int round = 0; round < ROUNDS; round++) {
            compare(requests.pipeline());
            if (random.nextInt(8) == 0) {
                notifyBothWays(round % 2);
                compare(List.of());
            }
            if (random.nextInt(4) == 0) {
                compare(List.of(Wire.query("SELECT pg_listening_channels()")));
            }
        }
    }

    /** Returns when both sessions have been handed the notifications, whether or not they may pass them on yet. */
    private void notifyBothWays(int payload) {
        history.add("notify every channel");
        WRITER.query(
                "SELECT pg_notify(c, ?), walnotify.notify(c, ?) FROM unnest(?) AS c",
                "" + payload,
                "" + payload,
                RandomRequests.CHANNELS.toArray(String[]::new));
        // The witness may be on another event loop. Once it has a second batch, every loop has taken the first.
        for (int i = 0; i < 2; i++) {
            WRITER.send("witness", "");
            assertThat(WITNESS.next()).startsWith("A witness");
        }
    }

    private void compare(List<Message> pipeline) {
        Message[] messages = Stream.concat(pipeline.stream(), END.stream()).toArray(Message[]::new);
        history.add(pipeline.stream().map(DifferentialIT::inFull).toList().toString());
        STOCK.send(messages);
        PROXIED.send(messages);
        List<String> expected = answers(STOCK);
        assertThat(answers(PROXIED)).as(() -> String.join("\n", history)).isEqualTo(expected);
    }

    private List<String> answers(WireClient client) {
        List<String> answers = new ArrayList<>();
        for (String types = ""; !types.endsWith("Z3Z"); ) {
            Message reply = client.read();
            types += reply.type();
            answers.add(inFull(reply));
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
