package io.walnotify.it.subscriptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Ticks;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.gateway.Certificates;
import io.walnotify.it.stock.LibrariesIT;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import io.walnotify.sandbox.Tuning;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** Whichever way a subscription's connection ends under traffic, nothing is skipped, and only so much is repeated. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("ReceiptsIT")
class ReceiptsIT {
    private static final String NAME = Subscribed.as("one");

    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);
    private final List<Integer> heard = new ArrayList<>();

    @ParameterizedTest
    @CsvSource({"walnotify.notify, wal", "pg_notify, both", "pg_notify, stock"})
    void aDrainRepeatsNothing(String function, String hear) {
        RunningGateway old = gateway("--hear", hear, "--drain=4s");
        Client first = old.connect(NAME).execute("LISTEN c");
        Exporter health = new Exporter();
        try (Ticks ticks = new Ticks(() -> database, function, "c");
                RunningGateway next = gateway("--hear", hear, health.option())) {
            health.awaitHealth("200 ok");
            CompletableFuture<?> stopped = CompletableFuture.runAsync(old::close, task -> new Thread(task).start());
            try (first) {
                assertThat(catchThrowableOfType(Client.Refused.class, () -> hearUpTo(first, Integer.MAX_VALUE))
                                .state())
                        .isEqualTo("57P01");
            }
            ticks.awaitMore(5);

            assertThat(resumeOn(next, ticks)).isZero();
            stopped.join();
        }
    }

    /** libpq closes its socket as soon as it has the error, and would leave the end of TLS unread. */
    @Tag("clients")
    @Test
    void norDoesItOverTls() {
        RunningGateway old =
                gateway(Certificates.options(new Certificates().issue("gateway", "127.0.0.1"), "--drain=4s"));
        try (RunningGateway next = gateway()) {
            Program client =
                    LibrariesIT.start("/usr/bin/python3", "dead_link.py", old.uri() + "?sslmode=require&" + NAME);
            Wait.withinLimit().until(() -> client.stderr().contains("listening"));
            try (Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
                ticks.awaitMore(5);
                old.close();
                Cli.finish(client).out().lines().map(Integer::valueOf).forEach(heard::add);

                assertThat(heard).isNotEmpty();
                assertThat(resumeOn(next, ticks)).isZero();
            }
        }
    }

    /** That gateway has to do without epoll, as on another system than Linux. */
    @Test
    void afterAKillOnlyWhatWasNotStoredIsRepeated() {
        RunningGateway killed = RunningGateway.startProcess(
                "-Dio.netty.transport.noNative=true " + String.join(" ", Tuning.SHORT_LIVED.jvmOptions()),
                database.uri(),
                List.of("--history=1h"));
        try (RunningGateway next = gateway();
                Client first = killed.connect(NAME).execute("LISTEN c");
                Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
            int received = awaitReceived(first, ticks);
            killed.kill();
            catchThrowableOfType(Client.Refused.class, () -> hearUpTo(first, Integer.MAX_VALUE));

            resumeOn(next, ticks);
            assertThat(heard).containsOnlyOnce(received);
        }
    }

    @Test
    void afterAClientHasClosedOnlyTheLastMomentsAreRepeated() {
        try (RunningGateway gateway = gateway();
                Client first = gateway.connect(NAME).execute("LISTEN c")) {
            database.send("c", "0");
            hearUpTo(first, 0);
            awaitStored(first);
            first.close();

            try (Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
                assertThat(resumeOn(gateway, ticks)).isZero();
            }
        }
    }

    /** pgjdbc reads a notification while it waits for an answer, and drops it if the connection fails. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatAClientHasReadWhileItWaitsInVainForAnAnswerIsNotSkipped(boolean inTransaction) {
        try (RunningGateway gateway = gateway();
                Client first = gateway.connect(NAME, "socketTimeout=5").execute("LISTEN c");
                Client witness = gateway.connect().execute("LISTEN c")) {
            database.send("c", "unhandled");
            witness.awaitPayloads(1);
            if (inTransaction) {
                first.execute("BEGIN");
            }
            assertThat(first.refusalOf("SELECT pg_sleep(10)").state()).isEqualTo("08006");
            Subscribed.awaitAway(database, "one");
            database.send("c", "later");

            try (Client next = gateway.connect(NAME).execute("LISTEN c")) {
                assertThat(next.awaitPayloads(1)).startsWith("unhandled");
            }
        }
    }

    /** The proxy's socket goes on acknowledging, and so the stored place passes what the client has heard. */
    @ParameterizedTest
    @ValueSource(strings = {"still open", "reset"})
    void whatABalancerHasSwallowedIsNotSkipped(String link) throws IOException {
        // The next one starts first, so that its history has the channel's first place.
        try (RunningGateway next = gateway();
                RunningGateway gateway = gateway();
                TcpProxy balancer = new TcpProxy(gateway.port());
                Client first = gateway.through(balancer).connect(NAME).execute("LISTEN c");
                Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
            hearUpTo(first, ticks.awaitMore(5));
            balancer.dropTraffic();
            ticks.awaitMore(5);
            awaitStored(null);
            if (link.equals("reset")) {
                balancer.resetConnections();
                Subscribed.awaitAway(database, "one");
            }

            resumeOn(next, ticks);
        }
    }

    @Test
    void aRequestProvesWhatCameBeforeThePreviousAnswer() throws IOException {
        try (RunningGateway gateway = gateway();
                TcpProxy balancer = new TcpProxy(gateway.port());
                Client first = gateway.through(balancer).connect(NAME).execute("LISTEN c");
                Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
            int proven = ticks.awaitMore(5);
            hearUpTo(first, proven);
            first.execute("SELECT 1");
            hearUpTo(first, ticks.awaitMore(10));
            first.execute("SELECT 1");
            balancer.dropTraffic();
            ticks.awaitMore(5);

            resumeOn(gateway, ticks);
            assertThat(heard).containsOnlyOnce(proven);
        }
    }

    /** The client's own system drops every packet from then on, as a cut cable does. */
    @Tag("clients")
    @Test
    void withoutABalancerADeadLinkRepeatsOnlyWhatWasNotAcknowledged() {
        try (RunningGateway gateway = gateway()) {
            Program client = LibrariesIT.start("/usr/bin/python3", "dead_link.py", gateway.uri() + "?" + NAME);
            Wait.withinLimit().until(() -> client.stderr().contains("listening"));
            try (Ticks ticks = new Ticks(() -> database, "walnotify.notify", "c")) {
                int received = ticks.awaitMore(5);
                awaitStored(null);
                client.interrupt();
                Wait.withinLimit().until(() -> client.stderr().contains("cut"));
                client.stdout().lines().map(Integer::valueOf).forEach(heard::add);
                ticks.awaitMore(3 * Ticks.A_SECOND);

                resumeOn(gateway, ticks);
                assertThat(heard).containsOnlyOnce(received);
            } finally {
                client.kill();
            }
        }
    }

    /** Returns a tick that the client has heard, and that the stored place has passed. */
    private int awaitReceived(Client client, Ticks ticks) {
        int tick = ticks.awaitMore(5);
        hearUpTo(client, tick);
        awaitStored(client);
        return tick;
    }

    /** Waits until the stored place is past all that has committed so far. A client that is given goes on reading. */
    private void awaitStored(Client client) {
        String now = database.query("SELECT lpad(to_hex((pg_current_wal_lsn() - '0/0')::bigint), 16, '0')");
        Wait.withinLimit().until(() -> {
            if (client != null) {
                take(client);
            }
            return "t".equals(database.query("""
                    SELECT substr(coalesce(p.place, h.place), 3, 16) COLLATE "C" >= '%s' FROM walnotify_subscriptions.places AS p
                    JOIN walnotify_subscriptions.names USING (role, name) LEFT JOIN walnotify_subscriptions.holders AS h ON id = holder""".formatted(now)));
        });
    }

    /** Checks that nothing has been skipped, and returns how many were repeated. */
    private int resumeOn(RunningGateway gateway, Ticks ticks) {
        try (Client client = gateway.connect(NAME)) {
            assertThat(client.warningsOf("LISTEN c")).noneMatch(warning -> warning.contains("may have missed"));
            int last = ticks.awaitMore(2);
            hearUpTo(client, last);
            assertThat(heard.stream().distinct().filter(tick -> tick > 0 && tick <= last))
                    .containsExactlyElementsOf(ticks.upTo(last));
            return heard.size() - Set.copyOf(heard).size();
        }
    }

    private void hearUpTo(Client client, int tick) {
        Wait.withinLimit()
                .pollInterval(Duration.ofMillis(5))
                .until(() -> take(client).contains(tick));
    }

    private List<Integer> take(Client client) {
        client.heard().stream()
                .map(PGNotification::getParameter)
                .map(Integer::valueOf)
                .forEach(heard::add);
        return heard;
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.start(
                database.uri(),
                Stream.concat(Stream.of("--history=1h"), Stream.of(options)).toArray(String[]::new));
    }
}
