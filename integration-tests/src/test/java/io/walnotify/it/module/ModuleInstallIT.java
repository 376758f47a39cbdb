package io.walnotify.it.module;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.ExaminedDatabase;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Checkout;
import io.walnotify.sandbox.Postgres;
import io.walnotify.sandbox.Sandbox;
import io.walnotify.schema.ServerModule;
import io.walnotify.tools.doctor.Finding;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code install --module}, its undoing, and what doctor says of each step. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("ModuleInstallIT")
class ModuleInstallIT {
    private static final String LANGUAGE =
            "SELECT lanname FROM pg_proc JOIN pg_language AS l ON l.oid = prolang WHERE proname = 'notify' AND pronamespace = 'walnotify'::regnamespace";
    private static final String ROUTINES =
            "SELECT string_agg(pg_get_functiondef(oid), '' ORDER BY oid::regprocedure::text) FROM pg_proc WHERE pronamespace::regnamespace::text LIKE 'walnotify%'";

    @AutoClose
    private static final Postgres PRIMARY = Shared.primaryWithModule(Map.of());

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    @Tag("postgres")
    void itGoesOntoAReleasedSchemaAndComesOffAgain(int version) {
        Database database = Database.empty(PRIMARY, "UTF8").installGolden(version);
        database.execute("CREATE VIEW v AS SELECT walnotify.notify('c', 'by the view')::text");

        assertThat(Cli.run("install", "--module", "--db", database.uri()).assertSucceeded())
                .contains("Set the database up for the module", "walnotify.capture");
        Cli.run("install", "--db", database.uri()).assertSucceeded();
        assertThat(database.query(LANGUAGE)).isEqualTo("c");
        database.execute("ALTER DATABASE " + database.name() + " SET walnotify.capture = wal");
        try (Receiver receiver = Receiver.of(database)) {
            database.execute("TABLE v", "NOTIFY c, 'captured'");
            Cli.run("uninstall", "--module", "--db", database.uri()).assertSucceeded();
            database.execute("TABLE v", "NOTIFY c, 'stock'");

            assertThat(receiver.payloads(database)).containsExactly("by the view", "captured", "by the view");
        }
        assertThat(database.query(ROUTINES))
                .isEqualTo(Database.installed(PRIMARY).query(ROUTINES));

        database.capture("wal");
        Cli.run("uninstall", "--force", "--db", database.uri()).assertFailed(1, "depend");
        assertThat(ServerModule.read(database.url()).installed()).isTrue();
        database.execute("DROP VIEW v");
        Cli.run("uninstall", "--force", "--db", database.uri()).assertSucceeded();
        assertThat(
                        database.query(
                                "SELECT count(*) || ' ' || current_setting('walnotify.capture') FROM pg_namespace WHERE nspname LIKE 'walnotify%'"))
                .isEqualTo("0 off");
    }

    @Test
    void aChangeToItsRoutinesNeedsANewVersion() throws IOException {
        Database released = Database.installed(PRIMARY);
        try (InputStream golden = getClass().getResourceAsStream("/golden/module-2.sql")) {
            released.execute(new String(golden.readAllBytes(), UTF_8));
        }
        assertThat(released.query(ROUTINES))
                .isEqualTo(Database.capturing(PRIMARY, "off").query(ROUTINES));

        released.execute("COMMENT ON SCHEMA walnotify_module IS 'walnotify module version 99'");
        Cli.run("uninstall", "--db", released.uri()).assertFailed(1, "newer walnotify");
    }

    @Test
    void itsFirstVersionIsUpgraded() throws IOException {
        Database database = Database.empty(PRIMARY, "UTF8").installGolden(2);
        try (InputStream golden = getClass().getResourceAsStream("/golden/module-1.sql")) {
            database.execute(new String(golden.readAllBytes(), UTF_8));
        }

        Cli.run("install", "--db", database.uri()).assertSucceeded();

        assertThat(database.query(ROUTINES))
                .isEqualTo(Database.capturing(PRIMARY, "off").query(ROUTINES));
    }

    @Test
    void aDumpRestores() {
        Database original = Database.capturing(PRIMARY, "wal");
        original.execute("CREATE VIEW v AS SELECT pg_notify('c', 'restored')::text");
        Database copy = Database.empty(PRIMARY, "UTF8");
        String bin =
                Checkout.root().resolve("integration-tests/target/conda/bin").toString();
        Shared.SANDBOX.run(
                "restore",
                List.of(
                        "bash",
                        "-c",
                        "set -o pipefail; \"$0/pg_dump\" \"$1\" | \"$0/psql\" -X -v ON_ERROR_STOP=1 \"$2\"",
                        bin,
                        original.uri(),
                        copy.uri()),
                Map.of());

        try (Receiver receiver = Receiver.of(copy)) {
            copy.execute("SET walnotify.capture = wal", "TABLE v");
            assertThat(receiver.payloads(copy)).containsExactly("restored");
        }
        assertThat(copy.query(LANGUAGE)).isEqualTo("c");
    }

    @Test
    void aMissingLibraryOrPrivilegeIsNamed() {
        Database database = Database.empty(PRIMARY, "UTF8");
        String owner = database.newRole("");
        database.execute("ALTER DATABASE " + database.name() + " OWNER TO " + owner);
        assertThat(Cli.run("install", "--module", "--db", database.uri(owner)).err())
                .contains("needs a superuser");

        try (Postgres without = Shared.SANDBOX.primary()) {
            assertThat(Cli.run("install", "--module", "--db", without.url("postgres"))
                            .err())
                    .contains("lacks the library", "make install");
        }
    }

    @Test
    void doctorsFixesLeadThroughEveryStepAndItWarnsOfAStandbyWithoutTheLibrary() {
        try (Postgres server = Shared.SANDBOX.primary(Map.of(
                "dynamic_library_path",
                Shared.SANDBOX.modulePath(Sandbox.defaultMajor()),
                "shared_preload_libraries",
                "pg_stat_statements"))) {
            Database database = Database.installed(server);
            Receiver.durable(database, null).close();
            ExaminedDatabase examined = ExaminedDatabase.on(database);
            assertThat(examined.asSuperuser())
                    .noneMatch(finding -> finding.check().startsWith("module"));
            database.execute(
                    "ALTER DATABASE " + database.name() + " SET walnotify.capture = 'both'",
                    "GRANT pg_read_all_settings TO " + examined.role());

            Stream.of("module-preload", "module-install", "module-plugin", "module-slot")
                    .forEach(check -> examined.assertFixWorks(check, Finding.Level.WARNING));
            database.execute("ALTER DATABASE " + database.name() + " RESET walnotify.capture");
            examined.assertFixWorks("module-capture", Finding.Level.WARNING);
            assertThat(database.query("SHOW shared_preload_libraries")).isEqualTo("pg_stat_statements, walnotify");
            assertThat(examined.asSuperuser())
                    .noneMatch(finding -> finding.check().startsWith("module"));

            try (Postgres lacking = Shared.SANDBOX.standbyOf(
                            server,
                            "lacking",
                            Map.of("shared_preload_libraries", "", "dynamic_library_path", "$libdir"));
                    Postgres unloaded =
                            Shared.SANDBOX.standbyOf(server, "unloaded", Map.of("shared_preload_libraries", ""))) {
                assertThat(examined.on(lacking)
                                .awaitFinding("module-library", Finding.Level.WARNING)
                                .problem())
                        .contains("If it takes over");
                examined.on(unloaded).assertFixWorks("module-preload", Finding.Level.WARNING);
            }
        }
    }
}
