package io.walnotify.it;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.walnotify.DatabaseUrl;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.replay.Slots;
import io.walnotify.sandbox.Postgres;
import io.walnotify.schema.Installer;
import java.io.IOException;
import java.io.InputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
class InstallIT {
    private static final String OBJECTS = """
            SELECT (SELECT count(*) FROM pg_namespace WHERE nspname = 'walnotify')
                 + (SELECT count(*) FROM pg_publication)""";

    @AutoClose
    private final Database database = Database.empty(Shared.primary(), "UTF8");

    @Test
    void anOwnerWhoIsNoSuperuserInstallsTwiceAndUninstalls() {
        String owner = database.newRole("");
        database.execute("ALTER DATABASE " + database.name() + " OWNER TO " + owner);
        DatabaseUrl url = DatabaseUrl.parse(database.uri(owner));

        assertThat(Installer.install(url)).isEmpty();
        assertThat(Installer.install(url)).hasValue(1);
        assertThat(database.query(OBJECTS)).isEqualTo("2");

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
    void theWrongWalLevelIsNamedWithItsRemedy() {
        try (Postgres replica = Shared.primaryThatCannotDecode()) {
            assertRefused(() -> Database.installed(replica), Kind.SERVER, "ALTER SYSTEM SET wal_level = logical");
            assertThatThrownBy(() -> replica.execute("postgres", Installer.script()))
                    .hasMessageContaining("wal_level = logical");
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

    @Test
    void version1OfTheSchemaIsReadAndUpgraded() throws IOException {
        try (InputStream golden = getClass().getResourceAsStream("/golden/schema-1.sql")) {
            database.execute(new String(golden.readAllBytes(), UTF_8));
        }
        try (Receiver receiver = Receiver.of(database)) {
            database.send("c", "before");
            assertThat(Installer.install(database.url())).hasValue(1);
            database.send("c", "after");
            assertThat(receiver.payloads(database)).containsExactly("before", "after");
        }
    }

    private static void assertRefused(Runnable action, Kind kind, String phrase) {
        WalNotifyException refusal = catchThrowableOfType(WalNotifyException.class, action::run);
        assertThat(refusal).hasMessageContaining(phrase);
        assertThat(refusal.kind()).isEqualTo(kind);
    }
}
