package io.walnotify.it.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Exporter;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Instant;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@SuppressWarnings("try") // Some clients only have to be connected.
class ConnectionsPageIT {
    private final Exporter port = new Exporter();

    @AutoClose
    private final Database database = Database.installed();

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void showsWhoListensToWhat(boolean listenOnly) throws IOException {
        String role = database.newRole("");
        String odd = "a \"b\" & \u009bé";
        String many = IntStream.range(0, 30).mapToObj(i -> "LISTEN c" + i).collect(joining(";"));
        Instant before = Instant.now().minusSeconds(1);
        try (RunningGateway gateway = start("--show-connections", "--listen-only=" + listenOnly);
                LoginClient unproven = new LoginClient(gateway, LoginClient.LOCAL).start(role);
                Client mailer = LoginClient.login(gateway, role, "ApplicationName=mailer", "assumeMinServerVersion=14")
                        .execute("LISTEN gone", "LISTEN \"" + odd.replace("\"", "\"\"") + "\"", "UNLISTEN gone")) {
            unproven.challenge();
            try (Client busy = gateway.connect().execute(many)) {
                JsonNode page = page("");
                JsonNode first = page.at("/connections/0");
                assertThat(page.get("total").asInt()).isEqualTo(2);
                assertThat(first.get("address").asText()).isEqualTo("127.0.0.1");
                assertThat(first.get("user").asText()).isEqualTo(role);
                assertThat(first.get("database").asText()).isEqualTo(database.name());
                assertThat(first.get("application_name").asText()).isEqualTo("mailer");
                assertThat(Instant.parse(first.get("since").asText())).isAfter(before);
                assertThat(first.get("channels")).extracting(JsonNode::asText).containsExactly(odd);
                assertThat(page.at("/connections/1/channel_count").asInt()).isEqualTo(30);
                assertThat(page.at("/connections/1/channels")).hasSize(20);

                assertThat(page("?channel=c29").findValuesAsText("user")).containsExactly("postgres");
                assertThat(page("?channel=" + URLEncoder.encode(odd, UTF_8)).findValuesAsText("user"))
                        .containsExactly(role);
                assertThat(port.get("/connections")).doesNotContain("\u009b");
                assertThat(port.get("/connections?user=x")).startsWith("400 ");
            }
            Wait.withinLimit().until(() -> page("").get("total").asInt() == 1);
        }
    }

    @Test
    void theListenerThatIsFurthestBehindComesFirst() {
        try (RunningGateway gateway = start("--show-connections");
                Client idle = gateway.connect();
                Client held = gateway.connect().execute("LISTEN c", "BEGIN", "SELECT 1")) {
            database.send("c", "x".repeat(5000));
            Wait.withinLimit()
                    .until(() -> page("").at("/connections/0/unread_bytes").asLong() > 5000);
            assertThat(page("").at("/connections/0/channels/0").asText()).isEqualTo("c");

            held.execute("COMMIT").awaitHeard(1);
            assertThat(page("").findValuesAsText("unread_bytes")).containsExactly("0", "0");
        }
    }

    @Test
    void isServedOnlyWhenAskedFor() {
        try (RunningGateway gateway = start()) {
            assertThat(port.get("/connections")).startsWith("404 ");
        }
        Cli.run("gateway", "--db", database.uri(), "--port", "0", "--show-connections")
                .assertFailed(2, "--show-connections needs --metrics-port");
    }

    private RunningGateway start(String... options) {
        return RunningGateway.start(
                database.uri(),
                Stream.concat(Stream.of(port.option()), Stream.of(options)).toArray(String[]::new));
    }

    private JsonNode page(String query) {
        String reply = port.get("/connections" + query);
        assertThat(reply).startsWith("200 ");
        return Subscription.json(reply.substring(4));
    }
}
