package io.walnotify.it.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** Two databases of one cluster share their LSNs, and by default the names of their topics. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock(Shared.JVM_STARTS)
class TwoDatabasesIT {
    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary();

    private final Database first = Database.installed(SERVER);
    private final Database second = Database.installed(SERVER);

    @Test
    void runIsRefusedTheOtherDatabasesOffset() {
        String prefix = RunProcess.nameOf(first);
        second.execute("SELECT pg_create_logical_replication_slot('" + RunProcess.nameOf(second) + "', 'pgoutput')");
        second.send("a", "second");
        try (Subscription topics = new Subscription(Shared.kafka(), prefix);
                RunProcess run = RunProcess.start(RunProcess.PROPERTIES, first, Shared.kafka(), Map.of())) {
            topics.await("-heartbeat", 1);
        }

        var shared = Map.of("topic.prefix", prefix, "slot.adopt", "true");
        Cli.finish(RunProcess.launch(
                                RunProcess.PROPERTIES, second, Shared.kafka().bootstrapServers(), shared)
                        .program())
                .assertFailed(1, "from another database", "another name or topic.prefix");

        var named = Map.of("topic.prefix", prefix, "slot.adopt", "true", "name", "second");
        try (Subscription topics = new Subscription(Shared.kafka(), prefix);
                RunProcess run = RunProcess.start(RunProcess.PROPERTIES, second, Shared.kafka(), named)) {
            assertThat(topics.valuesUntil("a", "second")).containsExactly("second");
        }
    }

    @Test
    void gatewaysHearOnlyTheirOwnDatabaseFromOneLogTopic() {
        Map<String, String> settings =
                Map.of("log.topic.enabled", "true", "topic.prefix", first.name(), "record.max.bytes", "16384");
        String[] options = {
            "--kafka=" + Shared.kafka().bootstrapServers(),
            "--kafka-topic=" + first.name() + "-log",
            "--history-size=1MB"
        };
        try (Deployment one = Deployment.atLeastOnce(first, settings);
                Deployment two =
                        new Deployment(one.worker(), second.name(), new Subscription(Shared.kafka(), first.name()))) {
            two.worker().deploy(two.name(), Deployment.config(Deployment.AT_LEAST_ONCE, second, settings));
            try (RunningGateway onFirst = RunningGateway.start(first.uri(), options);
                    RunningGateway onSecond = RunningGateway.start(second.uri(), options);
                    Resumer firsts = Resumer.listen(onFirst, "", "a");
                    Resumer seconds = Resumer.listen(onSecond, "", "a")) {
                String start = Resumer.position(onFirst);
                String send =
                        "DO $$BEGIN FOR i IN 1..200 LOOP PERFORM walnotify.notify('a', current_database() || ' ' || i"
                                + " || repeat(' ', i % 4 * 10000)); COMMIT; END LOOP; END$$";
                CompletableFuture<?> other = CompletableFuture.runAsync(() -> second.execute(send));
                first.execute(send);
                other.join();

                assertThat(firsts.payloads(200)).map(String::strip).isEqualTo(sentIn(first));
                assertThat(seconds.payloads(200)).map(String::strip).isEqualTo(sentIn(second));
                Resumer.assertRefused(onSecond, start, "another cluster or database");
                // The gateway has room for less than all of it, so this is read from the topic.
                try (Resumer resumer = Resumer.listen(onFirst, start, "a")) {
                    assertThat(resumer.payloads(200)).map(String::strip).isEqualTo(sentIn(first));
                }
            }
        }
    }

    @Test
    void oneGatewayReadsALogTopicForEachDatabaseAndHoldsItsHistoryToTheRules() {
        String role = second.newRole("");
        Map<String, String> settings = Map.of("log.topic.enabled", "true");
        try (Deployment one = Deployment.atLeastOnce(first, settings);
                Deployment two = Deployment.atLeastOnce(second, settings);
                RunningGateway gateway = RunningGateway.start(
                        first.uri(),
                        "--kafka=" + Shared.kafka().bootstrapServers(),
                        "--history-size=1MB",
                        "--kafka-topic=" + first.name() + "-log",
                        "--kafka-topic=" + second.name() + "=" + second.name() + "-log");
                Resumer firsts = Resumer.listen(gateway, "", "a");
                Client limited = gateway.withDatabase(second.name()).connectAs(role)) {
            String start = Resumer.position(gateway.withDatabase(second.name()));
            second.execute(
                    "SELECT walnotify.notify(channel, channel || i || repeat(' ', 20000)) FROM generate_series(1, 50) AS i, unnest('{a,b}'::text[]) AS channel",
                    "SELECT walnotify.protect_channels('b')");
            first.send("a", "first");
            assertThat(firsts.payloads(1)).containsExactly("first");

            limited.execute("SET walnotify.since = '" + start + "'", "SET walnotify.match = 'pattern'");
            Wait.withinLimit().untilAsserted(() -> {
                try (Client probe = gateway.withDatabase(second.name()).connectAs(role)) {
                    assertThat(probe.refusalOf("LISTEN b").state()).isEqualTo("42501");
                }
            });
            assertThat(limited.execute("LISTEN \"?\"").awaitPayloads(50))
                    .map(String::strip)
                    .isEqualTo(
                            IntStream.rangeClosed(1, 50).mapToObj(i -> "a" + i).toList());
        }
    }

    @Test
    void aPositionIsRefusedInTheOtherDatabaseUnlessItIsOfTheReleasedForm() {
        try (RunningGateway onFirst = RunningGateway.start(first.uri(), "--history=1h");
                RunningGateway onSecond = RunningGateway.start(second.uri(), "--history=1h");
                Receiver own = Receiver.durable(second, null);
                Receiver other = Receiver.of(first)) {
            String position = Resumer.position(onFirst);
            first.send("a", "1");

            Resumer.assertRefused(onSecond, position, "another cluster or database");
            try (Resumer released = Resumer.listen(onFirst, position.replaceFirst("(-[^-]*){2}$", ""), "a")) {
                assertThat(released.payloads(1)).containsExactly("1");
            }
            own.close();
            assertThatThrownBy(() -> Receiver.durable(second, other.start()))
                    .hasMessageContaining("from another database");
        }
    }

    private static List<String> sentIn(Database database) {
        return IntStream.rangeClosed(1, 200)
                .mapToObj(i -> database.name() + " " + i)
                .toList();
    }
}
