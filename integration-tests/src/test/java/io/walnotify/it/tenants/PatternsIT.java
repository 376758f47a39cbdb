package io.walnotify.it.tenants;

import static io.walnotify.it.fixture.RunningGateway.DEFAULT_HEARING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.postgresql.PGNotification;

/** LISTEN by a pattern. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("PatternsIT")
class PatternsIT {
    private static final String PATTERNS = "SET walnotify.match = 'pattern'";

    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    private final Database database = Database.installed(PRIMARY);

    @Test
    void whatMatchesSeveralNamesArrivesOnceUnderItsOwnChannel() {
        String longChannel = "user_" + "x".repeat(100);
        try (RunningGateway gateway = RunningGateway.start(database.uri());
                Client exact = gateway.connect().execute("LISTEN \"user_*\"");
                Client client = gateway.connect()
                        .execute(PATTERNS, "LISTEN \"user_*\"", "LISTEN \"*_?\"", "LISTEN user_1", "LISTEN \"a\\*\"")) {
            database.execute(
                    "SELECT walnotify.notify(c, c) FROM unnest('{user_1,other,ab,a*,team_2,user_*}'::text[]) AS c",
                    "SELECT walnotify.publish('" + longChannel + "', 'long')");
            assertThat(client.awaitHeard(5))
                    .extracting(PGNotification::getName)
                    .containsExactly("user_1", "a*", "team_2", "user_*", longChannel);
            assertThat(exact.awaitPayloads(1)).containsExactly("user_*");

            client.execute("RESET walnotify.match", "UNLISTEN \"user_*\"");
            assertThat(client.query("SELECT string_agg(c, ' ') FROM pg_listening_channels() AS c"))
                    .isEqualTo("*_? user_1 a\\*");
            database.execute("SELECT walnotify.notify('user_22', 'dropped'), walnotify.notify('user_2', 'kept')");
            assertThat(client.awaitPayloads(1)).containsExactly("kept");
        }
    }

    @Test
    void aPatternResumesAndItsEnvelopesArriveUnderIt() {
        try (RunningGateway gateway = RunningGateway.start(database.uri(), "--history=1h")) {
            String start = Resumer.position(gateway);
            database.send("user_1", "1");
            database.send("other", "no");
            try (Client client = gateway.connect(
                            "options=-c%20walnotify.match=pattern%20-c%20walnotify.payload=envelope")
                    .execute(
                            "SET walnotify.since = '" + start + "'",
                            "LISTEN \"user_*\"",
                            "LISTEN user_1",
                            "LISTEN \"u*\"")) {
                database.send("user_2", "2");
                assertThat(client.awaitHeard(2))
                        .extracting(
                                PGNotification::getName,
                                heard -> Subscription.json(heard.getParameter())
                                        .get("channel")
                                        .asText())
                        .startsWith(tuple("user_*", "user_1"))
                        .hasSize(2);
            }
        }
    }

    @Test
    void oneThatCannotBeServedIsRefusedWithItsCause() {
        try (RunningGateway both = RunningGateway.start(database.uri(), DEFAULT_HEARING);
                RunningGateway wal = RunningGateway.start(database.uri());
                Client client = both.connect().execute(PATTERNS, "LISTEN plain");
                Client greedy = wal.connect("preferQueryMode=simple").execute(PATTERNS)) {
            assertThat(client.refusalOf("LISTEN \"a*\""))
                    .hasMessageContainingAll("walnotify.capture", "--hear wal")
                    .extracting("state")
                    .isEqualTo("0A000");
            assertThat(client.execute("SET walnotify.match = 'regex'").refusalOf("LISTEN a"))
                    .hasMessageContaining("exact or pattern");
            String most = IntStream.range(0, 1000)
                    .mapToObj(i -> "LISTEN \"*" + i + '"')
                    .collect(Collectors.joining("; "));
            greedy.execute(most, most);
            assertThat(greedy.refusalOf("LISTEN \"*x\"")).hasMessageContaining("a longer start");
        }
    }

    @Test
    @Tag("clients")
    void withTheModuleAPatternHearsStockNotifyUntilTheCaptureStops() {
        try (Postgres server = Shared.primaryWithModule(Map.of())) {
            Database capturing = Database.capturing(server, "both");
            try (RunningGateway gateway = RunningGateway.start(capturing.uri(), DEFAULT_HEARING);
                    Client client = gateway.connect().execute(PATTERNS, "LISTEN \"a*\"", "LISTEN a1")) {
                capturing.execute("NOTIFY a1, '1'", "NOTIFY a2, '2'", "NOTIFY a1, '3'");
                assertThat(client.awaitPayloads(3)).containsExactly("1", "2", "3");
                capturing.execute("ALTER DATABASE " + capturing.name() + " SET walnotify.capture = off");
                assertThat(client.awaitEnd()).hasMessageContaining("no longer all captured");
            }
        }
    }

    @Test
    void tailLeavesOutAChangeOfTheRules() {
        Program tail = Cli.startUntil("Reading slot", "tail", "--db", database.uri());
        try {
            database.execute("SELECT walnotify.protect_channels('secret_*')");
            database.send("orders", "after");
            Wait.withinLimit().until(() -> tail.stdout().contains("\torders\tafter\n"));
            assertThat(tail.stdout()).hasLineCount(1);
        } finally {
            tail.kill();
        }
    }

    @Test
    void tailTakesAPattern() {
        Program tail = Cli.startUntil(
                "Reading slot", "tail", "--db", database.uri(), "--match", "pattern", "--channel", "user_*");
        try {
            database.send("other", "no");
            database.send("user_1", "yes");
            Wait.withinLimit().until(() -> tail.stdout().contains("\tuser_1\tyes\n"));
            assertThat(tail.stdout()).doesNotContain("other");
        } finally {
            tail.kill();
        }
    }
}
