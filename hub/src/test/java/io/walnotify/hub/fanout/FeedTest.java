package io.walnotify.hub.fanout;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.walnotify.hub.source.SourceEvent;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Who is ended, and who is waited for, when listeners fall behind. */
class FeedTest {
    private static final String PAYLOAD = "x".repeat(100_000);

    private final ScriptedFeed feed = new ScriptedFeed(8 << 20, 20 << 20);
    private final TestClient client = new TestClient(feed).listen("a");

    @Test
    void lagCountsOnlyAListenersOwnChannels() {
        TestClient quiet = new TestClient(feed).listen("quiet");
        feed.commit("quiet", "first");
        IntStream.range(0, 83).forEach(i -> feed.commit("a", PAYLOAD));
        assertThat(client.endedBy).isNull();
        feed.commit("a", PAYLOAD);

        assertThat(client.endedBy).hasMessageContaining("the limit is 8388608");
        assertThat(quiet.read()).containsExactly("first");
        assertThat(feed.unreadBytes()).isZero();
    }

    @Test
    void aBurstThatFitsHoldsNobodyUpAndEndsOnlyThoseWhoStopReading() {
        TestClient stopped = new TestClient(feed).listen("a");
        feed.dispatch(transaction(160));
        assertThat(stopped.endedBy).isNull();

        feed.pass(Duration.ofSeconds(11));
        client.read(5 << 20, new ArrayList<>());
        feed.dispatch();

        assertThat(stopped.endedBy).hasMessageContaining("bytes of notifications behind");
        assertThat(client.endedBy).isNull();
    }

    @Test
    void theFeedWaitsForAReaderWhileItCatchesUpOnMoreThanFits() {
        feed.pass(Duration.ofMinutes(1));
        SourceEvent[] backlog = IntStream.range(0, 600)
                .boxed()
                .flatMap(i -> Stream.of(
                        ScriptedFeed.notified("a", PAYLOAD, Instant.EPOCH.plusMillis(i), false), ScriptedFeed.ENDED))
                .toArray(SourceEvent[]::new);
        var dispatching = CompletableFuture.runAsync(() -> feed.dispatch(backlog));
        await().until(() -> feed.unreadBytes() > 19 << 20);
        assertThat(feed.unreadBytes()).isLessThan(21 << 20);
        List<String> heard = new ArrayList<>();

        await().pollInterval(Duration.ofMillis(5)).until(() -> client.read(5 << 20, heard) && heard.size() == 600);

        dispatching.join();
        assertThat(client.endedBy).isNull();
    }

    @Test
    void aFullLogEndsTheFurthestBehindOnceItHasStoppedReading() {
        TestClient quiet = new TestClient(feed).listen("quiet");
        feed.commit("quiet", "first");
        var dispatching = CompletableFuture.runAsync(() -> feed.dispatch(transaction(300)));
        await().until(() -> feed.unreadBytes() > 19 << 20);

        feed.pass(Duration.ofSeconds(3));
        dispatching.join();

        assertThat(client.endedBy).hasMessageContaining("when all listeners together passed 20971520");
        assertThat(quiet.read()).containsExactly("first");
    }

    @Test
    void waitingStopsWhenItPutsTheFeedFurtherBehindTheWriters() {
        BurstWait wait = new BurstWait();
        wait.transactionStarted(at(0), at(10));
        wait.waiting(at(10));

        wait.transactionStarted(at(9), at(40));
        assertThat(wait.mayWait()).as("inside the burst").isTrue();
        wait.transactionStarted(at(11), at(41));
        wait.transactionStarted(at(20), at(45));
        assertThat(wait.mayWait()).as("gaining on the writers").isTrue();
        wait.transactionStarted(at(21), at(53));
        assertThat(wait.mayWait()).as("losing on them").isFalse();
    }

    @Test
    void waitingForNothingButUnorderedNotificationsHasAnEnd() {
        BurstWait wait = new BurstWait();
        wait.waiting(at(10));

        wait.unorderedArrived(at(19));
        assertThat(wait.mayWait()).isTrue();
        wait.unorderedArrived(at(21));
        assertThat(wait.mayWait()).isFalse();
    }

    private static Instant at(int second) {
        return Instant.ofEpochSecond(second);
    }

    private SourceEvent[] transaction(int notifications) {
        return Stream.concat(
                        Stream.generate(() -> feed.notified("a", PAYLOAD)).limit(notifications),
                        Stream.of(ScriptedFeed.ENDED))
                .toArray(SourceEvent[]::new);
    }
}
