package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Cli;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No platform is run here. A stock server is given the trace by which doctor knows each. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("DoctorPlatformsIT")
class DoctorPlatformsIT {
    @AutoClose
    private static final Postgres SERVER = Shared.SANDBOX.primary(18, Map.of("wal_level", "replica"));

    private final Database database = Database.empty(SERVER, "UTF8");
    private final String role = database.newRole("");

    @AfterEach
    void removeTraces() {
        database.execute("DROP ROLE IF EXISTS rds_superuser, azure_pg_admin, cloudsqlsuperuser, neon_superuser");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            CREATE ROLE rds_superuser     | Amazon RDS       | DB parameter group, set rds.logical_replication to 1 | GRANT rds_replication TO
            CREATE ROLE rds_superuser; CREATE FUNCTION aurora_version() RETURNS text RETURN '' | Amazon Aurora | DB cluster parameter group, set max_slot_wal_keep_size to "51200" | GRANT rds_replication TO
            CREATE ROLE azure_pg_admin    | Azure            | parameters, set wal_level to "logical"               | platform-drops-slots
            CREATE ROLE cloudsqlsuperuser | Google Cloud SQL | set cloudsql.logical_decoding to on                  | REPLICATION;
            CREATE ROLE neon_superuser    | Neon             | enable logical replication                           | 40 hours
            ALTER DATABASE DB SET cnpg.config_sha256 = 'a' | CloudNativePG | spec.postgresql.parameters, set wal_level | spec.managed.roles
            SET application_name = 'Patroni heartbeat' | Patroni | $ patronictl edit-config --force --pg 'wal_level=logical' | ignore_slots
            """)
    void theFixesAreThePlatformsOwn(String trace, String platform, String oneFix, String another) {
        try (Client operator = database.connect()) {
            operator.execute(trace.replace(" DB ", " " + database.name() + " "));

            assertThat(Cli.run("doctor", "--db", database.uri(role)).out())
                    .contains("It runs on " + platform, oneFix, another)
                    .doesNotContain("ALTER SYSTEM", "pg_reload_conf");
        }
    }

    @Test
    void aQueryThatTheServerRefusesSkipsOnlyTheChecksThatNeedIt() {
        database.execute(
                "REVOKE SELECT ON pg_stat_wal_receiver, pg_stat_replication, pg_prepared_xacts FROM PUBLIC",
                "REVOKE EXECUTE ON FUNCTION pg_last_wal_replay_lsn() FROM PUBLIC");
        try (Postgres standby = Shared.SANDBOX.standbyOf(SERVER)) {
            assertThat(Cli.run("doctor", "--db", database.uri(role)).out())
                    .contains(
                            "FAILURE wal-level",
                            "FAILURE installation",
                            "SKIPPED prepared-transaction",
                            "SKIPPED free-walsenders");
            assertThat(Cli.run("doctor", "--db", database.on(standby).uri(role)).out())
                    .contains(
                            "FAILURE wal-level",
                            "SKIPPED not-streaming",
                            "permission denied for view pg_stat_wal_receiver",
                            "SKIPPED slot-inactive");
        }
    }
}
