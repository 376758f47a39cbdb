package io.walnotify.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.walnotify.DatabaseUrl;
import io.walnotify.Notification;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Shared;
import io.walnotify.it.fixture.TcpProxy;
import io.walnotify.it.fixture.Wait;
import io.walnotify.replay.NotificationStream;
import io.walnotify.replay.StreamOptions;
import io.walnotify.sandbox.Postgres;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** The link goes half-open while the server makes a slot, which it may rightly take any time to do. */
@Execution(ExecutionMode.CONCURRENT)
class LostAnswerIT {
    @AutoClose
    private final Postgres server = Shared.SANDBOX.primary();

    @AutoClose
    private final TcpProxy proxy = new TcpProxy(server);

    private final Database database = Database.installed(server);
    private final DatabaseUrl url = DatabaseUrl.parse(TcpProxy.uri(database.name(), proxy));

    @Test
    void aDurableStreamConnectsAgainAndMissesNothing() {
        try (NotificationStream stream = openAndLoseTheAnswer(StreamOptions.durable(url, database.slot(), null))) {
            Wait.withinLimit().until(() -> database.slotState("confirmed_flush_lsn") != null);
            database.send("c", "sent meanwhile");

            List<Notification> received = Wait.withinLimit()
                    .until(
                            () -> Receiver.only(Notification.class, stream.poll(Duration.ofSeconds(1))),
                            all -> !all.isEmpty());
            assertThat(received).extracting(Notification::payload).containsExactly("sent meanwhile");
        }
    }

    @Test
    void aTemporaryStreamFailsAndTheServerFreesItsSlot() {
        try (NotificationStream stream = openAndLoseTheAnswer(StreamOptions.temporary(url))) {
            var failure = catchThrowableOfType(WalNotifyException.class, () -> stream.poll(Wait.LIMIT));

            assertThat(failure).hasMessageContaining("was lost while slot");
            assertThat(failure.kind()).isEqualTo(Kind.UNAVAILABLE);
            awaitSlots(0);
        }
    }

    private NotificationStream openAndLoseTheAnswer(StreamOptions options) {
        try (Client writer = database.connect().execute("BEGIN", "CREATE TABLE t ()")) {
            NotificationStream stream = NotificationStream.open(options);
            awaitSlots(1);
            proxy.dropTraffic();
            writer.execute("COMMIT");
            return stream;
        }
    }

    private void awaitSlots(int count) {
        Wait.withinLimit()
                .pollInterval(Duration.ofMillis(500))
                .until(() -> Integer.parseInt(database.query("SELECT count(*) FROM pg_replication_slots")) == count);
    }
}
