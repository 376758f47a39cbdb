package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;

/** No client can use up the heap. The one that asks too much is told so, and the others notice nothing. */
@Isolated("Listeners that read must keep up with the feed")
class MemoryIT {
    private static final String SEND =
            "SELECT count(walnotify.notify('%s', i || repeat('x', %d))) FROM generate_series(1, %d) i";

    @AutoClose
    private static final Database PRIMARY = Database.installed();

    private static final Exporter EXPORTER = new Exporter();

    /** The smallest heap that the manual allows, with every limit at its default. */
    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.startProcess(
            "-Xmx128m -XX:+UseG1GC -XX:TieredStopAtLevel=1",
            PRIMARY.on(Shared.standby()).uri(),
            List.of("--primary", PRIMARY.uri(), EXPORTER.option()));

    private final List<WireClient> clients = Collections.synchronizedList(new ArrayList<>());

    @AutoClose
    private final Client bystander = GATEWAY.connect().execute("LISTEN healthy");

    @AfterEach
    void theOthersGoOn() {
        try (Client newcomer = GATEWAY.connect().execute("LISTEN healthy")) {
            PRIMARY.send("healthy", "still here");
            assertThat(List.of(
                            bystander.awaitHeard(1).size(),
                            newcomer.awaitHeard(1).size()))
                    .containsOnly(1);
        }
        assertThat(EXPORTER.get("/health")).isEqualTo("200 ok");
        assertThat(GATEWAY.command().log()).doesNotContain("OutOf");
        clients.forEach(WireClient::close);
        Wait.withinLimit().until(() -> EXPORTER.scrape().get("walnotify_gateway_connection_memory_bytes") < 100_000);
        EXPORTER.await("walnotify_gateway_queued_bytes", 0);
    }

    /** The collector gives each of these notifications a whole megabyte. */
    @Test
    void listenersThatStopReadingEndAndTheFeedGoesOn() {
        List<WireClient> stopped = Stream.of("a", "b", "c").map(this::listen).toList();

        for (int round = 0; round < 15; round++) {
            Stream.of("a", "b", "c").forEach(channel -> PRIMARY.execute(SEND.formatted(channel, 530_000, 10)));
        }
        awaitFeed();

        stopped.forEach(client -> assertThat(lastWords(client)).isEqualTo("E 53000"));
    }

    @Test
    void connectionsWithTooManyChannelsTogetherAreTold() {
        List<String> outcomes =
                IntStream.range(0, 7).mapToObj(this::listenToMany).toList();

        assertThat(outcomes).containsOnly("Z I", "E 53200").startsWith("Z I").endsWith("E 53200");
    }

    @Test
    void ofManyLongestQueriesAtOnceEachIsAnsweredOrRefused() {
        assertThat(longQueries(1)).containsExactly("Z I");
        assertThat(longQueries(20)).hasSize(20).isSubsetOf("Z I", "E 53200");
    }

    @Test
    void theLimitsHoldTogether() {
        assertThat(listenToMany(0)).isEqualTo("Z I");
        List<WireClient> stopped =
                Stream.generate(() -> listen("large")).limit(60).toList();
        var sending = CompletableFuture.runAsync(
                () -> IntStream.range(0, 6).forEach(i -> PRIMARY.execute(SEND.formatted("large", 999_000, 10))));

        assertThat(longQueries(20)).hasSize(20).isSubsetOf("Z I", "E 53200");
        sending.join();
        awaitFeed();

        // There is no room to keep half a notification for each, so some have only their socket closed.
        assertThat(EXPORTER.scrape().get("walnotify_gateway_listeners")).isLessThanOrEqualTo(2);
        assertThat(stopped).anySatisfy(client -> assertThat(lastWords(client)).isEqualTo("E 53000"));
    }

    /** If each copied the channels, this would hold an event loop for far longer than a client waits. */
    @Test
    void theLongestQueryOfUnlistensIsAnsweredOnTheMostChannels() {
        try (RunningGateway larger = RunningGateway.startProcess(
                        "-Xmx384m -XX:TieredStopAtLevel=1", PRIMARY.uri(), List.of("--listen-only"));
                WireClient client = WireClient.login(larger.port(), PRIMARY.name())) {
            String listens =
                    IntStream.range(0, 100_000).mapToObj(i -> "LISTEN c" + i).collect(Collectors.joining(";"));
            assertThat(outcomeOf(client.send(Wire.query(listens)))).isEqualTo("Z I");

            assertThat(outcomeOf(client.send(Wire.query("UNLISTEN *;".repeat(100_000)))))
                    .isEqualTo("Z I");
        }
    }

    @Test
    void deallocatedStatementsTakeNoMemory() {
        WireClient client = connect();
        String block = "DO $$BEGIN " + "LISTEN c; ".repeat(1000) + "END$$";
        for (int i = 0; i < 200; i++) {
            assertThat(client.exchange(Wire.parse("s" + i, block), Wire.SYNC, Wire.query("DEALLOCATE s" + i)))
                    .containsExactly("1", "Z I", "C DEALLOCATE", "Z I");
        }

        assertThat(EXPORTER.scrape().get("walnotify_gateway_connection_memory_bytes"))
                .isLessThan(200_000);
    }

    private WireClient connect() {
        WireClient client = WireClient.login(GATEWAY.port(), PRIMARY.name());
        clients.add(client);
        return client;
    }

    private WireClient listen(String channel) {
        WireClient client = connect();
        assertThat(client.query("LISTEN " + channel)).containsExactly("C LISTEN", "Z I");
        return client;
    }

    /** Listens to 100,000 channels on a new connection, and gives the last answer. */
    private String listenToMany(int connection) {
        WireClient client = connect();
        String outcome = "Z I";
        for (int part = 0; part < 100 && outcome.equals("Z I"); part++) {
            String listen = "LISTEN c%d_%d_".formatted(connection, part);
            outcome = outcomeOf(client.send(Wire.query(
                    IntStream.range(0, 1000).mapToObj(i -> listen + i).collect(Collectors.joining(";")))));
        }
        return outcome;
    }

    private List<String> longQueries(int count) {
        byte[] query = Wire.query(" ".repeat((16 << 20) - 1)).encode();
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            return Stream.generate(this::connect).limit(count).toList().stream()
                    .map(client -> CompletableFuture.supplyAsync(() -> outcomeOf(client.sendBytes(query)), threads))
                    .toList()
                    .stream()
                    .map(CompletableFuture::join)
                    .toList();
        } finally {
            threads.shutdown();
        }
    }

    private static String outcomeOf(WireClient client) {
        return Stream.generate(client::next)
                .filter(reply -> reply.matches("[ZE] .*"))
                .findFirst()
                .orElseThrow();
    }

    /** The first message that is not a notification. */
    private static String lastWords(WireClient client) {
        try {
            return Stream.generate(client::read)
                    .filter(message -> message.type() != 'A')
                    .map(Wire::brief)
                    .findFirst()
                    .orElseThrow();
        } catch (UncheckedIOException e) {
            return "closed";
        }
    }

    private void awaitFeed() {
        PRIMARY.send("healthy", "after the rest");
        bystander.awaitHeard(1);
    }
}
