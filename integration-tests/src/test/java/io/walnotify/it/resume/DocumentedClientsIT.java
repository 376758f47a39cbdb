package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the clients of docs/resuming.md as they stand. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
class DocumentedClientsIT {
    private static final String RELOAD = "Reading the state from the database";

    @ParameterizedTest
    @ValueSource(strings = {"java", "python"})
    void itMissesNothingAtAKillAndReloadsWhenTheHistoryIsGone(String language, @TempDir Path folder)
            throws IOException {
        int port = Shared.SANDBOX.freePort();
        try (Postgres primary = Shared.SANDBOX.primary()) {
            Database database = Database.installed(primary);
            Function<String, RunningGateway> onSlot = slot -> RunningGateway.startProcess(
                    "-XX:TieredStopAtLevel=1",
                    "Serving LISTEN",
                    port,
                    database.uri(),
                    List.of("--slot=" + slot, "--history=5min"));
            RunningGateway gateway = onSlot.apply("first");
            Program client = launch(language, folder, gateway);
            awaitLines(client, RELOAD);
            database.send("orders", "1");
            awaitLines(client, RELOAD, "1");

            gateway.kill();
            database.send("orders", "2", "3");
            gateway = onSlot.apply("first");
            awaitLines(client, RELOAD, "1", "2", "3");

            gateway.close();
            database.send("orders", "gone");
            gateway = onSlot.apply("second");
            awaitLines(client, RELOAD, "1", "2", "3", RELOAD);
            client.kill();
            gateway.close();
        }
    }

    private static Program launch(String language, Path folder, RunningGateway gateway) throws IOException {
        String source = Pattern.compile("(?s)```" + language + "\n(.*?)```")
                .matcher(Files.readString(Checkout.root().resolve("docs/resuming.md")))
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
        String file =
                Files.writeString(folder.resolve("Listen." + language), source).toString();
        String jdbc = "jdbc:postgresql://127.0.0.1:" + gateway.port() + "/" + gateway.database()
                + "?user=postgres&password=" + Postgres.PASSWORD;
        List<String> command = language.equals("java")
                ? List.of(
                        ProcessHandle.current().info().command().orElseThrow(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        file,
                        jdbc)
                : List.of("/usr/bin/python3", file, gateway.uri());
        return Shared.SANDBOX.launch(language, command, Map.of());
    }

    private static void awaitLines(Program client, String... lines) {
        Wait.withinLimit()
                .until(() -> !client.isAlive() || client.stdout().lines().count() >= lines.length);
        assertThat(client.stdout().lines()).as(client.stderr()).containsExactly(lines);
    }
}
