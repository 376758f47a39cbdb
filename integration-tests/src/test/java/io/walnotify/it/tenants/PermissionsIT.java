package io.walnotify.it.tenants;

import static io.walnotify.it.fixture.RunningGateway.DEFAULT_HEARING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.hub.channels.ChannelPattern;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.tools.doctor.Finding;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The rules on channels, through a gateway and under the module. */
@Tag("postgres")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("PermissionsIT")
class PermissionsIT {
    private static final String FORBIDDEN = "42501";

    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.installed(PRIMARY);
    private final String reader = database.newRole("");
    private final String outsider = database.newRole("");

    private void rule(String function, String pattern, String role) {
        database.execute("SELECT walnotify." + function + "('" + pattern + "', '" + role + "')");
    }

    @BeforeEach
    void protect() {
        database.execute("SELECT walnotify.protect_channels('secret*')");
        rule("grant_listen", "secret_a*", reader);
    }

    @ParameterizedTest
    @ValueSource(strings = {"--max-logins=32", "--listen-only"})
    void everyWayToListenNeedsTheGrant(String mode) {
        try (RunningGateway gateway = RunningGateway.onStandby(database, STANDBY, "--history=1h", mode);
                Client client = gateway.connectAs(reader);
                Client simple = gateway.connectAs(reader, "preferQueryMode=simple");
                Client superuser = gateway.connect().execute("LISTEN secret_b")) {
            client.execute("LISTEN open");
            simple.execute("LISTEN open");
            String backends = "SELECT count(*) FROM pg_stat_activity WHERE usename = '" + reader + "'";
            Wait.withinLimit()
                    .until(() -> STANDBY.query("postgres", backends).equals(mode.equals("--listen-only") ? "0" : "2"));
            for (Client each : List.of(client, simple)) {
                assertThat(each.refusalOf("LISTEN secret_b").state()).isEqualTo(FORBIDDEN);
                assertThat(each.refusalOf("DO $$BEGIN LISTEN secret_b; END$$").state())
                        .isEqualTo(FORBIDDEN);
                each.execute("SET walnotify.since = '0s'", "SET walnotify.match = 'pattern'");
                assertThat(each.refusalOf("LISTEN secret_b").state()).isEqualTo(FORBIDDEN);
                assertThat(each.refusalOf("LISTEN \"secret_b*\"").state()).isEqualTo(FORBIDDEN);
                each.execute("RESET walnotify.since", "LISTEN \"s*\"");
            }
            database.send("secret_b", "b");
            database.send("secret_a1", "a");
            assertThat(client.awaitPayloads(1)).containsExactly("a");
            assertThat(simple.awaitPayloads(1)).containsExactly("a");
            assertThat(superuser.awaitPayloads(1)).containsExactly("b");
        }
    }

    @Test
    void aFunctionsListenNeedsItTooAndSetRoleChangesNothing() {
        database.execute(
                "CREATE FUNCTION subscribe() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN LISTEN secret_a; END'",
                "CREATE FUNCTION obscure() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'LIS' || 'TEN secret_a'; END$$",
                "ALTER ROLE " + outsider + " NOINHERIT",
                "GRANT " + reader + " TO " + outsider);
        try (RunningGateway gateway = RunningGateway.start(database.uri(), DEFAULT_HEARING);
                Client seen = gateway.connectAs(outsider).execute("SET ROLE " + reader);
                Client unseen = gateway.connectAs(outsider)) {
            assertThat(seen.refusalOf("LISTEN secret_a").state()).isEqualTo(FORBIDDEN);
            assertThat(seen.refusalOf("SELECT subscribe()").state()).isEqualTo(FORBIDDEN);
            unseen.execute("SELECT obscure()");
            database.execute("NOTIFY secret_a, 'leak'");
            assertThat(unseen.awaitEnd().state()).isEqualTo(FORBIDDEN);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"wal", "stock", "both"})
    void nothingThatCommitsAfterARevokeOrAProtectionArrives(String hear) {
        String notify = hear.equals("wal") ? "walnotify.notify" : "pg_notify";
        database.on(STANDBY);
        // The rules are another database's than the gateway's own, which does not poll while there are none.
        database.execute("SELECT walnotify.unprotect_channels('secret*')");
        try (RunningGateway gateway = RunningGateway.onStandby(Database.installed(PRIMARY), STANDBY, "--hear", hear)
                        .withDatabase(database.name());
                Client revoked = gateway.connectAs(reader).execute("LISTEN secret_a");
                Client closed = gateway.connectAs(outsider).execute("LISTEN secret_a");
                Client other = gateway.connectAs(outsider).execute("LISTEN open")) {
            String script =
                    "DO $$BEGIN PERFORM walnotify.%s; COMMIT; PERFORM " + notify + "('secret_a', 'later'); END$$";
            database.execute(script.formatted("protect_channels('secret*')"));
            assertThat(closed.awaitEnd().state()).isEqualTo(FORBIDDEN);
            assertThat(revoked.awaitPayloads(1)).containsExactly("later");
            database.execute(
                    script.formatted("revoke_listen('secret_a*', '" + reader + "')"),
                    "SELECT " + notify + "('open', 'still')");
            assertThat(revoked.awaitEnd().state()).isEqualTo(FORBIDDEN);
            assertThat(other.awaitPayloads(1)).containsExactly("still");
        }
    }

    @Test
    void grantsFollowMembershipAndRenamesButNotNames() {
        database.execute(
                "GRANT " + reader + " TO " + outsider,
                "ALTER ROLE " + reader + " RENAME TO " + reader + "_renamed",
                "CREATE ROLE " + reader + " LOGIN PASSWORD '" + reader + "'");
        try (RunningGateway gateway = RunningGateway.start(database.uri());
                Client member = gateway.connectAs(outsider).execute("LISTEN secret_a");
                Client namesake = gateway.connectAs(reader)) {
            assertThat(namesake.refusalOf("LISTEN secret_a").state()).isEqualTo(FORBIDDEN);
            database.execute("REVOKE " + reader + "_renamed FROM " + outsider);
            assertThat(member.awaitEnd().state()).isEqualTo(FORBIDDEN);
        }
        assertThatThrownBy(() -> database.execute("DROP ROLE " + reader + "_renamed"))
                .hasStackTraceContaining("depend");
        database.execute("DROP OWNED BY " + reader + "_renamed", "DROP ROLE " + reader + "_renamed");
        assertThat(database.query("SELECT string_agg(kind, ',') FROM walnotify.channel_permissions"))
                .isEqualTo("protect");
    }

    @Test
    void protectedChannelsCloseWhileTheRulesCannotBeRead() {
        String role = database.newRole("REPLICATION");
        try (RunningGateway gateway = RunningGateway.start(database.uri(role));
                Client granted = gateway.connectAs(reader).execute("LISTEN secret_a");
                Client other = gateway.connectAs(reader).execute("LISTEN open")) {
            database.execute("REVOKE SELECT ON walnotify.channel_rules FROM PUBLIC");
            assertThat(granted.awaitEnd()).hasMessageContaining("permission denied for table channel_rules");
            database.send("open", "still");
            assertThat(other.awaitPayloads(1)).containsExactly("still");
        }
    }

    @Test
    void onlyTheOwnerChangesRulesAndBadInputNamesItsCause() {
        database.execute("GRANT ALL ON ALL TABLES IN SCHEMA walnotify TO " + outsider);
        try (Client client = new Client(PRIMARY.connect(database.name(), outsider, outsider));
                Client owner = database.connect()) {
            for (String change : List.of(
                    "SELECT walnotify.unprotect_channels('secret*')",
                    "SELECT walnotify.grant_listen('*', current_user)",
                    "DELETE FROM walnotify.channel_rules",
                    "TRUNCATE walnotify.channel_rules")) {
                assertThat(client.refusalOf(change)).hasMessageContaining("only the owner");
            }
            assertThat(owner.refusalOf("SELECT walnotify.protect_channels(?)", "a\\"))
                    .hasMessageContaining("backslash");
            assertThat(owner.refusalOf("SELECT walnotify.protect_channels(?)", "a".repeat(64)))
                    .hasMessageContaining("63 characters");
            assertThat(owner.refusalOf("SELECT walnotify.grant_listen('a', NULL)"))
                    .hasMessageContaining("does not exist");
            assertThat(owner.refusalOf("SELECT walnotify.revoke_listen('secret_a', ?)", reader))
                    .hasMessageContaining("no such rule");
        }
    }

    @Test
    void theServerMatchesPatternsAsTheGatewayDoes() {
        Random random = new Random(1);
        Supplier<String> text = () -> random.ints(1 + random.nextInt(4), 0, 7)
                .mapToObj(i -> "a*?%_\\é".substring(i, i + 1))
                .collect(Collectors.joining());
        try (Client owner = database.connect()) {
            for (int i = 0; i < 100; i++) {
                String pattern = text.get() + (random.nextBoolean() ? "*" : "a");
                owner.execute("BEGIN").query("SELECT walnotify.protect_channels(?)", pattern);
                for (String channel : Stream.generate(text).limit(10).toList()) {
                    assertThat(owner.query("SELECT walnotify.may_listen(?, ?)", channel, outsider))
                            .as("%s under %s", channel, pattern)
                            .isEqualTo(new ChannelPattern(pattern).matches(channel) ? "f" : "t");
                }
                owner.execute("ROLLBACK");
            }
        }
    }

    @Test
    @Tag("clients")
    void rulesSurviveADumpAndRestore() {
        Database copy = Database.empty(PRIMARY, "UTF8");
        String bin =
                Checkout.root().resolve("integration-tests/target/conda/bin").toString();
        Shared.SANDBOX.run(
                "restore",
                List.of(
                        "bash",
                        "-c",
                        "set -o pipefail; \"$0/pg_dump\" \"$1\" | grep -v transaction_timeout | \"$0/psql\" -X -v ON_ERROR_STOP=1 \"$2\"",
                        bin,
                        database.uri(),
                        copy.uri()),
                Map.of());
        try (RunningGateway gateway = RunningGateway.start(copy.uri());
                Client granted = gateway.connectAs(reader).execute("LISTEN secret_a")) {
            assertThat(granted.refusalOf("LISTEN secret_b").state()).isEqualTo(FORBIDDEN);
        }
    }

    @Test
    @Tag("clients")
    void theModuleRefusesANativeListenAndDoctorSaysWhereItIsMissing() {
        assertThat(ExaminedDatabase.examine(database.uri()))
                .extracting(Finding::problem)
                .anyMatch(problem -> problem.contains("the module is not loaded"));
        try (Postgres server = Shared.primaryWithModule(Map.of())) {
            Database guarded = Database.installed(server);
            String role = guarded.newRole("");
            String plainGateway = guarded.newRole("");
            guarded.execute(
                    "SELECT walnotify.protect_channels('secret*'), walnotify.grant_listen('secret_a', '" + role + "')");
            assertThat(ExaminedDatabase.examine(guarded.uri()))
                    .extracting(Finding::check)
                    .doesNotContain("channel-exposed");
            try (Client direct = new Client(server.connect(guarded.name(), role, role))
                            .execute("LISTEN secret_a", "LISTEN open");
                    RunningGateway gateway = RunningGateway.start(guarded.uri(plainGateway), "--hear", "stock");
                    Client other = gateway.connectAs(role).execute("LISTEN open")) {
                assertThat(direct.refusalOf("LISTEN secret_b").state()).isEqualTo(FORBIDDEN);
                assertThat(direct.refusalOf("DO $$BEGIN EXECUTE 'LISTEN secret_b'; END$$")
                                .state())
                        .isEqualTo(FORBIDDEN);

                assertThat(gateway.connectAs(role).refusalOf("LISTEN secret_a"))
                        .hasMessageContaining("The gateway's own role needs");
                guarded.execute("SELECT walnotify.grant_listen('secret*', '" + plainGateway + "')");
                guarded.execute("NOTIFY open, '1'");
                assertThat(other.awaitPayloads(1)).containsExactly("1");
                other.execute("LISTEN secret_a");
                guarded.execute("NOTIFY secret_a, '2'");
                assertThat(other.awaitPayloads(1)).containsExactly("2");
            }
        }
    }
}
