package io.walnotify.hub.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.walnotify.Lsn;
import io.walnotify.Notification;
import io.walnotify.Position;
import io.walnotify.hub.Hear;
import io.walnotify.hub.QueueArrival;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.reader.NotifyData;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The module captures all, and the queue breaks while a stock notification waits for its copy. */
class QueueBreakTest {
    private static final Position PAST_IT = new Position(1, 1, new Lsn(200), 0);

    private final ScriptedFeed wal =
            new ScriptedFeed(Hear.BOTH, new FanOutLimits(1 << 20, SharedMemory.alone(8 << 20)), null);
    private TestClient client;

    @BeforeEach
    void breakTheQueue() {
        ScriptedFeed.Script queue = wal.addSource();
        queue.dispatch(new SourceEvent.PathsSeen(new NotifyPaths(true, true, null)), ScriptedFeed.READY);
        client = new TestClient(wal).listen("a");
        queue.dispatch(
                new SourceEvent.StockNotified(
                        new NotifyData(7, "a", "waits", null, Map.of(), true, false),
                        new QueueArrival(1, Instant.EPOCH, Instant.EPOCH, new Position(1, 1, new Lsn(100), 0))),
                ScriptedFeed.ENDED,
                new SourceEvent.Unavailable("the primary has gone"),
                ScriptedFeed.READY);
    }

    @Test
    void itsCopyIsHeardAndNobodyIsEnded() {
        wal.dispatch(
                new SourceEvent.Notified(
                        new Notification("id", "a", "waits", null, Map.of(), 7, 1, Instant.EPOCH, true, true, PAST_IT)),
                new SourceEvent.TransactionEnded(PAST_IT));

        assertThat(client.read()).containsExactly("waits");
        assertThat(client.endedBy).isNull();
    }

    @Test
    void withoutACopyTheServerMayHaveLostItSoListenersAreToldAndDoNotHearIt() {
        wal.dispatch(new SourceEvent.TransactionEnded(PAST_IT));

        assertThatThrownBy(client::read).hasMessageContaining("The primary's queue was lost");
        assertThat(wal.listeners()).isZero();
    }
}
