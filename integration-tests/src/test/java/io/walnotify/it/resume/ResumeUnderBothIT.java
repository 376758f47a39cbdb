package io.walnotify.it.resume;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Resumer;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.sandbox.Postgres;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Under {@code --hear both}, asking for ids takes nothing away from what a session hears. */
@Execution(ExecutionMode.CONCURRENT)
@ResourceLock("ResumeUnderBothIT")
class ResumeUnderBothIT {
    @AutoClose
    private static final Postgres PRIMARY = Shared.SANDBOX.primary();

    @AutoClose
    private static final Postgres STANDBY = Shared.SANDBOX.standbyOf(PRIMARY);

    private final Database database = Database.installed(PRIMARY);

    @ParameterizedTest
    @ValueSource(
            strings = {
                "LISTEN c; LISTEN walnotify_position",
                "LISTEN c|LISTEN walnotify_position",
                "LISTEN c|SET walnotify.payload = 'envelope'"
            })
    void aSessionThatTurnsToIdsGoesOnHearingStockNotify(String statements) {
        try (RunningGateway gateway = gateway();
                Client client = gateway.connect().execute(statements.split("\\|"))) {
            database.execute("NOTIFY c, 'stock'");

            Wait.withinLimit()
                    .until(() -> client.heard().stream()
                            .anyMatch(heard -> heard.getName().equals("c")
                                    && heard.getParameter().contains("stock")));
        }
    }

    @Test
    void aStockNotificationHasAnIdOfItsOwnAfterWhichTheWalResumes() {
        try (RunningGateway gateway = gateway()) {
            List<String> ids;
            try (Resumer listener = Resumer.listen(gateway, "", "c")) {
                database.send("c", "before");
                listener.ids(1);
                database.execute("NOTIFY c, 'one'; NOTIFY c, 'two'");
                ids = listener.ids(2);
            }
            database.send("c", "after");

            assertThat(ids).hasSize(2).doesNotHaveDuplicates();
            try (Resumer listener = Resumer.listen(gateway, ids.get(1), "c")) {
                assertThat(listener.payloads(1)).containsExactly("after");
            }
        }
    }

    @Test
    void aResumeDeliversBothKindsAndOnlyAListenerThatHasHeardStockNotifyNeedsAGatewayThatVouches() {
        try (RunningGateway gateway = gateway();
                RunningGateway late = gateway();
                Resumer listener = Resumer.listen(gateway, "", "c")) {
            List<String> all = List.of("wal 1", "stock 2", "wal 3", "stock 4", "wal 5");
            List<String> ids = new ArrayList<>();
            for (String payload : all) {
                database.execute("SELECT " + (payload.startsWith("wal") ? "walnotify.notify" : "pg_notify") + "('c', '"
                        + payload + "')");
                ids.addAll(listener.ids(1));
            }

            for (int i = 0; i < 4; i++) {
                try (Resumer resumer = Resumer.listen(gateway, ids.get(i), "c")) {
                    assertThat(resumer.payloads(4 - i)).isEqualTo(all.subList(i + 1, 5));
                }
            }
            assertThat(ids.get(0)).doesNotContain("q-");
            try (Client client = late.connect()) {
                assertThat(client.warningsOf("SET walnotify.since = '" + ids.get(0) + "'; LISTEN c"))
                        .anyMatch(warning -> warning.contains("stock NOTIFY"));
                assertThat(client.awaitPayloads(2)).containsExactly("wal 3", "wal 5");
            }
            Resumer.assertRefused(late, ids.get(2), "without a break");
        }
    }

    @Tag("clients")
    @Test
    void whatTheModuleCopiesIsHeardOnceAndCanBeResumed() {
        try (Postgres server = Shared.primaryWithModule(Map.of())) {
            Database capturing = Database.capturing(server, "both");
            try (RunningGateway gateway = RunningGateway.start(capturing.uri(), "--hear", "both", "--history=1h");
                    Resumer listener = Resumer.listen(gateway, "", "c")) {
                capturing.execute(
                        "DO $$BEGIN FOR i IN 1..200 LOOP PERFORM pg_notify('c', 'same'); COMMIT; END LOOP; END$$");
                capturing.execute("SET walnotify.capture = off", "NOTIFY c, 'uncopied'");

                List<String> ids = listener.ids(201);
                assertThat(ids).hasSize(201).last().asString().startsWith("p-");
                assertThat(ids.subList(0, 200)).allMatch(id -> id.startsWith("t-"));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"UNLISTEN *", "DISCARD ALL"})
    void aResetWorksWhileSinceIsSet(String reset) {
        try (RunningGateway gateway = gateway();
                Resumer listener = Resumer.listen(gateway, Resumer.position(gateway), "c")) {
            assertThat(listener.client().execute(reset).query("SELECT count(*) FROM pg_listening_channels()"))
                    .isEqualTo("0");
        }
    }

    private RunningGateway gateway() {
        return RunningGateway.onStandby(database, STANDBY, "--hear", "both", "--history=1h");
    }
}
