package io.walnotify.it.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.RunningGateway;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.Wait;
import io.walnotify.it.fixture.Wire;
import io.walnotify.it.fixture.WireClient;
import java.sql.SQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGNotification;

/** pgjdbc, unchanged, through a gateway to a standby. */
@Tag("postgres")
class ListenIT {
    @AutoClose
    private static final Database PRIMARY = Database.installed();

    @AutoClose
    private static final RunningGateway GATEWAY = RunningGateway.onStandby(PRIMARY);

    @ParameterizedTest
    @ValueSource(strings = {"preferQueryMode=simple", "prepareThreshold=1"})
    void aListenerOnAStandbyHearsTheWriter(String mode) {
        try (Client listener = GATEWAY.connect(mode).execute("LISTEN Orders");
                Client writer = PRIMARY.connect()) {
            assertThat(listener.query("SELECT pg_is_in_recovery()")).isEqualTo("t");
            assertThat(listener.query("SELECT pg_listening_channels()")).isEqualTo("orders");
            writer.send("other", "no").send("orders", "päy");
            assertThat(listener.awaitHeard(1))
                    .extracting(PGNotification::getName, PGNotification::getParameter, PGNotification::getPID)
                    .containsExactly(tuple("orders", "päy", writer.pid()));
        }
    }

    @Test
    void aListenIsInForceOnceItIsAcknowledged() {
        try (Client listener = GATEWAY.connect();
                Client writer = PRIMARY.connect()) {
            for (int i = 0; i < 200; i++) {
                listener.execute("UNLISTEN *", "LISTEN c" + i);
                writer.send("c" + i, "");
                assertThat(listener.awaitHeard(1))
                        .extracting(PGNotification::getName)
                        .containsExactly("c" + i);
            }
        }
    }

    @Test
    void aClientThatStartsToListenWhileATransactionIsDeliveredHearsNoPartOfIt() {
        try (Client witness = GATEWAY.connect().execute("LISTEN first");
                Client latecomer = GATEWAY.connect()) {
            PRIMARY.execute(
                    "SELECT count(walnotify.notify(CASE i WHEN 1 THEN 'first' WHEN 200000 THEN 'late' ELSE 'c' END, i::text))"
                            + " FROM generate_series(1, 200000) AS i");
            witness.awaitHeard(1);
            latecomer.execute("LISTEN late");
            PRIMARY.send("late", "next");
            assertThat(latecomer.awaitHeard(1))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("next");
        }
    }

    @Test
    void aListenIsInForceFromItsCommitThoughTheServerReportsThatLater() {
        try (Client witness = GATEWAY.connect().execute("LISTEN a", "SELECT pg_advisory_lock(1)");
                WireClient client = WireClient.login(GATEWAY.port(), PRIMARY.name())) {
            client.send(Wire.query("BEGIN; LISTEN a; COMMIT; SELECT pg_advisory_lock(1)"));
            Wait.withinLimit()
                    .until(() -> witness.query("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
                            != null);
            PRIMARY.send("a", "meanwhile");
            // More than the gateway keeps for all channels.
            PRIMARY.execute(
                    "SELECT count(walnotify.notify('b', i || repeat('x', 900000))) FROM generate_series(1, 6) i");
            PRIMARY.send("a", "last");
            witness.awaitHeard(2);
            witness.execute("SELECT pg_advisory_unlock(1)");

            assertThat(client.untilReady(1)).endsWith("C SELECT 1", "A a meanwhile", "A a last", "Z I");
        }
    }

    @Test
    void whatComesDuringATransactionIsHeldAndFilteredAtItsEnd() {
        try (Client listener = GATEWAY.connect().execute("LISTEN kept", "LISTEN dropped", "BEGIN", "SELECT 1");
                Client witness = GATEWAY.connect().execute("LISTEN kept")) {
            PRIMARY.send("added", "1");
            PRIMARY.send("dropped", "2");
            PRIMARY.send("kept", "3");
            witness.awaitHeard(1);
            assertThat(listener.execute("UNLISTEN dropped", "LISTEN added").heard())
                    .isEmpty();
            assertThat(listener.execute("COMMIT").awaitHeard(2))
                    .extracting(PGNotification::getParameter)
                    .containsExactly("1", "3");
        }
    }

    @Test
    void whatTheGatewayCannotServeGetsTheServersAnswer() throws SQLException {
        PRIMARY.execute("CREATE FUNCTION subscribe() RETURNS void LANGUAGE plpgsql AS 'BEGIN LISTEN c; END'");
        PRIMARY.on(Shared.standby());
        try (Client client = GATEWAY.connect()) {
            assertThat(client.refusalOf("SELECT subscribe()").state()).isEqualTo("25006");
            assertThat(client.refusalOf("DO $$BEGIN PERFORM 1; LISTEN c; END$$").state())
                    .isEqualTo("25006");
            assertThat(client.refusalOf("LISTEN *").state()).isEqualTo("42601");

            assertThat(client.connection().isValid(0)).isTrue();
        }
    }
}
