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
import io.walnotify.hub.stock.ScriptedQueue;
import io.walnotify.hub.topology.NotifyPaths;
import io.walnotify.reader.NotifyData;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** A listener hears the WAL, and the stock notifications that have no copy there, while one of the two sources is ahead. */
class CopyMatchingTest {
    private final ScriptedFeed wal =
            new ScriptedFeed(Hear.BOTH, new FanOutLimits(1 << 20, SharedMemory.alone(8 << 20)), null);
    private final ScriptedFeed.Script queue = wal.addSource();

    CopyMatchingTest() {
        queue.dispatch(new SourceEvent.PathsSeen(new NotifyPaths(true, false, null)), ScriptedFeed.READY);
        ScriptedQueue.listen(wal.hub.wanted, "a");
    }

    @Test
    void aCopyFromBeforeANewStreamStillHasItsTwin() {
        listen();
        wal.dispatch(copy("copied", at(1, 100)), new SourceEvent.TransactionEnded(at(1, 100)));
        wal.dispatch(
                new SourceEvent.Unavailable("the slot has gone"),
                new SourceEvent.HistoryStarted(at(1, 100), Instant.EPOCH, null),
                ScriptedFeed.READY);
        TestClient client = listen();

        queue.dispatch(stock("copied", at(1, 100)), stock("uncopied", at(1, 100)), ScriptedFeed.ENDED);

        assertThat(client.read()).containsExactly("uncopied");
    }

    @Test
    void aLaterTimelineDoesNotShowThatAStockNotificationHasCommitted() {
        TestClient client = listen();
        queue.dispatch(stock("lost", at(1, 100)), ScriptedFeed.ENDED);

        wal.dispatch(new SourceEvent.TransactionEnded(at(2, 200)));

        assertThatThrownBy(client::read).hasMessageContaining("The primary's queue was lost");
    }

    private TestClient listen() {
        TestClient client = new TestClient(wal);
        Subscription.Mark request = client.begin("a");
        client.listener.commit(new ChannelDelta(false, Set.of("a"), Set.of(), Map.of()), request, Hearing.RESUMABLE);
        client.listener.transactionEnded(request);
        return client;
    }

    private static SourceEvent copy(String payload, Position position) {
        return new SourceEvent.Notified(
                new Notification("id", "a", payload, null, Map.of(), 7, 1, Instant.EPOCH, true, true, position));
    }

    private static SourceEvent stock(String payload, Position by) {
        return new SourceEvent.StockNotified(
                new NotifyData(7, "a", payload, null, Map.of(), true, false),
                new QueueArrival(1, Instant.EPOCH, Instant.EPOCH, by));
    }

    private static Position at(int timeline, long lsn) {
        return new Position(1, timeline, new Lsn(lsn), 0);
    }
}
