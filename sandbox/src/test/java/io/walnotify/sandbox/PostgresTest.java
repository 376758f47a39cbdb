package io.walnotify.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PostgresTest {
    private static final String DB = "postgres";

    @AutoClose
    private static final Sandbox SANDBOX = Sandbox.open();

    @Test
    void aStandbyFollowsItsPrimaryThroughACrashAndTakesOver() {
        Postgres primary = SANDBOX.primary();
        primary.execute(DB, "CREATE TABLE t AS SELECT 1 AS n");
        Postgres standby = SANDBOX.standbyOf(primary, "replica", Map.of());

        primary.kill();
        primary.start();
        primary.execute(DB, "INSERT INTO t VALUES (2)");
        standby.awaitReplayOf(primary);
        assertThat(primary.log()).contains("automatic recovery in progress");
        assertThat(primary.query(DB, "SELECT application_name FROM pg_stat_replication"))
                .isEqualTo("replica");

        primary.stop();
        standby.promote();
        standby.execute(DB, "INSERT INTO t VALUES (3)");
        assertThat(standby.query(DB, "SELECT sum(n) FROM t")).isEqualTo("6");
    }

    @Test
    void aPrimaryIsDurableAndCanBeReconfigured() {
        try (Postgres primary = SANDBOX.primary(Map.of("cluster_name", "it's"))) {
            assertThat(primary.query(DB, "SHOW fsync")).isEqualTo("on");
            assertThat(primary.query(DB, "SHOW synchronous_commit")).isEqualTo("on");
            assertThat(primary.query(DB, "SHOW cluster_name")).isEqualTo("it's");
            assertThatThrownBy(() -> primary.connect(DB, "postgres", "wrong"))
                    .hasMessageContaining("password authentication failed");

            primary.set("work_mem", "7MB");
            assertThat(primary.query(DB, "SHOW work_mem")).isEqualTo("7MB");

            primary.replaceHba("host all all 127.0.0.1/32 reject");
            assertThatThrownBy(() -> primary.connect(DB)).hasMessageContaining("pg_hba.conf rejects");
        }
    }

    @Test
    void aServerThatCannotStartShowsItsLog() {
        assertThatThrownBy(() -> SANDBOX.primary(Map.of("wal_level", "sideways")))
                .isInstanceOf(SandboxException.class)
                .hasMessageContaining("invalid value for parameter \"wal_level\"");
    }
}
