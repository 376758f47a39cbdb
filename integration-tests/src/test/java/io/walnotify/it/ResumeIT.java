package io.walnotify.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.Event;
import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.Rejection;
import io.walnotify.it.fixture.Client;
import io.walnotify.it.fixture.Database;
import io.walnotify.it.fixture.Receiver;
import io.walnotify.it.fixture.Wait;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
class ResumeIT {
    @AutoClose
    private final Database database = Database.installed();

    @Test
    void aStreamResumesExactlyFromEveryPosition() {
        List<Event> all;
        try (Receiver receiver = Receiver.durable(database, null);
                Client one = database.connect();
                Client two = database.connect()) {
            one.execute("BEGIN")
                    .send("c", "a")
                    .send("c", "b")
                    .send("c", "a")
                    .send("c", "c")
                    .send("c", "b");
            two.execute("BEGIN")
                    .send("c", "x")
                    .execute("SELECT pg_logical_emit_message(true, 'walnotify', 'junk')")
                    .send("c", "y");
            // With nothing between them, this ends where a commit starts, which ends where the next one starts.
            one.execute("SELECT walnotify.notify('c', 'unordered', ordered => false)", "COMMIT");
            two.execute("COMMIT");
            all = receiver.events(database);
        }
        assertThat(ids(all)).hasSize(7).doesNotHaveDuplicates();

        for (int i = 0; i < all.size(); i++) {
            database.awaitSlotFree();
            try (Receiver resumed = Receiver.durable(database, all.get(i).position())) {
                assertThat(ids(resumed.eventsUntilMarker()))
                        .as("after %s", all.get(i))
                        .isEqualTo(ids(all.subList(i + 1, all.size())));
            }
        }
    }

    @Test
    void theSlotMovesOnlyToWhatIsConfirmed() {
        try (Receiver receiver = Receiver.durable(database, null)) {
            database.send("c", "1", "2");
            Position first = receiver.nextNotification().position();
            Position second = receiver.nextNotification().position();
            receiver.stream().confirm(new Position(first.systemId(), 1, Lsn.parse("FF/0"), 0));
            receiver.stream().confirm(first);

            Callable<Boolean> atFirst = () -> first.lsn().equals(Lsn.parse(database.slotState("confirmed_flush_lsn")));
            Wait.throughout(Duration.ofMillis(1500)).until(atFirst);
            assertThat(second.lsn()).isGreaterThan(first.lsn());
        }
    }

    private static List<String> ids(List<Event> events) {
        return events.stream()
                .filter(event -> !(event instanceof Progress))
                .map(event -> event instanceof Notification n ? n.id() + " " + n.payload() : ((Rejection) event).id())
                .toList();
    }
}
