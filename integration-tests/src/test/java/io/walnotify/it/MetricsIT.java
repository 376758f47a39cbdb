package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.gateway.protocol.Cause;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class MetricsIT {
    private static final String MALFORMED = "SELECT pg_logical_emit_message(true, 'walnotify', 'junk')";

    @AutoClose
    private final Database database = Database.installed();

    @Test
    void theGatewayCountsItsWorkAndIsUnhealthyWithoutItsFeed() throws IOException {
        Exporter exporter = new Exporter();
        String reader = database.newRole("REPLICATION");
        try (RunningGateway gateway = RunningGateway.start(database.uri(reader), exporter.option());
                Client one = gateway.connect().execute("LISTEN a");
                Client two = gateway.connect().execute("LISTEN a");
                Client other = gateway.connect()) {
            assertThat(gateway.command().log()).contains("/health on 127.0.0.1:" + exporter.port());
            assertThat(exporter.get("/health")).isEqualTo("200 ok");
            assertThat(exporter.get("/other")).startsWith("404 ");
            assertThat(exporter.names()).isEqualTo(Exporter.documentedFor("gateway"));

            database.execute(MALFORMED);
            other.send("b", "unheard").send("a", "1").send("a", "2");
            one.awaitHeard(2);
            two.awaitHeard(2);
            exporter.await("walnotify_gateway_deliveries_total", 4);
            assertThat(exporter.scrape())
                    .containsEntry("walnotify_notifications_total", 3.0)
                    .containsEntry("walnotify_rejections_total", 1.0)
                    .containsEntry("walnotify_gateway_listeners", 2.0)
                    .containsEntry("walnotify_gateway_connections", 3.0);

            database.execute(
                    "ALTER ROLE " + reader + " NOLOGIN",
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + reader + "'");
            exporter.awaitHealth("503 not connected to PostgreSQL");
            exporter.await("walnotify_gateway_disconnects_total{cause=\"feed_broken\"}", 2);
            assertThat(exporter.scrape()).containsEntry("walnotify_connected", 0.0);
            database.execute("ALTER ROLE " + reader + " LOGIN");
            exporter.awaitHealth("200 ok");
            exporter.await("walnotify_reconnects_total", 1);
        }
    }

    @Test
    void theRelayCountsItsWorkAndItsGaps() throws IOException {
        Exporter exporter = new Exporter();
        Program relay = Cli.startUntil("Relaying", "relay", "--db", database.uri(), "--channel=a", exporter.option());
        try {
            assertThat(exporter.names()).isEqualTo(Exporter.documentedFor("relay"));
            database.execute("NOTIFY a, '1'", "NOTIFY a, '2'", "NOTIFY b");
            exporter.await("walnotify_notifications_total", 2);

            database.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
            exporter.await("walnotify_relay_gaps_total", 2);
            exporter.await("walnotify_relay_channels", 1);
            exporter.awaitAbove("walnotify_reconnects_total", 0);
            exporter.awaitHealth("200 ok");
        } finally {
            relay.terminate();
        }
        Cli.finish(relay).assertSucceeded();
    }

    /** Other tests show that what is documented is exported. */
    @Test
    void theAlertsNameOnlyMetricsAndCausesThatExist() throws IOException {
        String rules = Files.readString(Checkout.root().resolve("config/alerts.yml"));
        Set<String> exported = new HashSet<>(Exporter.documentedFor("(run|gateway|relay)"));
        exported.addAll(List.of(
                "up",
                "kafka_connect_task_status",
                "pg_replication_slots_active",
                "pg_replication_slots_pg_wal_lsn_diff"));

        assertThat(matches("expr: (?:increase\\()?(\\w+)", rules))
                .isNotEmpty()
                .hasSameSizeAs(matches("(- alert):", rules))
                .isSubsetOf(exported);
        assertThat(matches("\\b(walnotify_\\w+)", rules)).isNotEmpty().isSubsetOf(exported);
        assertThat(matches("cause=~?\"(.+?)\"", rules).stream().flatMap(causes -> Stream.of(causes.split("\\|"))))
                .isNotEmpty()
                .isSubsetOf(Stream.of(Cause.values())
                        .map(cause -> cause.name().toLowerCase(Locale.ROOT))
                        .toList());
    }

    @Test
    void aPortThatIsTakenIsNamed() {
        Cli.run(
                        "gateway",
                        "--db",
                        database.uri(),
                        "--port=0",
                        "--metrics-port=" + database.server().port())
                .assertFailed(
                        1, "Cannot serve metrics on", ":" + database.server().port(), "--metrics-port");
    }

    private static List<String> matches(String pattern, String text) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
