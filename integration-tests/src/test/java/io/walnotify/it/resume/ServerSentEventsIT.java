package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** Runs examples/server-sent-events.js as it stands. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
class ServerSentEventsIT {
    private final int port = Shared.SANDBOX.freePort();
    private String lastId = "";

    @Test
    void aBrowserThatReconnectsMissesNothingOrIsToldToReload() {
        try (Postgres primary = Shared.SANDBOX.primary(Map.of("wal_level", "replica"));
                RunningGateway gateway = RunningGateway.start(
                        primary.url("postgres"), "--hear", "stock", "--history=5min", "--listen-only")) {
            Database database = new Database(primary, "postgres");
            Program server = Cli.awaitLog(
                    Shared.SANDBOX.launch(
                            "sse",
                            List.of(
                                    "node",
                                    Checkout.root()
                                            .resolve("examples/server-sent-events.js")
                                            .toString(),
                                    gateway.uri(),
                                    "orders",
                                    Integer.toString(port)),
                            Map.of(
                                    "NODE_PATH",
                                    Checkout.root()
                                            .resolve("integration-tests/target/node/node_modules")
                                            .toString())),
                    "Serving");

            try (Stream<String> lines = connect()) {
                Iterator<String> events = lines.iterator();
                assertThat(next(events)).isEqualTo("event: reload");
                database.execute("NOTIFY orders, 'first'");
                assertThat(next(events)).isEqualTo("data: \"first\"");
            }
            database.execute("NOTIFY orders, E'two\\nlines'", "NOTIFY orders, 'third'");
            try (Stream<String> lines = connect()) {
                Iterator<String> events = lines.iterator();
                assertThat(List.of(next(events), next(events)))
                        .containsExactly("data: \"two\\nlines\"", "data: \"third\"");
            }
            for (String unknown : List.of("q-1.1.1.1.0", "'; SELECT 1 --", "1d")) {
                lastId = unknown;
                try (Stream<String> lines = connect()) {
                    assertThat(next(lines.iterator())).isEqualTo("event: reload");
                }
            }
            server.kill();
        }
    }

    private Stream<String> connect() {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + "/events"))
                .header("Last-Event-ID", lastId)
                .build();
        return HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .proxy(HttpClient.Builder.NO_PROXY)
                .build()
                .sendAsync(request, HttpResponse.BodyHandlers.ofLines())
                .join()
                .body();
    }

    /** The next line that a page would see. */
    private String next(Iterator<String> lines) {
        while (true) {
            String line = lines.next();
            if (line.startsWith("id: ")) {
                lastId = line.substring(4);
            } else if (line.contains(": ")) {
                return line;
            }
        }
    }
}
