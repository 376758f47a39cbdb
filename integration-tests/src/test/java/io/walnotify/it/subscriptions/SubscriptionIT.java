package io.walnotify.it.subscriptions;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscribed;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.WireClient;
import io.walnotify.reader.NotifyData;
import io.walnotify.sandbox.PgBouncer;
import io.walnotify.sandbox.Postgres;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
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

/** What a client with a subscription's name hears, and what an operator sees of it. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("SubscriptionIT")
class SubscriptionIT {
    private static final String GAP = "may have missed";

    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.installed(PRIMARY);

    @ParameterizedTest
    @CsvSource({
        "walnotify.notify, wal, false, preferQueryMode=simple",
        "walnotify.notify, both, true, prepareThreshold=1",
        "pg_notify, both, false, prepareThreshold=1",
        "pg_notify, stock, true, preferQueryMode=simple"
    })
    void eachListenFirstDeliversWhatItsChannelHasMissed(String function, String hear, boolean listenOnly, String mode) {
        try (RunningGateway gateway = gateway("--hear", hear, "--listen-only=" + listenOnly)) {
            send(function, "a", "before its time");
            gateway.connect(Subscribed.as("one"), mode)
                    .execute("LISTEN a", "LISTEN b")
                    .close();
            Stream.of("a 1", "b 2", "a 3", "b 4", "c 5").forEach(each -> send(function, each.substring(0, 1), each));

            try (Client client = gateway.connect(Subscribed.as("one"), mode)) {
                assertThat(client.warningsOf("LISTEN b")).noneMatch(warning -> warning.contains(GAP));
                assertThat(client.awaitPayloads(2)).containsExactly("b 2", "b 4");
                send(function, "a", "a 6");
                assertThat(client.execute("LISTEN c", "LISTEN a").awaitPayloads(3))
                        .containsExactly("a 1", "a 3", "a 6");
                send(function, "c", "c 7");
                assertThat(client.awaitPayloads(1)).containsExactly("c 7");
            }
        }
    }

    @Tag("clients")
    @Test
    void itWorksBehindAPoolerAndWithPatterns() throws IOException {
        try (PgBouncer pooler = PgBouncer.start(Shared.SANDBOX, PRIMARY, database.name(), "scram-sha-256");
                RunningGateway gateway =
                        RunningGateway.start(database.uri(), "--history=1h", "--server", pooler.url())) {
            String listen = "SET walnotify.match = 'pattern'; LISTEN \"user_*\"";
            gateway.connect(Subscribed.as("one")).execute(listen).close();
            database.send("user_7", "missed");

            try (Client client = gateway.connect(Subscribed.as("one")).execute(listen)) {
                assertThat(client.awaitPayloads(1)).containsExactly("missed");
            }
        }
    }

    @Test
    void unlistenAndARollbackLeaveNoPlaceAndOtherConnectionsOfThePoolDisturbNothing() {
        try (RunningGateway gateway = gateway();
                Client pooled = gateway.connect(Subscribed.as("one")).execute("LISTEN earlier", "UNLISTEN *")) {
            try (Client client = gateway.connect(Subscribed.as("one"))
                    .execute(
                            "LISTEN kept",
                            "LISTEN dropped",
                            "UNLISTEN dropped",
                            "BEGIN",
                            "LISTEN undone",
                            "ROLLBACK")) {
                pooled.execute("SELECT 1", "UNLISTEN *", "DISCARD ALL");
                assertThat(client.query("SELECT 1")).isEqualTo("1");
            }
            Stream.of("earlier", "dropped", "undone", "kept").forEach(channel -> database.send(channel, channel));

            pooled.execute("LISTEN earlier; LISTEN dropped; LISTEN undone; LISTEN kept");
            assertThat(pooled.awaitPayloads(1)).containsExactly("kept");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aNewerConnectionTakesTheNameOverAndTwoThatShareItShow(boolean onAnotherGateway) {
        Exporter metrics = new Exporter();
        try (RunningGateway first = gateway(metrics.option());
                RunningGateway second = gateway();
                Client older = first.connect(Subscribed.as("shared")).execute("LISTEN c");
                Client newer = (onAnotherGateway ? second : first).connect(Subscribed.as("shared"))) {
            CompletableFuture<Client.Refused> end = CompletableFuture.supplyAsync(
                    () -> {
                        try (older) {
                            return older.awaitEnd();
                        }
                    },
                    task -> new Thread(task).start());
            newer.execute("LISTEN c");
            database.send("c", "for the newer");

            assertThat(end.join())
                    .hasMessageContaining("a newer connection has taken over subscription \"shared\"")
                    .extracting(Client.Refused::state)
                    .isEqualTo("WN004");
            assertThat(newer.awaitPayloads(1)).containsExactly("for the newer");
            first.command().awaitLog("subscription \"shared\" of role \"postgres\" was taken from it");
            metrics.await("walnotify_gateway_disconnects_total{cause=\"taken_over\"}", 1);
        }
    }

    @Test
    void pastTheHistoryAPlainClientGetsWhatThereIsAndOneWithEnvelopesIsRefusedOnce() {
        String envelopes = "SET walnotify.payload = 'envelope'; LISTEN c";
        try (RunningGateway first = gateway()) {
            first.connect(Subscribed.as("plain")).execute("LISTEN c").close();
            first.connect(Subscribed.as("envelopes")).execute(envelopes).close();
        }
        database.send("c", "lost");
        Exporter metrics = new Exporter();
        try (RunningGateway gateway = gateway(metrics.option());
                Client plain = gateway.connect(Subscribed.as("plain"))) {
            database.send("c", "there");

            assertThat(plain.warningsOf("LISTEN c"))
                    .anyMatch(
                            warning -> warning.contains("\"plain\" " + GAP) && warning.contains("does not reach back"));
            assertThat(plain.awaitPayloads(1)).containsExactly("there");
            gateway.command().awaitLog("subscription \"plain\" " + GAP);
            metrics.await("walnotify_gateway_subscription_gaps_total{database=\"" + database.name() + "\"}", 1);

            try (Client refused = gateway.connect(Subscribed.as("envelopes"))) {
                assertThat(refused.refusalOf(envelopes).state()).isEqualTo(Resumer.CANNOT_RESUME);
            }
            try (Resumer again =
                    new Resumer(gateway.connect(Subscribed.as("envelopes")).execute(envelopes))) {
                database.send("c", "new");
                assertThat(again.payloads(1)).containsExactly("new");
            }
        }
    }

    @Test
    void aGapMarkerDoesNotEndItAgainAndAgain() {
        try (RunningGateway gateway = gateway()) {
            gateway.connect(Subscribed.as("one")).execute("LISTEN c").close();
            database.send("c", "before");
            byte[] marker = new NotifyData(7, "c", "a relay was away", null, Map.of(), false, true).encode();
            database.execute("SELECT pg_logical_emit_message(true, 'walnotify', '\\x"
                    + HexFormat.of().formatHex(marker) + "'::bytea)");
            database.send("c", "after");

            try (Client client = gateway.connect(Subscribed.as("one")).execute("LISTEN c")) {
                assertThat(client.awaitPayloads(2)).containsExactly("before", "after");
                gateway.command().awaitLog("A gap marker at");
            }
        }
    }

    @Test
    void eachRoleHasItsOwnAndALimitedNumber() {
        String one = database.newRole("");
        String other = database.newRole("");
        database.execute(
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO " + other,
                "ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO " + other);
        try (RunningGateway gateway = gateway("--max-subscriptions=1")) {
            gateway.connectAs(one, Subscribed.as("same")).execute("LISTEN c").close();
            database.send("c", "missed");
            try (Client others = gateway.connectAs(other, Subscribed.as("same")).execute("LISTEN c");
                    Client own = gateway.connectAs(one, Subscribed.as("same")).execute("LISTEN c");
                    Client tooMany = gateway.connectAs(one, Subscribed.as("another"));
                    Client direct = new Client(PRIMARY.connect(database.name(), other, other))) {
                database.send("c", "new");

                assertThat(others.awaitPayloads(1)).containsExactly("new");
                assertThat(own.awaitPayloads(2)).containsExactly("missed", "new");
                assertThat(tooMany.refusalOf("LISTEN c")).hasMessageContainingAll("FATAL", "--max-subscriptions");
                assertThat(direct.refusalOf("SELECT FROM walnotify_subscriptions.places")
                                .state())
                        .isEqualTo("42501");
                assertThat(direct.refusalOf("DELETE FROM walnotify_subscriptions.names")
                                .state())
                        .isEqualTo("42501");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"SET walnotify.subscription = U&\"\\D800\"; LISTEN a", "LISTEN \"?\"; LISTEN U&\"\\D800\""})
    void aNameThatIsNoTextHarmsNobodyElse(String sql) {
        try (RunningGateway gateway = gateway();
                WireClient bad = WireClient.login(gateway.port(), database.name(), "walnotify.subscription", "bad")) {
            assertThat(bad.query(sql)).anyMatch(reply -> reply.startsWith("E "));

            gateway.connect(Subscribed.as("good")).execute("LISTEN a").close();
            Subscribed.awaitAway(database, "good");
        }
    }

    @Test
    void withEnvelopesAndNoPlaceToKeepEachConnectionIsRefusedOnce() {
        String listen = "SET walnotify.payload = 'envelope'; LISTEN c";
        try (RunningGateway gateway = RunningGateway.start(database.uri());
                Client client = gateway.connect(Subscribed.as("one"))) {
            assertThat(client.refusalOf(listen)).hasMessageContaining("--history");

            client.execute(listen);
            database.send("c", "heard");
            assertThat(new Resumer(client).payloads(1)).containsExactly("heard");
        }
    }

    @Test
    void anOperatorListsAndDropsThemAndUnusedOnesExpire() {
        String odd = "it's \"é\" \u001b%";
        try (RunningGateway gateway = gateway();
                Client connected = gateway.connect(Subscribed.as("here")).execute("LISTEN a", "LISTEN b")) {
            gateway.connect(Subscribed.as(odd)).execute("LISTEN a").close();
            Subscribed.awaitFollowing(database, "here");
            database.send("c", "x".repeat(5000));

            JsonNode listed = Subscription.json(Cli.run("subscriptions", "--json", "--db", database.uri())
                            .assertSucceeded())
                    .get("subscriptions");
            assertThat(listed)
                    .extracting(
                            each -> each.get("name").asText() + " " + each.get("connected") + " " + each.get("channels")
                                    + " " + (each.get("lag_bytes").asLong() > 5000))
                    .containsExactly("here true 2 false", odd + " false 1 true");
            assertThat(Cli.run("subscriptions", "--db", database.uri()).assertSucceeded())
                    .contains("connected", "away")
                    .doesNotContain("\u001b");
            Cli.run("subscriptions", "--db", database.uri(), "--drop", "nobody")
                    .assertFailed(1, "There is no subscription");
            Cli.run("subscriptions", "--db", database.uri(), "--drop", "here").assertSucceeded();
            assertThat(connected.awaitEnd()).hasMessageContaining("has been dropped");
        }
        try (RunningGateway gateway = gateway("--subscription-expiry=1s");
                Client connected = gateway.connect(Subscribed.as("in-use")).execute("LISTEN a")) {
            Wait.withinLimit()
                    .until(() -> "in-use"
                            .equals(database.query("SELECT string_agg(name, ' ') FROM walnotify_subscriptions.names")));
            database.send("a", "still");
            assertThat(connected.awaitPayloads(1)).containsExactly("still");
        }
        Cli.run("uninstall", "--db", database.uri(), "--force").assertSucceeded();
        assertThat(database.query("SELECT to_regnamespace('walnotify_subscriptions')"))
                .isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "no history, --history",
        "no grant, GRANT CREATE ON DATABASE",
        "not installed, walnotify install",
        "a stranger's schema, belongs to role",
        "all are published, subscriptions --create",
        "no primary, --primary"
    })
    void whereNoPlaceCanBeKeptItSaysWhyAndStillHears(String lack, String remedy) {
        Database db = lack.equals("not installed") ? Database.empty(PRIMARY, "UTF8") : database;
        String role = db.newRole("");
        if (lack.equals("a stranger's schema")) {
            db.execute("CREATE SCHEMA walnotify_subscriptions AUTHORIZATION " + role);
        }
        if (lack.equals("all are published")) {
            db.execute("CREATE PUBLICATION everything FOR ALL TABLES");
        }
        boolean wal = lack.equals("no primary");
        try (RunningGateway gateway = RunningGateway.start(
                        wal ? db.on(STANDBY).uri() : lack.equals("no grant") ? db.uri(role) : db.uri(),
                        "--hear",
                        wal ? "wal" : "stock",
                        lack.equals("no history") ? "--max-subscriptions=5" : "--history=1h");
                Client client = gateway.connect(Subscribed.as("one"))) {
            assertThat(client.warningsOf("LISTEN c"))
                    .anyMatch(warning -> warning.contains(GAP) && warning.contains(remedy));
            db.execute("SELECT " + (wal ? "walnotify.notify" : "pg_notify") + "('c', 'heard')");
            assertThat(client.awaitPayloads(1)).containsExactly("heard");
        }
    }

    @Test
    void whereAllTablesArePublishedAnOperatorMakesThem() {
        database.execute("CREATE PUBLICATION everything FOR ALL TABLES");
        Cli.run("subscriptions", "--create", "--db", database.uri()).assertSucceeded();
        try (RunningGateway gateway = gateway()) {
            gateway.connect(Subscribed.as("one")).execute("LISTEN c").close();
            database.send("c", "missed");
            try (Client client = gateway.connect(Subscribed.as("one")).execute("LISTEN c")) {
                assertThat(client.awaitPayloads(1)).containsExactly("missed");
            }
        }
    }

    @Test
    void anOrdinaryLoginKeepsThemInAnotherDatabaseOfAnyEncoding() {
        Database other = Database.empty(PRIMARY, "LATIN1").install();
        String role = database.newRole("");
        other.execute("GRANT CREATE ON DATABASE " + other.name() + " TO " + role);
        try (RunningGateway own = RunningGateway.start(
                database.uri(role), "--hear", "stock", "--history=1h", "--databases", other.name())) {
            RunningGateway gateway = own.withDatabase(other.name());
            gateway.connect(Subscribed.as("кеш")).execute("LISTEN \"é\"").close();
            other.execute("NOTIFY \"é\", 'missed'");

            try (Client client = gateway.connect(Subscribed.as("кеш")).execute("LISTEN \"é\"")) {
                assertThat(client.awaitPayloads(1)).containsExactly("missed");
            }
            assertThat(database.query("SELECT to_regnamespace('walnotify_subscriptions')"))
                    .isNull();
        }
    }

    @Test
    void theTablesOfTheFirstReleaseAreTakenUp() throws IOException {
        try (InputStream golden = getClass().getResourceAsStream("/golden/subscriptions-1.sql")) {
            database.execute(new String(golden.readAllBytes(), UTF_8));
        }
        assertThat(Cli.run("subscriptions", "--db", database.uri()).assertSucceeded())
                .containsPattern("postgres +cache 1 +connected +3 ");
        try (RunningGateway gateway = gateway("--hear", "both");
                Client client = gateway.connect(Subscribed.as("cache 1"))) {
            for (String channel : List.of("follows", "\"é\"", "stock")) {
                assertThat(client.warningsOf("LISTEN " + channel)).anyMatch(warning -> warning.contains(GAP));
            }
        }
    }

    private void send(String function, String channel, String payload) {
        database.execute("SELECT " + function + "('" + channel + "', '" + payload + "')");
    }

    private RunningGateway gateway(String... options) {
        return RunningGateway.onStandby(
                database,
                STANDBY,
                Stream.concat(Stream.of("--history=1h"), Stream.of(options)).toArray(String[]::new));
    }
}
