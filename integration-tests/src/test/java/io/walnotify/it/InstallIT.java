package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.replay.Slots;
import io.walnotify.sandbox.Postgres;
import io.walnotify.schema.Installer;
import io.walnotify.schema.Shadow;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("postgres")
class InstallIT {
    private static final String OBJECTS = """
            SELECT (SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'walnotify%')
                 + (SELECT count(*) FROM pg_publication)""";

    private static final String ROUTINES = """
            SELECT string_agg(pg_get_functiondef(oid), '' ORDER BY oid::regprocedure::text)
            FROM pg_proc WHERE pronamespace::regnamespace::text LIKE 'walnotify%'""";

    @AutoClose
    private final Database database = Database.empty(Shared.primary(), "UTF8");

    @Test
    void anOwnerWhoIsNoSuperuserInstallsTwiceAndUninstalls() {
        String owner = database.newRole("");
        database.execute("ALTER DATABASE " + database.name() + " OWNER TO " + owner);
        DatabaseUrl url = DatabaseUrl.parse(database.uri(owner));

        assertThat(Installer.install(url)).isEmpty();
        assertThat(Installer.install(url)).hasValue(3);
        assertThat(database.query(OBJECTS)).isEqualTo("3");

        assertThat(Installer.uninstall(url, false)).isTrue();
        assertThat(database.query(OBJECTS)).isEqualTo("0");
        assertThat(Installer.uninstall(url, false)).isFalse();
    }

    @Test
    void aRoleWithoutCreateIsToldSo() {
        assertRefused(
                () -> Installer.install(DatabaseUrl.parse(database.uri(database.newRole("")))),
                Kind.PRIVILEGE,
                "permission denied");
        assertThat(database.query(OBJECTS)).isEqualTo("0");
    }

    @Test
    void atAWalLevelThatCannotBeDecodedItInstallsAndTheFunctionNamesTheRemedy() {
        try (Postgres replica = Shared.primaryThatCannotDecode()) {
            Database other = Database.empty(replica, "UTF8");
            assertThat(Cli.run("install", "--db", other.uri()).assertSucceeded())
                    .contains("Installed version 3", "walnotify.notify() fails for now");
            try (Client client = other.connect()) {
                for (String arguments : List.of("'c'", "'c', 'p', 'key'", "'c', ordered => false")) {
                    Client.Refused refusal = client.refusalOf("SELECT walnotify.notify(" + arguments + ")");
                    assertThat(refusal).hasMessageContaining("ALTER SYSTEM SET wal_level = logical");
                    assertThat(refusal.state()).isEqualTo("55000");
                }
            }
            assertThatThrownBy(() -> Shadow.install(other.url()))
                    .hasMessageContaining("the shadow needs wal_level = logical");
        }
    }

    @Test
    void aStandbyPointsToThePrimary() {
        assertRefused(() -> database.on(Shared.standby()).install(), Kind.SERVER, "Run this on the primary");
    }

    @Test
    void aNewerSchemaIsLeftAlone() {
        database.install().execute("COMMENT ON SCHEMA walnotify IS 'walnotify schema version 99'");
        assertRefused(database::install, Kind.INSTALLATION, "version 99");
        assertRefused(() -> Installer.uninstall(database.url(), true), Kind.INSTALLATION, "version 99");
    }

    @Test
    void aPublicationWithTablesIsNotTakenOver() {
        database.execute("CREATE TABLE t (i int)", "CREATE PUBLICATION walnotify FOR TABLE t");
        assertThatThrownBy(database::install).hasMessageContaining("Rename that publication");
    }

    @Test
    void uninstallRefusesWhileASlotNeedsThePublication() {
        Receiver.durable(database.install(), null).close();
        assertRefused(
                () -> Installer.uninstall(database.url(), false),
                Kind.SLOT,
                database.slot().value());

        database.awaitSlotFree();
        Slots.drop(database.url(), database.slot());
        assertThat(Installer.uninstall(database.url(), false)).isTrue();
    }

    @Test
    void uninstallKeepsWhatOthersPutInTheSchema() {
        database.install().execute("CREATE TABLE walnotify.mine AS SELECT 7 AS i");
        Installer.uninstall(database.url(), false);
        assertThat(database.query("SELECT i FROM walnotify.mine")).isEqualTo("7");
        assertThat(database.query("SELECT to_regproc('walnotify.notify')")).isNull();
    }

    @Test
    void noSlotIsMadeWithoutThePublication() {
        database.install().execute("DROP PUBLICATION walnotify");
        assertRefused(() -> Receiver.durable(database, null), Kind.INSTALLATION, "walnotify install");
        assertThat(database.slotState("slot_name")).isNull();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3})
    void eachReleasedSchemaIsReadUpgradedAndRemoved(int version) {
        database.installGolden(version);
        try (Receiver receiver = Receiver.of(database)) {
            database.send("c", "before");
            assertThat(Installer.install(database.url())).hasValue(version);
            database.send("c", "after");
            assertThat(receiver.payloads(database)).containsExactly("before", "after");
        }
        assertThat(database.query(ROUTINES)).isEqualTo(Database.installed().query(ROUTINES));
        Installer.uninstall(database.url(), true);
        database.installGolden(version);
        Installer.uninstall(database.url(), true);
        assertThat(database.query(OBJECTS)).isEqualTo("0");
    }

    @Test
    void aChangeToTheRoutinesNeedsANewVersion() {
        assertThat(database.installGolden(Installer.VERSION).query(ROUTINES))
                .isEqualTo(Database.installed().query(ROUTINES));
    }

    private static void assertRefused(Runnable action, Kind kind, String phrase) {
        WalNotifyException refusal = catchThrowableOfType(WalNotifyException.class, action::run);
        assertThat(refusal).hasMessageContaining(phrase);
        assertThat(refusal.kind()).isEqualTo(kind);
    }
}
