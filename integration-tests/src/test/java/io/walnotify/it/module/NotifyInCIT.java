package io.walnotify.it.module;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.NotifyFunctionIT;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Shared;
import io.walnotify.sandbox.Postgres;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;

/** The module's {@code walnotify.notify()} passes the tests of the PL/pgSQL one. */
@Tag("clients")
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("NotifyInCIT")
class NotifyInCIT extends NotifyFunctionIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.primaryWithModule(Map.of());

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    @Override
    protected Database newDatabase() {
        return Database.capturing(PRIMARY, "off");
    }

    @Override
    protected Postgres standby() {
        return STANDBY;
    }

    @Test
    void aRoleThatMayNotEmitMessagesMayNotCallIt() {
        Database database = newDatabase();
        database.execute("REVOKE EXECUTE ON FUNCTION pg_logical_emit_message(boolean, text, bytea"
                + (PRIMARY.major() >= 17 ? ", boolean" : "") + ") FROM PUBLIC");
        try (Client client = database.connect().execute("SET ROLE " + database.newRole(""))) {
            assertThat(client.refusalOf("SELECT walnotify.notify('c')"))
                    .hasMessageContaining("permission denied for function pg_logical_emit_message");
        }
    }
}
