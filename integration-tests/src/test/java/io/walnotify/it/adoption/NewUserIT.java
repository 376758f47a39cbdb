package io.walnotify.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Each first mistake gets one line with its cause and remedy, from every command that connects. */
class NewUserIT {
    private static final List<String> COMMANDS = List.of("install", "tail", "relay --channel c", "gateway --port 0");

    /** A gateway with its defaults is not among them, since it serves stock NOTIFY where there is no WAL to read. */
    private static final List<String> NEED_THE_WAL =
            List.of("tail", "relay --channel c", "gateway --port 0 --hear wal");

    @AutoClose
    private final Database database = Database.empty(Shared.primary(), "UTF8");

    @Test
    void aWrongPassword() {
        assertEachSays(COMMANDS, database.server().url(database.name(), "postgres", "mistyped"), "Check the password");
    }

    @Test
    void aWrongPort() {
        assertEachSays(
                COMMANDS,
                "postgresql://postgres@127.0.0.1:" + Shared.SANDBOX.freePort() + "/app",
                "Check the host and port");
    }

    @Test
    void noInstall() {
        assertEachSays(NEED_THE_WAL, database.uri(), "Run 'walnotify install'");
    }

    @Test
    void walLevelReplica() {
        try (Postgres server = Shared.primaryThatCannotDecode()) {
            assertEachSays(NEED_THE_WAL, server.url("postgres"), "ALTER SYSTEM SET wal_level = logical");
        }
    }

    private static void assertEachSays(List<String> commands, String url, String remedy) {
        for (String command : commands) {
            Cli.Result result = Cli.run((command + " --db " + url).split(" "));
            result.assertFailed(1, remedy);
            assertThat(result.err()).as(command).hasLineCount(1).doesNotContain("mistyped");
        }
    }
}
