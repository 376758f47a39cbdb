package io.walnotify.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Notification;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Deployment;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.ConnectWorker;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.postgresql.PGNotification;

/** Runs the commands and the SQL of the README and of the pages on migration and tenants as they stand, but for the addresses. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
class ManualIT {
    private static final Pattern BLOCK = Pattern.compile("(?s)```(sh|sql)\n(.*?)```");

    /** What the commands that keep running log when they are ready. */
    private static final Map<String, String> READY =
            Map.of("tail", "Reading slot", "relay", "Relaying", "gateway", "Serving LISTEN");

    /** The README's, which every role here has. */
    private static final String PASSWORD = "change-me";

    @AutoClose
    private final Postgres primary = Shared.SANDBOX.primary();

    @AutoClose
    private final Postgres standby = Shared.SANDBOX.standbyOf(primary);

    private final Database app = new Database(primary, "app");
    private final Map<String, String> addresses = new HashMap<>(Map.of(
            "primary/", "127.0.0.1:" + primary.port() + "/",
            "-h primary", "-h 127.0.0.1",
            "standby/", "127.0.0.1:" + standby.port() + "/",
            "//primary ", "//127.0.0.1:" + primary.port() + " ",
            " 6432", " " + Shared.SANDBOX.freePort(),
            " 6433", " " + Shared.SANDBOX.freePort()));
    private String lastOutput = "";
    private final Map<String, Program> running = new LinkedHashMap<>();

    @TempDir
    private Path folder;

    @BeforeEach
    void makeTheDatabase() throws IOException {
        primary.execute(
                "postgres", "CREATE ROLE owner LOGIN PASSWORD '" + PASSWORD + "'", "CREATE DATABASE app OWNER owner");
        Files.createSymbolicLink(
                Files.createDirectory(folder.resolve("bin")).resolve("walnotify"), Checkout.launcher());
    }

    @AfterEach
    void stopCommands() {
        running.values().forEach(Program::kill);
    }

    @Test
    void theQuickStart() throws IOException {
        ConnectWorker worker = Shared.exactlyOnceWorker();
        addresses.put("http://localhost:8083", worker.url());
        Files.writeString(
                Files.createDirectory(folder.resolve("config")).resolve("connector.json"),
                Files.readString(Checkout.root().resolve("config/connector.json"))
                        .replace("${env:WALNOTIFY_PASSWORD}", PASSWORD)
                        .replace("primary:5432", "127.0.0.1:" + primary.port()));
        List<MatchResult> blocks = blocks("README.md");
        // The one is run by DemoIT, and the other runs this.
        assertThat(lines(blocks.get(0)))
                .extracting(line -> line.replaceFirst(" +#.*", ""))
                .containsExactly("bin/walnotify demo", "mvn verify");

        setWalLevel("replica");
        run(blocks.get(1));
        assertThat(lastOutput).contains("Asynchronous notification \"orders\" with payload \"hello\"");
        setWalLevel("logical");
        blocks.subList(3, blocks.size()).forEach(this::run);
        Wait.withinLimit().until(() -> running.get("tail").stdout().contains("\torders\thello\n"));
        try (Deployment deployment =
                new Deployment(worker, "walnotify", new Subscription(Shared.kafka(), "walnotify"))) {
            deployment.topics().await("-heartbeat", 1);
            app.execute("CREATE TABLE orders (id int)");
            run(blocks.get(2));
            assertThat(deployment.topics().await(".orders", 1).get(0).value()).isEqualTo("{\"id\": 42}");
        }
    }

    @Test
    void theMigration() throws IOException {
        app.execute("CREATE ROLE walnotify SUPERUSER LOGIN PASSWORD '" + PASSWORD + "'");
        List<MatchResult> blocks = blocks("docs/migration.md");
        blocks.subList(0, 2).forEach(this::run);
        try (Receiver receiver = Receiver.of(app);
                Client listener = app.connect().execute("LISTEN jobs")) {
            blocks.subList(2, blocks.size()).forEach(this::run);

            assertThat(Stream.generate(receiver::nextNotification).limit(4))
                    .extracting(Notification::payload)
                    .containsExactly("by the function", "by the shadow", "by the gateway", "by the relay");
            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("by the relay");
        }
    }

    @Test
    void theTenants() throws IOException {
        primary.replaceHba(
                "host all postgres 127.0.0.1/32 trust",
                "host all all 127.0.0.1/32 scram-sha-256",
                "host replication all 127.0.0.1/32 trust");
        List<MatchResult> blocks = blocks("docs/tenants.md");
        blocks.subList(0, blocks.size() - 1).forEach(this::run);
        List<String> clients = lines(blocks.get(blocks.size() - 1));

        shell(clients.get(0));
        assertThat(lastOutput)
                .contains("\"tenant_acme_orders\" with payload \"ours\"")
                .doesNotContain("theirs");
        shell(clients.get(1));
        assertThat(lastOutput).contains("\"orders\" with payload \"elsewhere\"");
    }

    private void setWalLevel(String level) {
        primary.set("wal_level", level);
        primary.restart();
    }

    private static List<MatchResult> blocks(String page) throws IOException {
        return BLOCK.matcher(Files.readString(Checkout.root().resolve(page)))
                .results()
                .toList();
    }

    private static List<String> lines(MatchResult block) {
        return block.group(2).strip().lines().map(String::strip).toList();
    }

    private void run(MatchResult block) {
        if (block.group(1).equals("sql")) {
            app.execute(block.group(2));
        } else {
            lines(block).forEach(this::shell);
        }
    }

    private void shell(String written) {
        standby.awaitReplayOf(primary);
        String line = written;
        for (Map.Entry<String, String> address : addresses.entrySet()) {
            line = line.replace(address.getKey(), address.getValue());
        }
        Map<String, String> environment =
                new HashMap<>(Map.of("PGPASSWORD", PASSWORD, "PGPORT", Integer.toString(primary.port())));
        // In a gateway, this role would replace the login that --primary takes from --db.
        if (line.startsWith("psql ")) {
            environment.put("PGUSER", "owner");
        }
        Program program = Shared.SANDBOX.launch(
                "manual", List.of("sh", "-c", "cd \"$0\" && exec " + line, folder.toString()), environment);
        String command = line.split(" ")[1];
        if (READY.containsKey(command)) {
            running.put(running.containsKey(command) ? line : command, Cli.awaitLog(program, READY.get(command)));
        } else {
            lastOutput = Cli.finish(program).assertSucceeded();
        }
    }
}
