package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Subscription;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Program;
import io.walnotify.schema.Installer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CommandLineIT {
    @AutoClose
    private final Database database = Database.empty(Shared.primary(), "UTF8");

    @Test
    void helpAndVersionGoToStandardOutput() {
        assertThat(Cli.runProcess(Map.of(), "--help").assertSucceeded())
                .contains("install", "uninstall", "drop-slot", "tail", "demo");
        assertThat(Cli.runProcess(Map.of(), "--version").assertSucceeded())
                .matches("walnotify \\d+\\.\\d+\\.\\d+\\S*\n");
    }

    @Test
    void aWrongCallExitsWith2AndShowsNoPassword() {
        Cli.runProcess(Map.of()).assertFailed(2, "--help");
        Cli.run("instal").assertFailed(2, "install");
        Cli.run("install", database.uri()).assertFailed(2, "Unmatched argument");
        Cli.run("install", "--db", "postgres:/u:" + Postgres.PASSWORD + "@h").assertFailed(2, "malformed");
        Cli.run("drop-slot", "--db", database.uri(), "x'y").assertFailed(2, "not a slot name");
    }

    @Test
    void installDropSlotAndUninstall() {
        assertThat(Cli.run("install", "--db", database.server().jdbcUrl(database.name()))
                        .assertSucceeded())
                .startsWith("Installed");
        Receiver.durable(database, null).close();
        database.awaitSlotFree();

        Cli.runProcess(Map.of(), "uninstall", "--db", database.uri()).assertFailed(1, "drop-slot");
        Cli.run("drop-slot", "--db", database.uri(), database.name()).assertSucceeded();
        Cli.run("drop-slot", "--db", database.uri(), database.name()).assertFailed(1, "does not exist");
        assertThat(Cli.run("uninstall", "--db", database.uri()).assertSucceeded())
                .startsWith("Removed");
    }

    @Test
    void thePrintedSqlInstalls() {
        database.execute(Cli.run("install", "--print").assertSucceeded());
        assertThat(Installer.install(database.url())).hasValue(Installer.VERSION);
    }

    @Test
    void variablesAndThePasswordFileFillInTheUrl(@TempDir Path home) throws IOException {
        Path passwords =
                Files.writeString(home.resolve(".pgpass"), "127.0.0.1:*:*:postgres:" + Postgres.PASSWORD + "\n");
        Files.setPosixFilePermissions(passwords, PosixFilePermissions.fromString("rw-------"));
        var environment = Map.of(
                "HOME", home.toString(),
                "PGHOST", "127.0.0.1",
                "PGPORT", Integer.toString(database.server().port()),
                "PGUSER", "postgres",
                "PGDATABASE", database.name());
        assertThat(Cli.runProcess(environment, "install").assertSucceeded()).contains("/" + database.name());
    }

    @Test
    void tailPrintsJsonLinesOfItsChannelsAndLeavesNoSlot() {
        Program tail = Cli.startUntil(
                "Reading slot", "tail", "--db", database.install().uri(), "--json", "--channel", "a", "--channel", "b");
        database.send("other", "no");
        database.send("b", "two\nlines é\u009b");
        Wait.withinLimit().until(() -> tail.stdout().endsWith("\n"));
        tail.terminate();

        assertThat(tail.stdout()).hasLineCount(1).doesNotContain("\u009b");
        assertThat(Subscription.json(tail.stdout()).get("payload").asText()).isEqualTo("two\nlines é\u009b");
        Wait.withinLimit()
                .until(() -> database.query("SELECT 1 FROM pg_replication_slots WHERE database = current_database()")
                        == null);
    }

    @Test
    void tailOnAStandbyKeepsEscapesFromTheTerminal() {
        Database standby = database.install().on(Shared.standby());
        Program tail = Cli.startUntil("Reading slot", "tail", "--db", standby.uri(), "--primary", database.uri());
        database.send("c", "\u001b[2J");
        Wait.withinLimit().until(() -> tail.stdout().endsWith("\n"));
        tail.terminate();
        assertThat(tail.stdout()).endsWith("\tc\t\\u001b[2J\n");
    }

    @Test
    void tailSaysWhatItWaitsFor() {
        try (Client open = database.install().connect().execute("BEGIN", "SELECT pg_current_xact_id()")) {
            Program tail = Cli.startUntil(
                    "pg_log_standby_snapshot()",
                    "tail",
                    "--db",
                    database.on(Shared.standby()).uri());
            tail.terminate();
            tail.awaitExit(Wait.LIMIT);
            Wait.withinLimit()
                    .until(() -> Shared.standby()
                                    .query(database.name(), "SELECT 1 FROM pg_replication_slots WHERE temporary")
                            == null);
            open.execute("ROLLBACK");
        }
    }
}
