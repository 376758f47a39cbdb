package io.walnotify.replay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.walnotify.Event;
import io.walnotify.Gap;
import io.walnotify.Lsn;
import io.walnotify.Position;
import io.walnotify.Progress;
import io.walnotify.WalNotifyException;
import io.walnotify.WalNotifyException.Kind;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class EventQueueTest {
    private static final Duration FOREVER = Duration.ofSeconds(Long.MAX_VALUE);
    private static final List<Event> FULL_LOAD =
            List.of(new Gap("id", "c", "x".repeat(4 << 20), Instant.EPOCH, at(20)));

    private final EventQueue queue = new EventQueue(at(10));

    @Test
    void handsEventsOverOnceAndInOrder() throws Exception {
        queue.offer(progress(20), Duration.ZERO);
        queue.offer(progress(30), Duration.ZERO);

        assertThat(queue.lastOffered()).isEqualTo(at(30));
        assertThat(queue.take(Duration.ZERO)).map(Event::position).containsExactly(at(20), at(30));
        assertThat(queue.take(Duration.ZERO)).isEmpty();
    }

    @Test
    void aFullQueueTakesNothingOfABatch() throws Exception {
        assertThat(queue.offer(FULL_LOAD, Duration.ZERO)).isTrue();
        assertThat(queue.offer(progress(30), Duration.ZERO)).isFalse();
        assertThat(queue.lastOffered()).isEqualTo(at(20));
    }

    @Test
    void takingWakesAReaderThatWaitsForRoom() throws Exception {
        queue.offer(FULL_LOAD, Duration.ZERO);
        FutureTask<Boolean> offer = blockedIn(() -> queue.offer(progress(30), FOREVER));

        queue.take(Duration.ZERO);

        assertThat(offer.get(10, TimeUnit.SECONDS)).isTrue();
    }

    @Test
    void offeringWakesAWaitingConsumer() throws Exception {
        FutureTask<List<Event>> take = blockedIn(() -> queue.take(FOREVER));

        queue.offer(progress(20), Duration.ZERO);

        assertThat(take.get(10, TimeUnit.SECONDS)).isEqualTo(progress(20));
    }

    @Test
    void closingWakesAWaitingConsumer() throws Exception {
        FutureTask<List<Event>> take = blockedIn(() -> queue.take(FOREVER));

        queue.close();

        assertThat(take.get(10, TimeUnit.SECONDS)).isEmpty();
    }

    @Test
    void aFailureComesAfterTheEventsBeforeIt() throws Exception {
        queue.offer(progress(20), Duration.ZERO);
        queue.fail(new WalNotifyException(Kind.GAP, "the slot is gone"));

        assertThat(queue.take(Duration.ZERO)).isEqualTo(progress(20));
        assertThatThrownBy(() -> queue.take(Duration.ZERO))
                .hasMessage("the slot is gone")
                .hasFieldOrPropertyWithValue("kind", Kind.GAP);
    }

    @Test
    void confirmsOnlyWhatWasHandedOverAndNeverGoesBack() throws Exception {
        queue.offer(progress(20), Duration.ZERO);
        queue.confirm(at(20));
        queue.confirm(new Position(8, 1, new Lsn(10), 0));
        assertThat(queue.confirmed()).isEqualTo(Lsn.ZERO);

        queue.take(Duration.ZERO);
        queue.confirm(at(20));
        queue.confirm(at(10));
        assertThat(queue.confirmed()).isEqualTo(new Lsn(20));
    }

    private static <T> FutureTask<T> blockedIn(Callable<T> call) {
        FutureTask<T> task = new FutureTask<>(call);
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        await().pollInterval(Duration.ofMillis(5)).until(() -> thread.getState() == Thread.State.TIMED_WAITING);
        return task;
    }

    private static List<Event> progress(long lsn) {
        return List.of(new Progress(at(lsn)));
    }

    private static Position at(long lsn) {
        return new Position(9, 1, new Lsn(lsn), 0);
    }
}
