package io.walnotify.hub.fanout;

import static org.assertj.core.api.Assertions.assertThat;

import io.walnotify.WalNotifyException;
import io.walnotify.hub.Clocks;
import io.walnotify.hub.Hear;
import io.walnotify.hub.SharedMemory;
import io.walnotify.hub.source.Pause;
import io.walnotify.hub.source.Source;
import io.walnotify.hub.source.SourceEvent;
import io.walnotify.hub.source.Supervisor;
import io.walnotify.hub.stock.WantedChannels;
import io.walnotify.hub.wiring.Job;
import io.walnotify.hub.wiring.JobThreads;
import io.walnotify.replay.StreamStatus;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class FeedStartTest {
    private final CompletableFuture<Throwable> failure = new CompletableFuture<>();
    private final BlockingQueue<Supplier<SourceEvent>> script = new LinkedBlockingQueue<>();
    private final Hub hub = new Hub(
            Hear.WAL,
            new FanOutLimits(1 << 20, SharedMemory.alone(32 << 20)),
            null,
            new WantedChannels(() -> 0, () -> {}),
            (server, position, since) -> true,
            Clocks.SYSTEM);

    @AutoClose
    private final JobThreads threads = new JobThreads(failure::complete);

    FeedStartTest() {
        threads.start(new Job("feed", new Feed(hub, new Supervisor(new QueuedSource()))::step, new Semaphore(0)));
    }

    @Test
    void aSourceThatFailsAtTheStartFailsTheStart() {
        script.add(() -> {
            throw new WalNotifyException(WalNotifyException.Kind.PASSWORD, "wrong password");
        });

        assertThat(failure.join()).hasMessage("wrong password");
        assertThat(hub.firstReport()).isNotDone();
    }

    @Test
    void aSourceThatIsWaitingLetsTheGatewayStartAndGivesTheCause() {
        script.add(() -> new SourceEvent.Unavailable("A transaction is open."));

        assertThat(hub.firstReport()).succeedsWithin(Duration.ofMinutes(1));
        assertThat(hub.availability.outage().cause()).isEqualTo("A transaction is open.");
        assertThat(hub.firstReady()).isNotDone();
        script.add(() -> ScriptedFeed.READY);
        assertThat(hub.firstReady()).succeedsWithin(Duration.ofMinutes(1));
        assertThat(hub.availability.outage()).isNull();
    }

    @Test
    void whateverEndsItsThreadIsReported() {
        OutOfMemoryError error = new OutOfMemoryError();
        script.add(() -> ScriptedFeed.READY);
        script.add(() -> {
            throw error;
        });

        assertThat(failure).succeedsWithin(Duration.ofMinutes(1)).isSameAs(error);
    }

    private final class QueuedSource implements Source {
        @Override
        public Pause step(Duration timeout, List<SourceEvent> out) throws InterruptedException {
            out.add(script.take().get());
            return Pause.NONE;
        }

        @Override
        public Optional<String> broke(WalNotifyException cause) {
            throw cause;
        }

        @Override
        public StreamStatus status() {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {}
    }
}
