package io.walnotify.it.run;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunProcess;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a new user gets wrong. Kafka is down throughout, and each fault gives one line. */
class FirstRunIT {
    private final String brokers = "127.0.0.1:" + Shared.SANDBOX.freePort();

    @Test
    void aWrongPassword() {
        run(Database.installed(), Map.of("database.password", "wrong"))
                .assertRefused("database.password: ", "Check the password of role \"postgres\"");
    }

    @Test
    void aWrongPort() {
        String address = "127.0.0.1:" + Shared.SANDBOX.freePort();
        run(Database.installed(), Map.of("database.url", "postgresql://app@" + address + "/app"))
                .assertRefused("database.url: ", address, "Check the host and port");
    }

    @Test
    void noInstall() {
        run(Database.empty(Shared.primary(), "UTF8"), Map.of()).assertRefused("walnotify install");
    }

    @Test
    void walLevelReplica() {
        try (Postgres server = Shared.primaryThatCannotDecode()) {
            run(new Database(server, "postgres"), Map.of()).assertRefused("wal_level", "logical", "restart");
        }
    }

    @Test
    void kafkaDownLeavesNoSlot() {
        Database database = Database.installed();
        run(database, Map.of()).assertRefused("Kafka at " + brokers, "no broker answers", "bootstrap.servers");
        assertThat(database.query("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"))
                .isEqualTo("0");
    }

    private RunProcess run(Database database, Map<String, String> settings) {
        return RunProcess.launch(RunProcess.PROPERTIES, database, brokers, settings);
    }
}
