package io.walnotify.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.DatabaseUrl;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.schema.Installer;
import io.walnotify.schema.Shadow;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

@Tag("postgres")
class ShadowIT {
    @AutoClose
    private final Database database = Database.empty(Shared.primary(), "UTF8");

    @Test
    void anExistingTriggerGoesThroughTheWalUntilUninstall() {
        String owner = database.newRole("");
        database.execute(
                "ALTER DATABASE " + database.name() + " OWNER TO " + owner,
                "CREATE TABLE jobs (id int)",
                "CREATE FUNCTION wake() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_notify('jobs', NEW.id::text); RETURN NULL; END$$",
                "CREATE TRIGGER wake AFTER INSERT ON jobs FOR EACH ROW EXECUTE FUNCTION wake()");
        String said = Cli.run("install", "--db", database.uri(owner), "--shadow-pg-notify")
                .assertSucceeded();
        assertThat(said).contains("Native listeners will stop hearing").doesNotContain("wake");
        assertThat(Shadow.install(database.url()).searchPath())
                .isEqualTo("\"$user\", public, walnotify_shadow, pg_catalog");

        try (Client listener = database.connect().execute("LISTEN jobs");
                Client writer = database.connect()) {
            try (Receiver receiver = Receiver.of(database)) {
                writer.execute(
                        "BEGIN", "INSERT INTO jobs VALUES (1), (1), (2)", "SELECT pg_notify('jobs', NULL)", "COMMIT");
                assertThat(receiver.payloads(database)).containsExactly("1", "2", "");
            }
            assertThat(writer.query("SELECT current_schema()")).isEqualTo("public");
            assertThat(writer.refusalOf("SELECT pg_notify('', '')").state()).isEqualTo("22023");

            Installer.uninstall(DatabaseUrl.parse(database.uri(owner)), true);
            writer.execute("INSERT INTO jobs VALUES (3)");
            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("3");
        }
        assertThat(database.query("SELECT source FROM pg_settings WHERE name = 'search_path'"))
                .isEqualTo("default");
        assertThat(database.query("SELECT to_regnamespace('walnotify_shadow')")).isNull();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "\"A, \"\"b\", public | \"A, \"\"b\", public, walnotify_shadow, pg_catalog",
                "public, pg_catalog, other | public, walnotify_shadow, pg_catalog, other",
                "public, pg_temp | public, walnotify_shadow, pg_catalog, pg_temp"
            })
    void theDatabasesOwnPathIsKeptAndRestored(String before, String after) {
        database.install().execute("ALTER DATABASE " + database.name() + " SET search_path = " + before);
        Shadow.install(database.url());
        assertThat(database.query("SHOW search_path")).isEqualTo(after);
        Installer.uninstall(database.url(), false);
        assertThat(database.query("SHOW search_path")).isEqualTo(before);
    }

    @Test
    void aPathThatWasChangedSinceLosesOnlyTheShadow() {
        Shadow.install(database.install().url());
        database.execute("ALTER DATABASE " + database.name() + " SET search_path = app, walnotify_shadow, pg_catalog");
        Installer.uninstall(database.url(), false);
        assertThat(database.query("SHOW search_path")).isEqualTo("app, pg_catalog");
    }

    @Test
    void nothingChangesIfABuiltInWouldBeHiddenOrThePathIsUnknown() {
        database.install().execute("CREATE TABLE line (id int)");
        assertThatThrownBy(() -> Shadow.install(database.url()))
                .hasMessageContainingAll("public.line would hide", "Rename it");
        assertThatThrownBy(() -> Shadow.install(database.url().with("options", "-c search_path=x")))
                .hasMessageContaining("search_path of its own");
        assertThat(database.query("SHOW search_path")).isEqualTo("\"$user\", public");

        database.execute("ALTER DATABASE " + database.name() + " SET search_path = absent, pg_catalog, public");
        assertThatThrownBy(() -> Shadow.install(database.url())).hasMessageContaining("new tables would go there");
    }

    @Test
    void theInstallerRunsNothingThatHidesABuiltIn() {
        Shadow.install(database.install().url());
        database.execute("CREATE FUNCTION public.pg_is_in_recovery() RETURNS boolean RETURN true");
        assertThat(Installer.install(database.url())).hasValue(Installer.VERSION);
        assertThat(Installer.uninstall(database.url(), false)).isTrue();
    }

    @Test
    void theCallersThatAreMissedAreListed() {
        String role = database.newRole("");
        database.install()
                .execute(
                        "GRANT CREATE ON SCHEMA public TO PUBLIC",
                        "CREATE FUNCTION caught() RETURNS void LANGUAGE plpgsql AS $$BEGIN /* ; NOTIFY c */ PERFORM pg_notify('c', 'we notify you'); END$$",
                        "CREATE FUNCTION qualified() RETURNS void LANGUAGE sql AS $$SELECT pg_catalog.pg_notify('c', '')$$",
                        "CREATE FUNCTION statement() RETURNS void LANGUAGE plpgsql AS $$BEGIN NOTIFY c; END$$",
                        "CREATE FUNCTION pinned() RETURNS void LANGUAGE sql SET search_path = public AS $$SELECT pg_notify('c', '')$$",
                        "CREATE FUNCTION atomic() RETURNS void BEGIN ATOMIC SELECT pg_notify('c', ''); END",
                        "CREATE FUNCTION definer() RETURNS void LANGUAGE sql SET search_path = public AS 'SELECT caught()'",
                        "CREATE VIEW v AS SELECT pg_notify('c', '')::text",
                        "CREATE TABLE t (); CREATE RULE r AS ON INSERT TO t DO ALSO NOTIFY c",
                        "ALTER ROLE " + role + " IN DATABASE " + database.name() + " SET search_path = public");
        try (Client open = database.connect()) {
            Shadow.Report report = Shadow.install(database.url());

            assertThat(open.query("SHOW search_path")).doesNotContain("walnotify_shadow");
            assertThat(report.warnings()).singleElement().asString().contains("REVOKE CREATE ON SCHEMA public");
            assertThat(report.misses()).isNotEmpty().noneMatch(miss -> miss.contains("caught"));
            assertThat(String.join("\n", report.misses()))
                    .contains(
                            "qualified() calls",
                            "statement() runs",
                            "pinned() has",
                            "atomic() was bound",
                            "view public.v was",
                            "rule r on",
                            "of their own (1)",
                            "role " + role,
                            "connections that are open");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"SQL_ASCII", "WIN1252", "EUC_JP"})
    void itIsRefusedWhereSomeTextHasNoUtf8Form(String encoding) {
        Database other = Database.empty(Shared.primary(), encoding).install();

        assertThatThrownBy(() -> Shadow.install(other.url())).hasMessageContainingAll(encoding, "run a relay");
        assertThat(other.query("SELECT to_regnamespace('walnotify_shadow')")).isNull();
    }

    @Test
    void inLatin1EveryByteGoesThrough() {
        Database other = Database.empty(Shared.primary(), "LATIN1").install();
        Shadow.install(other.url());

        try (Receiver receiver = Receiver.of(other)) {
            other.execute("SELECT pg_notify('c', E'caf\\351\\201')");
            assertThat(receiver.payloads(other)).containsExactly("café\u0081");
        }
    }
}
